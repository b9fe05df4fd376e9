/* What a query would read for some periods. */
#pragma once

#include "run/job.h"

/* How many of `count` periods share a commit on an engine that bills. It is fixed beforehand, since
 * each commit pays again for the tables that it reads whole. */
guint estimate_chunk (guint count);

/* The job is bound, and `periods` are in order. Bytes are rounded as they would be billed. SQL that
 * the engine cannot plan gives ERROR_SQL. */
gboolean estimate_periods (Job *job, Periods periods, gint64 *bytes, GError **error);

/* The same SQL once over all time, or BYTES_UNKNOWN. */
gint64 estimate_full_scan (Job *job, Period newest);

/* Binds @previous to the totals before `period`, as far as they are stored. The caller frees
 * `*previous`. */
gboolean job_bind_previous (Job *job, Period period, char **previous, GError **error);

/* preview.c: the cost of what inspect_render shows, as far as it can be told. */
Cost estimate_render (Session *session, const Query *query, Instant instant);
