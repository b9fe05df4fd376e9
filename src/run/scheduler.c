#include "run/scheduler.h"

#include "base/text.h"
#include "engine/duckdb_shared.h"
#include "project/watch.h"

#include <malloc.h>

/* The wall clock is read at every tick, so a suspend or a change of it needs no timer's help. */
#define TICK (200 * G_TIME_SPAN_MILLISECOND)
#define SET_BACK (5 * SECOND)
#define STALLED MINUTE
#define LONGEST_COURTESY (10 * SECOND) /* that a backfill waits for live work, for each chunk */
#define VISITOR_PATIENCE (2 * SECOND)

enum {
  HEAP_SLACK = 2 << 20,
  WATCH_SHARE = 400, /* looking at the files takes at most one part in this many of the time */
};

typedef struct {
  Batch *batch;
  Session *session;
  GThread *thread;
  gint is_done; /* atomic */
} Worker;

struct Scheduler {
  SchedulerOptions options;
  guint64 loaded_stamp, seen_stamp;
  gint64 watch_at; /* monotonic */

  GMutex lock; /* guards what follows */
  Board board;
  GPtrArray *workers;
  gint64 ticked_at; /* monotonic */
};

/* An Observer's and a Patience's functions take no argument of their own. */
static Scheduler *current;

Instant
scheduler_now (const Scheduler *scheduler)
{
  return g_get_real_time () + scheduler->options.clock_offset;
}

BoardHold
scheduler_hold (Scheduler *scheduler)
{
  g_mutex_lock (&scheduler->lock);
  return (BoardHold){ &scheduler->board, &scheduler->lock };
}

void
board_hold_clear (BoardHold *hold)
{
  g_clear_pointer (&hold->lock, g_mutex_unlock);
}

gboolean
scheduler_is_alive (Scheduler *scheduler)
{
  G_MUTEX_AUTO_LOCK (&scheduler->lock, locker);
  return g_get_monotonic_time () - scheduler->ticked_at < STALLED;
}

/* The slot of a query that is being worked on; NULL if its file has since been removed. */
static Slot *
find_claimed (const Query *query, const Worker **owner)
{
  Slot *slot = board_find (&current->board, query->name);

  for (guint i = 0; slot != NULL && slot->work != WORK_NONE && i < current->workers->len; i++) {
    const Worker *worker = ITEM (current->workers, i);
    const GPtrArray *queries = worker->batch->edition->project->queries;
    if (worker->batch->id != slot->batch || query->index >= queries->len
        || ITEM (queries, query->index) != query)
      continue;
    if (owner != NULL)
      *owner = worker;
    return slot;
  }
  return NULL;
}

static void
announce (const char *message)
{
  current->options.settings.patience.announce (message);

  G_MUTEX_AUTO_LOCK (&current->lock, locker);
  g_set_str (&current->board.notice, message);
  current->board.version++;
}

static void
note_progress (const Query *query, guint done, guint total)
{
  G_MUTEX_AUTO_LOCK (&current->lock, locker);
  Slot *slot = find_claimed (query, NULL);

  if (slot != NULL) {
    slot->done = done;
    slot->total = total;
  }
  if (done == 0)
    g_clear_pointer (&current->board.notice, g_free);
}

static void
note_finished (const Outcome *outcome)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&current->lock);
  const Worker *worker = NULL;
  Slot *slot = find_claimed (outcome->query, &worker);
  g_auto (Status) status = { 0 };
  g_autoptr (GError) error = NULL;

  if (slot == NULL || outcome->status == OUTCOME_CANCELLED)
    return;
  if (slot->work != WORK_CHECK || outcome->status != OUTCOME_IDLE || slot->unreadable != NULL) {
    g_mutex_unlock (&current->lock);
    inspect_query_status (worker->session, outcome->query, &status, &error);
    g_mutex_lock (&current->lock);
    slot = find_claimed (outcome->query, NULL);
    if (slot == NULL)
      return;
    board_set_status (&current->board, slot, &status, error);
  }

  const Event *event = board_settle (&current->board, slot, outcome, scheduler_now (current));
  if (event != NULL)
    current->options.on_event (event, outcome->query->calendar.zone, current->options.data);
}

static gboolean
has_live_work (const Connection *connection)
{
  for (guint i = 0; i < current->board.slots->len; i++) {
    const Slot *slot = ITEM (current->board.slots, i);
    if ((slot->work == WORK_RUN || slot->work == WORK_CHECK)
        && slot->query->connection == connection)
      return TRUE;
  }
  return FALSE;
}

/* Between its chunks, a backfill waits a while for other queries' runs. It stops for its own
 * query's, and for a process that wants the database; the scheduler then resumes it. */
static gboolean
backfill_should_stop (const Query *query)
{
  gint64 deadline = g_get_monotonic_time () + LONGEST_COURTESY;

  do {
    gboolean is_wanted = duckdb_shared_is_wanted ();
    G_MUTEX_AUTO_LOCK (&current->lock, locker);
    Slot *slot = find_claimed (query, NULL);
    if (slot == NULL)
      return TRUE;
    slot->gave_way = is_wanted || slot->backfill->paused || slot->needs_survey
                     || slot_is_due (slot, scheduler_now (current));
    if (slot->gave_way || !has_live_work (slot->query->connection))
      return slot->gave_way;
  } while (g_get_monotonic_time () < deadline && engine_pause (TICK, NULL));
  return FALSE;
}

static void
survey (Session *session)
{
  g_autoptr (GError) error = NULL;
  g_autoptr (GArray) all = inspect_status (session, &error);

  G_MUTEX_AUTO_LOCK (&current->lock, locker);
  for (guint i = 0; i < session->selected->len; i++) {
    Slot *slot = find_claimed (ITEM (session->selected, i), NULL);
    if (slot == NULL)
      continue;
    board_set_status (&current->board, slot, all != NULL ? &g_array_index (all, Status, i) : NULL,
                      error);
    slot->work = WORK_NONE;
  }
  g_clear_pointer (&current->board.notice, g_free);
}

/* A query that has run again since has newer news than this batch's. */
static void
alert (const Worker *worker)
{
  GPtrArray *selected = worker->session->selected;

  g_mutex_lock (&current->lock);
  for (guint i = selected->len; i-- > 0;) {
    const Slot *slot = board_find (&current->board, ((const Query *) ITEM (selected, i))->name);
    if (slot == NULL || slot->settled_at > worker->batch->request.now)
      g_ptr_array_remove_index (selected, i);
  }
  g_mutex_unlock (&current->lock);
  session_alert (worker->session);
}

static gpointer
work (gpointer data)
{
  Worker *worker = data;
  const Batch *batch = worker->batch;
  Settings settings = current->options.settings;

  settings.request = batch->request;
  settings.access = batch->work == WORK_SURVEY ? ACCESS_READ : ACCESS_WRITE;
  settings.patience.announce = announce;
  settings.observer = (Observer){
    .progress = note_progress,
    .finished = note_finished,
    .should_stop = batch->work == WORK_BACKFILL ? backfill_should_stop : NULL,
  };
  worker->session = session_new (batch->edition->project, batch->names, settings, NULL);
  (batch->work == WORK_SURVEY ? survey : session_run) (worker->session);
  if (batch->work == WORK_RUN || batch->work == WORK_CHECK)
    alert (worker);
  session_free (worker->session);
  g_atomic_int_set (&worker->is_done, TRUE);
  return NULL;
}

static void
worker_free (gpointer data)
{
  Worker *worker = data;

  g_clear_pointer (&worker->thread, g_thread_join);
  batch_free (worker->batch);
  g_free (worker);
}

/* Returns whether the last worker has just ended. */
static gboolean
tick (Scheduler *scheduler, Instant now, gboolean was_set_back)
{
  G_MUTEX_AUTO_LOCK (&scheduler->lock, locker);
  GPtrArray *workers = scheduler->workers;
  gboolean was_busy = workers->len > 0;
  Batch *batch;

  scheduler->ticked_at = g_get_monotonic_time ();
  for (guint i = workers->len; i-- > 0;)
    if (g_atomic_int_get (&((Worker *) ITEM (workers, i))->is_done))
      g_ptr_array_remove_index (workers, i);
  if (was_set_back)
    board_refresh (&scheduler->board, now);
  while ((batch = board_claim (&scheduler->board, now)) != NULL) {
    Worker *worker = g_new0 (Worker, 1);
    worker->batch = batch;
    g_ptr_array_add (workers, worker);
    worker->thread = g_thread_new ("batch", work, worker);
  }
  return was_busy && workers->len == 0;
}

static void
reload (Scheduler *scheduler)
{
  const SchedulerOptions *options = &scheduler->options;
  g_autoptr (GError) error = NULL;
  Project *project = options->load (options->data, &error);

  options->on_reload (error, options->data);
  if (project != NULL)
    duckdb_share (project);

  G_MUTEX_AUTO_LOCK (&scheduler->lock, locker);
  if (project != NULL)
    board_adopt (&scheduler->board, edition_new (project), scheduler_now (scheduler));
  else
    g_set_str (&scheduler->board.broken, error->message);
  scheduler->board.version++;
}

/* Files are loaded once they have stood still for a tick, so that half a checkout is not run. */
static void
watch_files (Scheduler *scheduler)
{
  gint64 started = g_get_monotonic_time ();

  if (started < scheduler->watch_at)
    return;
  guint64 stamp = project_stamp ();
  gboolean is_still = stamp == scheduler->seen_stamp;
  gint64 rest = CLAMP ((g_get_monotonic_time () - started) * WATCH_SHARE, SECOND, 10 * SECOND);

  scheduler->seen_stamp = stamp;
  scheduler->watch_at = is_still ? started + rest : 0;
  if (is_still && stamp != scheduler->loaded_stamp) {
    scheduler->loaded_stamp = stamp;
    reload (scheduler);
  }
}

void
scheduler_run (Scheduler *scheduler)
{
  /* Left to itself, malloc raises these until each thread's heap keeps tens of megabytes. */
  mallopt (M_MMAP_THRESHOLD, HEAP_SLACK);
  mallopt (M_TRIM_THRESHOLD, HEAP_SLACK);

  for (Instant before = TIME_MIN; engine_check_interrupt (NULL);) {
    Instant now = scheduler_now (scheduler);
    if (tick (scheduler, now, now < before - SET_BACK))
      malloc_trim (0);
    watch_files (scheduler);
    before = now;
    /* Things fall due on the second, so ticks do too. */
    now = scheduler_now (scheduler);
    g_usleep ((gulong) (floor_to (now, TICK) + TICK - now));
  }
  for (guint i = 0; i < scheduler->workers->len; i++)
    g_clear_pointer (&((Worker *) ITEM (scheduler->workers, i))->thread, g_thread_join);
}

Scheduler *
scheduler_new (Project *project, guint64 stamp, const SchedulerOptions *options)
{
  Scheduler *scheduler = current = g_new0 (Scheduler, 1);

  scheduler->options = *options;
  scheduler->loaded_stamp = scheduler->seen_stamp = stamp;
  scheduler->workers = g_ptr_array_new_with_free_func (worker_free);
  scheduler->ticked_at = g_get_monotonic_time ();
  g_mutex_init (&scheduler->lock);
  duckdb_share (project);
  board_adopt (&scheduler->board, edition_new (project), scheduler_now (scheduler));
  return scheduler;
}

void
scheduler_free (Scheduler *scheduler)
{
  g_ptr_array_unref (scheduler->workers);
  board_clear (&scheduler->board);
  g_mutex_clear (&scheduler->lock);
  g_free (scheduler);
  current = NULL;
}

static void
ignore_message (const char *message)
{
  (void) message;
}

Visit *
scheduler_visit (Scheduler *scheduler, const Query *query, const Edition *edition, Request request,
                 GError **error)
{
  Settings settings = scheduler->options.settings;

  settings.request = request;
  settings.request.now = scheduler_now (scheduler);
  settings.access = ACCESS_READ;
  settings.patience = (Patience){ VISITOR_PATIENCE, ignore_message };
  settings.observer = silent_observer;
  return session_new (edition->project, (char *[]){ query->name, NULL }, settings, error);
}

void
visit_end (Visit *visit)
{
  session_free (visit);
  malloc_trim (0);
}
