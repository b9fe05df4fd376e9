/* What the scheduler knows, in Prometheus's text format. */
#pragma once

#include "run/board.h"

char *board_metrics (const Board *board, Instant now);
