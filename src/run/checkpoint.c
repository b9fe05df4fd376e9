/* DuckDB holds half a megabyte for each column that was written to, until a checkpoint. It takes
 * none of its own for small writes, and can only take one while nobody writes. */
#include "run/job.h"

/* Each one writes the whole catalog, so their number must not grow with the project. */
enum { TABLES_BETWEEN = 256, MOST_CHECKPOINTS = 8 };

/* So that one long build holds up the others only briefly. */
#define LONGEST_WAIT (500 * G_TIME_SPAN_MILLISECOND)

static GMutex lock;
static GCond changed;
static guint writers, tables;

void
checkpoint_enter (Job *job, guint new_tables)
{
  Engine *engine = job->engine;
  gint64 deadline = g_get_monotonic_time () + LONGEST_WAIT;
  guint most = MAX (TABLES_BETWEEN, job->session->selected->len / MOST_CHECKPOINTS);

  if (engine->dialect->checkpoint == NULL)
    return;

  G_MUTEX_AUTO_LOCK (&lock, locker);
  while (tables >= most) {
    if (writers > 0 && g_cond_wait_until (&changed, &lock, deadline))
      continue;
    /* It only saves memory, so its failure is none of the job's; and it must not be cancelled. */
    if (writers == 0 && tables >= most)
      engine->ops->execute (engine, engine->dialect->checkpoint, NULL, NULL, NULL);
    tables = 0;
    g_cond_broadcast (&changed);
  }
  writers++;
  tables += new_tables;
}

void
checkpoint_leave (Job *job)
{
  if (job->engine->dialect->checkpoint == NULL)
    return;

  G_MUTEX_AUTO_LOCK (&lock, locker);
  writers--;
  g_cond_broadcast (&changed);
}
