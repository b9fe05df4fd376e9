#include "cli/progress.h"

#include "cli/terminal.h"

#include <sys/ioctl.h>
#include <unistd.h>

enum { BAR_WIDTH = 20 };

#define FIRST_SHOWN (700 * G_TIME_SPAN_MILLISECOND)
#define REDRAW_INTERVAL (200 * G_TIME_SPAN_MILLISECOND)
#define PLAIN_INTERVAL (15 * SECOND)

typedef struct {
  const Query *query;
  guint done, total;
  gint64 started, updated;
} Meter;

static GMutex lock;
static GCond stopping;
static GThread *painter;
static GQueue meters;
static gboolean on_screen, stopped;

static void
erase (void)
{
  if (on_screen)
    (void) fputs ("\r\033[K", stderr);
  on_screen = FALSE;
}

static char *
describe (const Meter *meter, gint64 now, gboolean with_bar)
{
  GString *text = g_string_new (meter->query->name);
  g_autofree char *elapsed = span_format (floor_to (now - meter->started, SECOND / 10));

  g_string_append (text, "  ");
  for (guint i = 0; with_bar && meter->total > 1 && i < BAR_WIDTH; i++)
    g_string_append (text, i < meter->done * BAR_WIDTH / meter->total ? "█" : "░");
  if (meter->total > 1)
    g_string_append_printf (text, "%s%u/%u periods, ", with_bar ? "  " : "", meter->done,
                            meter->total);
  g_string_append (text, elapsed);

  if (meter->done > 0) {
    gint64 needed = (meter->updated - meter->started) / meter->done * (meter->total - meter->done);
    g_autofree char *left =
        span_format (MAX (floor_to (needed - (now - meter->updated), SECOND), SECOND));
    g_string_append_printf (text, ", about %s left", left);
  }
  if (meters.length > 1)
    g_string_append_printf (text, " (and %u more running)", meters.length - 1);
  return g_string_free (text, FALSE);
}

static void
draw (gboolean is_terminal)
{
  const Meter *oldest = g_queue_peek_head (&meters);
  gint64 now = g_get_monotonic_time ();
  struct winsize size = { 0 };

  if (oldest == NULL || now - oldest->started < FIRST_SHOWN)
    return;
  g_autofree char *text = describe (oldest, now, is_terminal);
  /* A line that wraps could not be erased. */
  if (ioctl (STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 1
      && g_utf8_strlen (text, -1) >= size.ws_col)
    *g_utf8_offset_to_pointer (text, size.ws_col - 1) = '\0';
  erase ();
  terminal_write (stderr, STYLE_CYAN, text);
  (void) fputs (is_terminal ? "" : "\n", stderr);
  on_screen = is_terminal;
}

static gpointer
paint (gpointer data)
{
  gboolean is_terminal = isatty (STDERR_FILENO) && g_strcmp0 (g_getenv ("TERM"), "dumb") != 0;

  G_MUTEX_AUTO_LOCK (&lock, locker);
  while (!stopped)
    if (!g_cond_wait_until (&stopping, &lock,
                            g_get_monotonic_time ()
                                + (is_terminal ? REDRAW_INTERVAL : PLAIN_INTERVAL)))
      draw (is_terminal);
  return data;
}

static Meter *
find_meter (const Query *query)
{
  for (GList *link = meters.head; link != NULL; link = link->next)
    if (((Meter *) link->data)->query == query)
      return link->data;
  return NULL;
}

void
progress_update (const Query *query, guint done, guint total)
{
  G_MUTEX_AUTO_LOCK (&lock, locker);
  Meter *meter = find_meter (query);
  gint64 now = g_get_monotonic_time ();

  if (painter == NULL)
    painter = g_thread_new ("progress", paint, NULL);
  if (meter == NULL) {
    meter = g_new (Meter, 1);
    meter->started = now;
    g_queue_push_tail (&meters, meter);
  }
  *meter = (Meter){ query, done, total, meter->started, now };
}

void
progress_finish (const Query *query)
{
  G_MUTEX_AUTO_LOCK (&lock, locker);
  Meter *meter = find_meter (query);

  g_queue_remove (&meters, meter);
  g_free (meter);
  erase ();
}

void
progress_pause (void)
{
  g_mutex_lock (&lock);
  erase ();
}

void
progress_resume (void)
{
  (void) fflush (stdout);
  g_mutex_unlock (&lock);
}

void
progress_stop (void)
{
  progress_pause ();
  stopped = TRUE;
  g_cond_signal (&stopping);
  progress_resume ();
  g_clear_pointer (&painter, g_thread_join);
}
