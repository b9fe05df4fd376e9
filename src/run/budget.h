/* What each query of a session has read or is about to, against its own caps and the command's. */
#pragma once

#include "run/job.h"

Budget *budget_new (const Project *project);
void budget_free (Budget *budget);

/* Between these, what the job's engine reads is counted, and a server that bills enforces the caps.
 */
void budget_open_job (const Job *job);
void budget_close_job (const Job *job);

/* A TiB's, or NOT_BILLED. */
double budget_price (const Job *job);

/* What the job may still read. */
Room budget_room (const Job *job);

typedef struct {
  gint64 read, billed; /* bytes, and how many of them cost money */
} Kept;

/* What repairs may take of that, once `kept` is set aside for other queries' new periods. */
Room budget_room_for_repairs (const Job *job, const Kept *kept);

/* Takes `bytes` if they fit `*room`, which is set to one of those two. */
gboolean budget_reserve (const Job *job, gint64 bytes, const Kept *kept, Room *room);

/* Gives back the `unused` share, from 0 to 1, of what was reserved last. */
void budget_release (const Job *job, double unused);

/* Before each further chunk. Fails if what was billed has used up a cap. */
gboolean budget_continue (const Job *job, GError **error);

/* Whether `bytes` more would leave all but a hundredth of the command's cap. */
gboolean budget_is_ample (const Job *job, gint64 bytes);

/* Whether the query has yet to reserve or finish. */
gboolean budget_awaits (Session *session, const Query *query);

/* Sets what the outcome has spent. */
void budget_finish (Session *session, Outcome *outcome);

/* Sets the entry's bytes to those that no earlier one holds. */
void budget_fill_entry (const Job *job, RunEntry *entry);

/* After each commit. */
void budget_note_commit (const Job *job);
