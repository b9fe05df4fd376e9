/* Selects queries, and runs them in dependency order on several threads. */
#include "base/text.h"
#include "project/environment.h"
#include "run/admit.h"
#include "run/budget.h"
#include "run/joint.h"

/* The threads share MOST_JOINT out, since each table that is being written holds memory. */
enum { LEAST_JOINT = 4, MOST_JOINT = 64, LOOK_AHEAD = 256 };

const char *const outcome_names[] = {
  [OUTCOME_IDLE] = "idle",     [OUTCOME_OK] = "ok",           [OUTCOME_WAITING] = "waiting",
  [OUTCOME_FAILED] = "failed", [OUTCOME_BLOCKED] = "blocked", [OUTCOME_CANCELLED] = "cancelled",
};

static void
ignore_progress (const Query *query, guint done, guint total)
{
  (void) query;
  (void) done;
  (void) total;
}

static void
ignore_outcome (const Outcome *outcome)
{
  (void) outcome;
}

const Observer silent_observer = { .progress = ignore_progress, .finished = ignore_outcome };

Session *
session_new (const Project *project, char *const *names, Settings settings, GError **error)
{
  GPtrArray *selected = project_select (project, names, error);
  return selected != NULL ? session_over (project, selected, settings) : NULL;
}

Session *
session_over (const Project *project, GPtrArray *selected, Settings settings)
{
  Session *session = g_new0 (Session, 1);
  session->project = project;
  session->settings = settings;
  session->selected = selected;
  session->outcomes = g_new0 (Outcome *, project->queries->len);
  session->stores = g_hash_table_new_full (NULL, NULL, NULL, (GDestroyNotify) store_free);
  session->budget = budget_new (project);
  g_mutex_init (&session->lock);
  g_mutex_init (&session->rehearsal_lock);
  return session;
}

Caps
session_caps (const Session *session)
{
  return session->settings.has_caps ? session->settings.caps : NO_CAPS;
}

void
session_free (Session *session)
{
  for (guint i = 0; i < session->project->queries->len; i++)
    g_clear_pointer (&session->outcomes[i], outcome_free);
  g_free ((gpointer) session->outcomes);
  g_hash_table_unref (session->stores);
  g_ptr_array_unref (session->selected);
  g_clear_pointer (&session->rehearsal, session_free);
  budget_free (session->budget);
  g_mutex_clear (&session->rehearsal_lock);
  g_mutex_clear (&session->lock);
  g_free (session);
}

/* Queries that are not selected take part too, to pass on order and failure between those that are.
 */
typedef struct {
  gboolean selected;
  gboolean runs_alone; /* a joint run has left it */
  guint waits_for;
  GPtrArray *downstream;
  const Query *blocked_by;
} Vertex;

typedef struct {
  Session *session;
  Vertex *nodes; /* by Query.index */
  GMutex lock;
  GCond changed;
  GQueue ready;
  guint unfinished;
  GError *refusal; /* of the whole session */
} Schedule;

static Outcome *
run_one (Session *session, const Query *query, const Query *blocked_by, const GError *refusal)
{
  Outcome *outcome = outcome_new (query);

  if (!engine_check_interrupt (NULL)) {
    outcome->status = OUTCOME_CANCELLED;
  } else if (blocked_by != NULL) {
    outcome->status = OUTCOME_BLOCKED;
    outcome->blocked_by = blocked_by;
    outcome_note (outcome, "not run, because `%s` failed", blocked_by->name);
  } else if (query->is_borrowed) {
    outcome_note (outcome, "not run in an environment, since %s", environment_obstacle (query));
  } else if (refusal != NULL) {
    outcome->status = OUTCOME_FAILED;
    outcome->error = g_error_copy (refusal);
  } else {
    job_run (session, outcome);
  }
  return outcome;
}

static void
announce (Session *session, Outcome *outcome)
{
  budget_finish (session, outcome);
  session->settings.observer.finished (outcome);
}

static void
finish (Schedule *schedule, const Query *query, Outcome *outcome)
{
  const Vertex *node = &schedule->nodes[query->index];
  /* The periods of one value of `for_each` are waited for like any that are not final. */
  gboolean blocks =
      outcome != NULL && outcome->status == OUTCOME_FAILED
      && (query->unit.column == NULL || strategy_traits (query).cadence == CADENCE_LATEST);
  const Query *culprit = blocks ? query : node->blocked_by;

  schedule->session->outcomes[query->index] = outcome;
  for (guint i = 0; i < node->downstream->len; i++) {
    Query *next = ITEM (node->downstream, i);
    if (culprit != NULL)
      schedule->nodes[next->index].blocked_by = culprit;
    if (--schedule->nodes[next->index].waits_for == 0)
      g_queue_push_tail (&schedule->ready, next);
  }
  schedule->unfinished--;
  g_cond_broadcast (&schedule->changed);
}

/* Takes the ready queries that are to run with the first of them, unless they are too few. */
static GPtrArray *
take_joint (Schedule *schedule)
{
  const Session *session = schedule->session;
  guint jobs = (guint) session->settings.jobs;
  guint most = MIN (MAX (MOST_JOINT / jobs, LEAST_JOINT), schedule->ready.length / jobs);
  g_autoptr (GPtrArray) queries = g_ptr_array_new ();
  GList *link = schedule->ready.head;

  for (guint seen = 0; link != NULL && queries->len < most && seen < LOOK_AHEAD; seen++) {
    const Vertex *node = &schedule->nodes[((const Query *) link->data)->index];
    if (node->selected && !node->runs_alone && node->blocked_by == NULL
        && joint_fits (session, schedule->ready.head->data, link->data))
      g_ptr_array_add (queries, link->data);
    else if (seen == 0)
      break;
    link = link->next;
  }
  if (queries->len < LEAST_JOINT || schedule->refusal != NULL)
    return NULL;
  for (guint i = 0; i < queries->len; i++)
    g_queue_remove (&schedule->ready, ITEM (queries, i));
  return g_steal_pointer (&queries);
}

/* These two let go of the schedule's lock meanwhile. */
static void
run_joint (Schedule *schedule, const GPtrArray *queries)
{
  g_autofree Outcome **outcomes = g_new0 (Outcome *, queries->len);

  g_mutex_unlock (&schedule->lock);
  joint_run (schedule->session, queries, outcomes);
  for (guint i = 0; i < queries->len; i++)
    if (outcomes[i] != NULL)
      announce (schedule->session, outcomes[i]);
  g_mutex_lock (&schedule->lock);

  for (guint i = 0, left = 0; i < queries->len; i++) {
    Query *query = ITEM (queries, i);
    schedule->nodes[query->index].runs_alone = TRUE;
    if (outcomes[i] != NULL)
      finish (schedule, query, outcomes[i]);
    else
      g_queue_push_nth (&schedule->ready, query, (gint) left++);
  }
  g_cond_broadcast (&schedule->changed);
}

static void
run_alone (Schedule *schedule, const Query *query)
{
  const Vertex *node = &schedule->nodes[query->index];
  Outcome *outcome = NULL;

  g_mutex_unlock (&schedule->lock);
  if (node->selected) {
    outcome = run_one (schedule->session, query, node->blocked_by, schedule->refusal);
    announce (schedule->session, outcome);
  }
  g_mutex_lock (&schedule->lock);
  finish (schedule, query, outcome);
}

static gpointer
work (gpointer data)
{
  Schedule *schedule = data;

  G_MUTEX_AUTO_LOCK (&schedule->lock, locker);
  while (schedule->unfinished > 0) {
    g_autoptr (GPtrArray) joint = take_joint (schedule);
    if (joint != NULL)
      run_joint (schedule, joint);
    else if (schedule->ready.length > 0)
      run_alone (schedule, g_queue_pop_head (&schedule->ready));
    else
      g_cond_wait (&schedule->changed, &schedule->lock);
  }
  return NULL;
}

void
session_run (Session *session)
{
  const GPtrArray *queries = session->project->queries;
  g_autofree Vertex *nodes = g_new0 (Vertex, queries->len + 1);
  g_autoptr (GPtrArray) threads = g_ptr_array_new ();
  Schedule schedule = { .session = session, .nodes = nodes, .unfinished = queries->len };

  admit_session (session, &schedule.refusal);
  g_mutex_init (&schedule.lock);
  g_cond_init (&schedule.changed);
  for (guint i = 0; i < queries->len; i++) {
    Query *query = ITEM (queries, i);
    nodes[i] = (Vertex){ .waits_for = query->upstream->len, .downstream = g_ptr_array_new () };
    for (guint up = 0; up < query->upstream->len; up++)
      g_ptr_array_add (nodes[((Query *) ITEM (query->upstream, up))->index].downstream, query);
    if (nodes[i].waits_for == 0)
      g_queue_push_tail (&schedule.ready, query);
  }
  for (guint i = 0; i < session->selected->len; i++)
    nodes[((Query *) ITEM (session->selected, i))->index].selected = TRUE;

  for (guint i = 1; i < MIN ((guint) session->settings.jobs, session->selected->len); i++)
    g_ptr_array_add (threads, g_thread_new ("query", work, &schedule));
  work (&schedule);
  for (guint i = 0; i < threads->len; i++)
    g_thread_join (ITEM (threads, i));

  for (guint i = 0; i < queries->len; i++)
    g_ptr_array_unref (nodes[i].downstream);
  g_clear_error (&schedule.refusal);
  g_cond_clear (&schedule.changed);
  g_mutex_clear (&schedule.lock);
}
