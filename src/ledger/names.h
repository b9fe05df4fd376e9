/* The names of the queries that the ledger knows. Writes are within the caller's transaction. */
#pragma once

#include "ledger/ledger.h"

/* Sorted. */
GPtrArray *ledger_list_queries (Engine *engine, GError **error);

/* "sales.daily" of "sales.daily[store=a]". */
char *name_group (const char *name);

/* Moves all that is kept under a table's name, its `for_each` values included. What makes the old
 * name known goes last, so that this can be repeated where it is not one transaction. */
gboolean ledger_rename (Engine *engine, const char *old, const char *new, GError **error);

/* Deletes all but the log of one query, likewise. */
gboolean ledger_forget (Engine *engine, const char *name, GError **error);
