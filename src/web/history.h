/* A query's runs, lateness and SQL, which only its database can tell. They are read when first
 * asked for, and kept until the query runs again. */
#pragma once

#include "run/scheduler.h"
#include "web/reply.h"

typedef struct History History;

History *history_new (Scheduler *scheduler);
void history_free (History *history);

/* `revision` is that of the query's slot. */
Reply history_get (History *history, const Query *query, const Edition *edition, guint64 revision);
