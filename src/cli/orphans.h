/* Orphans, as `status` shows them. */
#pragma once

#include <glib.h>
#include <jansson.h>

void orphans_print (const GArray *orphans);
json_t *orphans_json (const GArray *orphans);
