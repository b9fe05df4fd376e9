/* Holds work to the caps before it begins. */
#pragma once

#include "run/job.h"

/* Reserves what the plan's tasks would read, and sets the outcome's cost. Repairs that do not fit
 * are taken out of the plan, and noted. Fails with ERROR_REFUSED if the rest does not fit. Nothing
 * is estimated unless there is a cap, or the run is a dry one. */
gboolean admit_plan (Job *job, Plan *plan, GError **error);

/* The same for periods that are only read. */
gboolean admit_periods (Job *job, Periods periods, GError **error);

/* Comes before the session opens a database. Fails if a backfill or rebuild of several queries
 * would pass the command's cap in all. */
gboolean admit_session (Session *session, GError **error);
