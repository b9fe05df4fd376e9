/* What the ledger says of a query, as JSON. */
#pragma once

#include "run/inspect.h"

#include <jansson.h>

json_t *status_json (const Status *status);

/* `sources` holds Lateness. */
json_t *lateness_json (const GArray *sources);
