/* What the scheduler knows, as JSON. docs/serve.md describes the fields. */
#pragma once

#include "run/board.h"

#include <jansson.h>

json_t *board_overview_json (const Board *board, Instant now);

/* The work under way, and the newest events. */
json_t *board_activity_json (const Board *board, Instant now);
json_t *board_graph_json (const Board *board);

json_t *event_json (const Event *event, const Zone *zone);

/* status_json, and what the scheduler adds to it. */
json_t *slot_json (const Slot *slot, Instant now);

/* The newest `limit` periods that begin before `before`, one by one. */
json_t *slot_periods_json (const Slot *slot, Instant before, guint limit);
