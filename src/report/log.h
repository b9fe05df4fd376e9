/* An entry of the log, as JSON. */
#pragma once

#include "ledger/log.h"

#include <jansson.h>

/* The zone of the entry's query, or the project's if that query has since been deleted. */
const Zone *log_entry_zone (const Project *project, const RunEntry *entry);

json_t *log_entry_json (const Project *project, const RunEntry *entry);
