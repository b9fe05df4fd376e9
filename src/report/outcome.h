/* What a run did for one query, or a plan would do, as JSON. */
#pragma once

#include "run/session.h"

#include <jansson.h>

json_t *outcome_json (const Outcome *outcome, gboolean is_plan);
