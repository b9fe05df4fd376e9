#include "run/joint.h"

#include "base/text.h"
#include "run/budget.h"
#include "run/slice.h"

enum { MOST_TASKS = 32 };

/* No query is begun after this, so that slow ones go back to running side by side. */
#define LONGEST_BUILD (400 * G_TIME_SPAN_MILLISECOND)

typedef struct {
  Job *job;
  Plan *plan;
  Outcome *outcome;
  gboolean is_done;
} Member;

gboolean
joint_fits (const Session *session, const Query *first, const Query *other)
{
  /* The values of a `for_each` take turns at their table, and a transaction can hold one turn. */
  gboolean has_units = first->unit.column != NULL || other->unit.column != NULL;

  return session->settings.access == ACCESS_WRITE
         && session->settings.request.command == COMMAND_RUN
         && other->connection == first->connection && other->calendar.zone == first->calendar.zone
         && (!has_units || other->units == first->units) && other->strategy != STRATEGY_SYNC
         && other->strategy != STRATEGY_SCRIPT && other->to == NULL && other->download == NULL
         && other->timeout == 0 && !other->is_borrowed;
}

static gboolean
is_routine (const Job *job, const Plan *plan)
{
  gboolean has_failed = job->record->failure != NULL;

  for (guint i = 0; i < plan->tasks->len; i++)
    has_failed |= plan_task (plan, i)->failed_before;
  if (plan->tasks->len == 0)
    return !has_failed && plan->change->periods->len == 0;
  return !has_failed && plan->tasks->len <= MOST_TASKS && budget_room (job).bytes == UNCAPPED
         && (job->query->unit.column == NULL || job_relation (job) == RELATION_TABLE);
}

/* Returns whether the member has something to commit. */
static gboolean
plan_member (Member *member)
{
  Job *job = member->job;
  gint64 started = g_get_monotonic_time ();
  g_autoptr (GError) error = NULL, refusal = NULL;
  gboolean goes_on = FALSE;

  job->outcome = member->outcome = outcome_new (job->query);
  job->try = 1;
  if (job_prepare (job, &goes_on, &error) && goes_on)
    member->plan = job_plan (job, &refusal, &error);
  member->outcome->micros = g_get_monotonic_time () - started;
  if (error != NULL || refusal != NULL || (member->plan != NULL && !is_routine (job, member->plan)))
    return FALSE;
  member->is_done = member->plan == NULL || member->plan->tasks->len == 0;
  return !member->is_done;
}

/* Returns how many of the first commits went through. The slices come before the transaction, since
 * only committed rows have statistics; so no script may change their sources meanwhile. */
static guint
commit_together (Commit *commits, guint count, GPtrArray *slices, GError **error)
{
  Job *first = commits->job;
  gint scripts_run = g_atomic_int_get (&first->store->scripts_run);
  guint built = 0;

  for (guint i = 0; i < count; i++)
    if (!store_ensure_schema (first->store, first->engine, commits[i].job->query->schema, error))
      return 0;

  g_autoptr (Transaction) transaction =
      slice_shared (commits, count, slices, error) ? job_begin (first, error) : NULL;
  if (transaction == NULL)
    return 0;
  for (gint64 end = g_get_monotonic_time () + LONGEST_BUILD;
       built < count && (built == 0 || g_get_monotonic_time () < end); built++) {
    commits[built].started_at = g_get_real_time ();
    if (!commit_build (&commits[built], &(Fetched){ 0 }, error))
      return 0;
  }
  if (slices->len > 0 && scripts_run != g_atomic_int_get (&first->store->scripts_run))
    return 0;
  return commits_record (commits, built, error) && transaction_commit (transaction, error) ? built
                                                                                           : 0;
}

static void
build_members (const GPtrArray *members)
{
  g_autofree Commit *commits = g_new (Commit, members->len);
  g_autoptr (GPtrArray) slices = g_ptr_array_new_with_free_func (g_free);
  g_autoptr (GError) ignored = NULL;

  for (guint i = 0; i < members->len; i++) {
    const Member *member = ITEM (members, i);
    commits[i] = commit_begin (member->job, plan_task (member->plan, 0), member->plan->tasks->len,
                               member->plan->change);
  }
  checkpoint_enter (commits->job, commits->job->query->unit.column != NULL ? 1 : members->len);
  guint committed = commit_together (commits, members->len, slices, &ignored);
  for (guint i = 0; i < slices->len; i++)
    engine_run (commits->job->engine, NULL, "drop table if exists %s", ITEM (slices, i));
  checkpoint_leave (commits->job);

  for (guint i = 0; i < committed; i++) {
    Member *member = ITEM (members, i);
    job_note_commit (member->job, commits[i].change);
    commit_report (&commits[i]);
    member->outcome->status = OUTCOME_OK;
    member->outcome->micros += commits[i].micros;
    member->is_done = TRUE;
  }
  for (guint i = 0; i < members->len; i++)
    commit_clear (&commits[i]);
}

void
joint_run (Session *session, const GPtrArray *queries, Outcome **outcomes)
{
  g_autoptr (GError) ignored = NULL;
  g_autoptr (Job) host = job_open (session, ITEM (queries, 0), &ignored);

  /* Elsewhere each query has a lock, and two runs that took several could wait for each other. */
  if (host == NULL || !host->engine->dialect->exclusive)
    return;

  g_autofree Member *members = g_new0 (Member, queries->len);
  g_autoptr (GPtrArray) owing = g_ptr_array_new ();
  for (guint i = 0; i < queries->len; i++) {
    members[i].job = job_open_beside (host, ITEM (queries, i));
    if (plan_member (&members[i]))
      g_ptr_array_add (owing, &members[i]);
  }
  if (owing->len > 0)
    build_members (owing);

  for (guint i = 0; i < queries->len; i++) {
    g_clear_pointer (&members[i].plan, plan_free);
    job_close (members[i].job);
    if (members[i].is_done)
      outcomes[i] = members[i].outcome;
    else
      outcome_free (members[i].outcome);
  }
}
