/* The parts of a commit, for a caller that puts several queries' into one transaction. */
#pragma once

#include "run/fetch.h"

typedef struct {
  Job *job;
  const Task *tasks;
  guint count;
  Change *change;
  Instant started_at;
  gint64 rows, micros; /* set by commit_build */
} Commit;

/* Before the transaction. `extra` is the plan's own change. */
Commit commit_begin (Job *job, const Task *tasks, guint count, const Change *extra);
void commit_clear (Commit *commit);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Commit, commit_clear)

/* Within it: the rows of each, and then the ledger's records of all. */
gboolean commit_build (Commit *commit, Fetched *fetched, GError **error);
gboolean commits_record (const Commit *commits, guint count, GError **error);

/* After it has committed. */
void commit_report (const Commit *commit);
