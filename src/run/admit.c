#include "run/admit.h"

#include "base/text.h"
#include "run/budget.h"
#include "run/estimate.h"

#include <string.h>

enum { SHOWN_REPAIRS = 4 };

/* A plan's tasks, of which only the newest `kept` repairs are to be built. */
typedef struct {
  Job *job;
  Plan *plan;
  guint repairs, kept;
} Choice;

static gboolean
is_repair (const Task *task)
{
  return task->why == WHY_REPAIR || task->why == WHY_UPSTREAM || task->why == WHY_RECHECK
         || task->why == WHY_LOOKBACK || task->why == WHY_REPLAY;
}

/* A replay cannot wait if a period that is owed has to be built within it. */
static guint
count_repairs (const Job *job, const Plan *plan)
{
  const PeriodRecord *newest = record_built_before (job->record, TIME_MAX);
  guint count = 0;

  for (guint i = 0; job->request->command == COMMAND_RUN && i < plan->tasks->len; i++) {
    const Task *task = plan_task (plan, i);
    if (!is_repair (task) && job->traits.replays && newest != NULL
        && task->period.start <= newest->period.start)
      return 0;
    count += is_repair (task);
  }
  return count;
}

/* SQL that cannot be planned gives BYTES_UNKNOWN, and a note: it is for running it to fail. */
static gboolean
estimate (Job *job, Periods periods, gint64 *bytes, GError **error)
{
  g_autoptr (GError) cause = NULL;

  if (estimate_periods (job, periods, bytes, &cause))
    return TRUE;
  *bytes = BYTES_UNKNOWN;
  if (cause->code != ERROR_SQL && cause->code != ERROR_DATA)
    return error_move (error, &cause);
  const Query *missing = job_missing_upstream (job, TRUE);
  if (job->outcome != NULL && missing == NULL && job->query->download == NULL)
    outcome_note (job->outcome, "what it reads could not be estimated: %.*s",
                  (int) strcspn (cause->message, "\n"), cause->message);
  return TRUE;
}

static gboolean
estimate_choice (const Choice *choice, gint64 *bytes, GError **error)
{
  g_autofree Period *periods = g_new (Period, choice->plan->tasks->len);
  guint count = 0, waiting = choice->repairs - choice->kept;

  for (guint i = 0; i < choice->plan->tasks->len; i++)
    if (waiting > 0 && is_repair (plan_task (choice->plan, i)))
      waiting--;
    else
      periods[count++] = plan_task (choice->plan, i)->period;
  return estimate (choice->job, (Periods){ periods, count }, bytes, error);
}

/* Their fingerprints stay as they were, so the next run finds them again. */
static void
postpone_repairs (const Choice *choice, const Room *room)
{
  Job *job = choice->job;
  GArray *tasks = choice->plan->tasks;
  g_autoptr (GArray) steps = g_array_new (FALSE, FALSE, sizeof (Step));
  guint left = 0, waiting = choice->repairs - choice->kept;

  if (waiting == 0)
    return;
  for (guint i = 0; i < tasks->len; i++) {
    Task task = *plan_task (choice->plan, i);
    const PeriodRecord *built = record_find (job->record, task.period.start);
    if (waiting == 0 || !is_repair (&task)) {
      g_array_index (tasks, Task, left++) = task;
      continue;
    }
    waiting--;
    steps_add (steps, &task, 1);
    if (task.why == WHY_REPAIR && built != NULL && !(built->marks & MARK_LATE)) {
      PeriodRecord late = *built;
      late.marks |= MARK_LATE;
      change_remark (choice->plan->change, job->record, late);
    }
  }
  g_array_set_size (tasks, left);

  g_autofree char *what = steps_describe (job->query, steps, SHOWN_REPAIRS);
  g_autofree char *cap = room_describe (room);
  job->outcome->status = OUTCOME_WAITING;
  outcome_note (job->outcome, "waiting for room under %s: %s", cap, what);
}

/* Plans the session's queries once, apart from it, for what each owes that cannot wait. */
static const Session *
rehearse (Session *session)
{
  G_MUTEX_AUTO_LOCK (&session->rehearsal_lock, locker);
  if (session->rehearsal != NULL)
    return session->rehearsal;

  Settings settings = session->settings;
  settings.access = ACCESS_READ;
  settings.is_rehearsal = TRUE;
  settings.request.due_only = settings.request.command == COMMAND_RUN;
  settings.observer = silent_observer;
  session->rehearsal =
      session_over (session->project, g_ptr_array_ref (session->selected), settings);
  session_run (session->rehearsal);

  g_hash_table_remove_all (session->rehearsal->stores);
  return session->rehearsal;
}

/* What the queries that have yet to begin need, leaving out `except`. */
static Kept
forecast (Session *session, const Query *except)
{
  Kept kept = { 0 };

  for (guint i = 0; i < session->selected->len; i++) {
    const Query *query = ITEM (session->selected, i);
    if (query == except || !budget_awaits (session, query))
      continue;
    Cost cost = rehearse (session)->outcomes[query->index]->cost;
    kept.read += MAX (cost.bytes, 0);
    kept.billed += cost.price >= 0 ? MAX (cost.bytes, 0) : 0;
  }
  return kept;
}

/* Keeps the most repairs that fit beside what is owed, found by halving. `*bytes` are those of a
 * choice that is too large at first, and then of the new one. */
static gboolean
fit_repairs (Choice *choice, gint64 room, gint64 *bytes, GError **error)
{
  guint fits = 0, too_many = choice->kept;
  gint64 tried = 0;

  choice->kept = 0;
  if (!estimate_choice (choice, bytes, error))
    return FALSE;
  while (!choice->job->traits.replays && *bytes <= room && fits + 1 < too_many) {
    choice->kept = (fits + too_many) / 2;
    if (!estimate_choice (choice, &tried, error))
      return FALSE;
    *(tried <= room ? &fits : &too_many) = choice->kept;
    *bytes = tried <= room ? tried : *bytes;
  }
  choice->kept = fits;
  return TRUE;
}

/* Reserves for the tasks if any repairs fit, and otherwise leaves `*bytes` for the rest. */
static gboolean
admit_repairs (Choice *choice, gint64 *bytes, GError **error)
{
  Job *job = choice->job;
  Kept kept = budget_is_ample (job, *bytes) ? (Kept){ 0 } : forecast (job->session, job->query);
  Room room;

  /* Another job may take the room while this one estimates. */
  while (!budget_reserve (job, *bytes, &kept, &room)) {
    if (!fit_repairs (choice, room.bytes, bytes, error))
      return FALSE;
    if (choice->kept == 0)
      break;
  }
  postpone_repairs (choice, &room);
  return TRUE;
}

static gboolean
reserve (Job *job, gint64 bytes, const char *advice, GError **error)
{
  Room room;

  if (budget_reserve (job, MAX (bytes, 0), NULL, &room))
    return TRUE;
  room_check (&room, bytes, budget_price (job), advice, error);
  return error_locate (error, (Location){ job->query->file, 0 });
}

static const char *
find_advice (const Job *job, const Plan *plan)
{
  if (job->request->command == COMMAND_BACKFILL)
    return "backfill a shorter range";
  return plan->tasks->len > 1 ? "give it a later `start`, or build it a range at a time with "
                                "`backfill`"
                              : "read its sources with @, or fewer of their columns";
}

gboolean
admit_plan (Job *job, Plan *plan, GError **error)
{
  const Settings *settings = &job->session->settings;
  Choice choice = { job, plan, count_repairs (job, plan), 0 };
  Cost *cost = &job->outcome->cost;

  if (plan->tasks->len == 0
      || (settings->access == ACCESS_WRITE && budget_room (job).bytes == UNCAPPED))
    return TRUE;
  *cost = (Cost){ BYTES_UNKNOWN, BYTES_UNKNOWN, budget_price (job) };
  choice.kept = settings->is_rehearsal ? 0 : choice.repairs;
  if (!estimate_choice (&choice, &cost->bytes, error))
    return FALSE;
  if (settings->is_rehearsal || cost->bytes == BYTES_UNKNOWN)
    return TRUE;
  if (settings->access == ACCESS_READ)
    cost->full_bytes = estimate_full_scan (job, plan_task (plan, plan->tasks->len - 1)->period);
  if (choice.repairs > 0 && !admit_repairs (&choice, &cost->bytes, error))
    return FALSE;
  if (plan->tasks->len == 0)
    cost->full_bytes = 0;
  return choice.kept > 0 || reserve (job, cost->bytes, find_advice (job, plan), error);
}

gboolean
admit_periods (Job *job, Periods periods, GError **error)
{
  gint64 bytes = 0;

  return budget_room (job).bytes == UNCAPPED
         || (estimate (job, periods, &bytes, error)
             && reserve (job, bytes, "read fewer periods or columns", error));
}

static gboolean
may_be_capped (const Session *session)
{
  Caps caps = caps_for_command (session_caps (session), session->project->caps);
  gboolean may_bill = FALSE;

  for (guint i = 0; i < session->selected->len; i++)
    may_bill |=
        ((const Query *) ITEM (session->selected, i))->connection->kind == CONNECTION_BIGQUERY;
  return (caps.bytes >= 0 && caps.bytes != UNCAPPED)
         || (may_bill && caps_affordable (caps, session->project->price_per_tib) != UNCAPPED);
}

static gboolean
uses_duckdb (const Project *project)
{
  for (guint i = 0; i < project->queries->len; i++) {
    const Query *query = ITEM (project->queries, i);
    if (query->connection->kind == CONNECTION_DUCKDB || query->from->kind == CONNECTION_DUCKDB)
      return TRUE;
  }
  return FALSE;
}

gboolean
admit_session (Session *session, GError **error)
{
  const Settings *settings = &session->settings;
  const Project *project = session->project;

  if (settings->is_rehearsal || session->selected->len < 2 || !may_be_capped (session))
    return TRUE;

  /* Closing a DuckDB file drops the whole process's lock on it, so that cannot wait for the need.
   */
  if (settings->request.command == COMMAND_RUN && uses_duckdb (project))
    rehearse (session);
  if (settings->request.command == COMMAND_RUN || settings->access == ACCESS_READ)
    return TRUE;

  Kept all = forecast (session, NULL);
  Room by_bytes = ALL_THE_ROOM, by_cost = ALL_THE_ROOM;
  const char *advice = "name fewer queries, or a shorter range";
  room_narrow_for_command (&by_bytes, session_caps (session), project, NOT_BILLED, 0, 0);
  room_narrow_for_command (&by_cost, session_caps (session), project, project->price_per_tib, 0, 0);
  if (room_check (&by_bytes, all.read, all.read == all.billed ? project->price_per_tib : NOT_BILLED,
                  advice, error)
      && room_check (&by_cost, all.billed, project->price_per_tib, advice, error))
    return TRUE;
  g_prefix_error (error, "all the queries together: ");
  return FALSE;
}
