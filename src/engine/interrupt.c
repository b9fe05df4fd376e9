#include "engine/interrupt.h"

#define POLL_INTERVAL (50 * G_TIME_SPAN_MILLISECOND)

static GMutex registry_lock;
static GSList *registry;
static gint interrupted, is_held;

Engine *
interrupt_enlist (Engine *engine)
{
  G_MUTEX_AUTO_LOCK (&registry_lock, locker);
  if (engine != NULL)
    registry = g_slist_prepend (registry, engine);
  return engine;
}

void
interrupt_discharge (Engine *engine)
{
  G_MUTEX_AUTO_LOCK (&registry_lock, locker);
  registry = g_slist_remove (registry, engine);
}

/* A cancel that lands between a driver's calls is lost, so it is repeated. */
static gpointer
watch_deadlines (gpointer data)
{
  for (;;) {
    g_usleep (POLL_INTERVAL);
    G_MUTEX_AUTO_LOCK (&registry_lock, locker);
    for (GSList *link = registry; link != NULL; link = link->next) {
      Engine *engine = link->data;
      if (engine->cancellable && engine->deadline != 0
          && g_get_monotonic_time () > engine->deadline) {
        engine->timed_out = TRUE;
        engine->ops->cancel (engine);
      }
    }
  }
  return data;
}

gboolean
interrupt_begin_call (Engine *engine, GError **error)
{
  static gboolean is_watched;

  G_MUTEX_AUTO_LOCK (&registry_lock, locker);
  if (engine->timeout != 0 && !is_watched) {
    g_thread_unref (g_thread_new ("deadlines", watch_deadlines, NULL));
    is_watched = TRUE;
  }
  engine->deadline = engine->timeout != 0 ? g_get_monotonic_time () + engine->timeout : 0;
  engine->timed_out = FALSE;
  engine->cancellable = TRUE;
  return engine_check_interrupt (error);
}

/* A stream that was cancelled can look as if it had ended, so a cancel counts even without an
 * error. */
gboolean
interrupt_end_call (Engine *engine, GError **cause, GError **error)
{
  g_mutex_lock (&registry_lock);
  engine->cancellable = FALSE;
  g_mutex_unlock (&registry_lock);

  if (!engine_check_interrupt (error))
    return FALSE;
  if (!engine->timed_out)
    return *cause == NULL || error_move (error, cause);
  g_autofree char *limit = span_format (engine->timeout);
  return fail (error, ERROR_UNAVAILABLE,
               "timed out after %s, and was cancelled" FIX
               "make the query faster, or raise `timeout`",
               limit);
}

void
engine_interrupt_all (void)
{
  g_atomic_int_set (&interrupted, TRUE);

  G_MUTEX_AUTO_LOCK (&registry_lock, locker);
  for (GSList *link = registry; link != NULL; link = link->next) {
    Engine *engine = link->data;
    if (engine->cancellable && !g_atomic_int_get (&is_held))
      engine->ops->cancel (engine);
  }
}

void
engine_hold_interrupt (gboolean holds)
{
  g_atomic_int_set (&is_held, holds);
}

gboolean
engine_check_interrupt (GError **error)
{
  return !g_atomic_int_get (&interrupted) || g_atomic_int_get (&is_held)
         || fail (error, ERROR_CANCELLED, "cancelled");
}

gboolean
engine_pause (gint64 micros, GError **error)
{
  for (; micros > 0 && engine_check_interrupt (NULL); micros -= POLL_INTERVAL)
    g_usleep ((gulong) MIN (micros, POLL_INTERVAL));
  return engine_check_interrupt (error);
}

gboolean
patience_wait (const Patience *patience, gint64 *since, const char *what, GError **error)
{
  gint64 now = g_get_monotonic_time ();
  g_autofree char *limit = span_format (patience->limit);

  if (now - (*since != 0 ? *since : now) >= patience->limit)
    return fail (error, ERROR_ENGINE, "%s; gave up after %s" FIX "let it finish, or raise --wait",
                 what, limit);
  if (*since == 0) {
    g_autofree char *message = g_strdup_printf ("%s; waiting up to %s", what, limit);
    patience->announce (message);
    *since = now;
  }
  return engine_pause (POLL_INTERVAL, error);
}
