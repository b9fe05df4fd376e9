/* After a run: announces each new incident and each recovery once, and sends what is unsent. */
#include "base/text.h"
#include "ledger/alerts.h"
#include "run/incident.h"
#include "run/notify.h"
#include "run/store.h"

#include <errno.h>
#include <fcntl.h>
#include <glib/gstdio.h>
#include <sys/file.h>

#define ALERT_LOCK "_tidemark alerts"

static const Channel *
find_channel (const Project *project, const char *id)
{
  for (guint i = 0; i < project->channels->len; i++)
    if (g_str_equal (((const Channel *) ITEM (project->channels, i))->id, id))
      return ITEM (project->channels, i);
  return NULL;
}

static void
warn (const Session *session, const char *what, const GError *cause)
{
  g_autofree char *message = g_strdup_printf ("%s: %s", what, cause->message);
  session->settings.patience.announce (message);
}

static gboolean
deliver (const Session *session, const Channel *channel, const char *subject, const char *body)
{
  g_autoptr (GError) cause = NULL;

  if (notify_send (channel, subject, body, &cause))
    return TRUE;
  g_autofree char *what = g_strdup_printf (
      "an alert could not be sent to %s, and the next run tries again", channel->id);
  warn (session, what, cause);
  return FALSE;
}

/* A letter is dropped only once it is sent, so a crash in between sends it twice rather than never.
 */
static gboolean
send_letters (const Session *session, Engine *engine, GError **error)
{
  g_autoptr (GArray) letters = ledger_load_letters (engine, error);
  g_autoptr (GPtrArray) down = g_ptr_array_new ();

  for (guint i = 0; letters != NULL && i < letters->len; i++) {
    const Letter *letter = &g_array_index (letters, Letter, i);
    const Channel *channel = find_channel (session->project, letter->channel);
    if (channel == NULL || g_ptr_array_find (down, channel, NULL))
      continue;
    if (!deliver (session, channel, letter->subject, letter->body))
      g_ptr_array_add (down, (Channel *) channel);
    else if (!ledger_drop_letter (engine, letter, error))
      return FALSE;
  }
  return letters != NULL;
}

static gboolean
queue_letters (const Session *session, Engine *engine, const Bulletin *bulletin, GError **error)
{
  g_autofree char *subject = bulletin_subject (bulletin);
  g_autofree char *body = bulletin_body (bulletin);

  for (guint i = 0; i < session->project->channels->len; i++) {
    const Channel *channel = ITEM (session->project->channels, i);
    if (!ledger_queue_letter (engine, &(Letter){ g_get_real_time (), channel->id, subject, body },
                              error))
      return FALSE;
  }
  return TRUE;
}

/* The incidents and their letters commit together. Failures are read afresh, since another run may
 * have changed them after this one loaded its records. */
static gboolean
review (Session *session, const Store *store, Engine *engine, GError **error)
{
  g_autoptr (GHashTable) incidents = ledger_load_incidents (engine, error);
  g_autoptr (GHashTable) failures = incidents != NULL ? ledger_load_failures (engine, error) : NULL;
  g_autoptr (Transaction) transaction = failures != NULL ? transaction_begin (engine, error) : NULL;
  g_auto (Bulletin) bulletin = bulletin_new (session);

  for (guint i = 0; transaction != NULL && i < session->selected->len; i++) {
    const Query *query = ITEM (session->selected, i);
    int before = GPOINTER_TO_INT (g_hash_table_lookup (incidents, query->name)), after = before;
    if (query->connection != store->connection)
      continue;
    if (!incident_review (session, session->outcomes[query->index],
                          g_hash_table_lookup (failures, query->name), &after, &bulletin, error)
        || (after != before && !ledger_set_incident (engine, query->name, after, error)))
      return FALSE;
  }
  return transaction != NULL
         && (bulletin_is_empty (&bulletin) || queue_letters (session, engine, &bulletin, error))
         && transaction_commit (transaction, error);
}

/* Fails if the database cannot be used. */
static gboolean
alert_through_ledger (Session *session, const Connection *connection, GError **error)
{
  Store *store = session_store (session, connection, error);
  Engine *engine = store != NULL ? store_borrow (store, error) : NULL;
  gboolean ok = FALSE;

  if (engine == NULL)
    return FALSE;
  if (engine_lock (engine, ALERT_LOCK, &session->settings.patience, error)) {
    ok = review (session, store, engine, error) && send_letters (session, engine, error);
    engine_unlock (engine, ALERT_LOCK);
  } else if (!engine->broken && (*error)->code == ERROR_ENGINE) {
    /* Another run is slow to send, which is no fault of the database. */
    warn (session, "alerts are left to the next run", *error);
    g_clear_error (error);
    ok = TRUE;
  }
  store_give_back (store, engine);
  return ok;
}

static gboolean
is_marked (const char *marker)
{
  return g_file_test (marker, G_FILE_TEST_EXISTS);
}

/* A database that is down cannot remember its own incident, so a file in the project does, for each
 * channel that has been told. */
static void
alert_of_outage (const Session *session, const Connection *connection, const Channel *channel,
                 const GError *outage)
{
  g_autofree char *marker =
      g_strdup_printf (".tidemark-outage-%s-%s", connection->name, channel->id);
  if (is_marked (g_strdelimit (marker, " /", '-')) == (outage != NULL))
    return;

  /* Runs at once take turns, so that the second finds the first one's marker. */
  g_autofd int turn = open ("tidemark.yaml", O_RDONLY | O_CLOEXEC);
  if (turn >= 0 && flock (turn, LOCK_EX) == 0 && is_marked (marker) == (outage != NULL))
    return;

  g_auto (Bulletin) bulletin = bulletin_new (session);
  incident_of_connection (session, connection, outage, &bulletin);
  g_autofree char *subject = bulletin_subject (&bulletin);
  g_autofree char *body = bulletin_body (&bulletin);
  g_autoptr (GError) cause = NULL;
  if (!deliver (session, channel, subject, body))
    return;
  if (outage != NULL)
    g_file_set_contents (marker, "", 0, &cause);
  else if (g_unlink (marker) != 0)
    fail (&cause, ERROR_ENGINE, "cannot remove %s: %s", marker, g_strerror (errno));
  if (cause != NULL)
    warn (session, "the next run repeats this alert", cause);
}

void
session_alert (Session *session)
{
  g_autoptr (GPtrArray) done = g_ptr_array_new ();

  for (guint i = 0; session->project->channels->len > 0 && i < session->selected->len; i++) {
    const Connection *connection = ((const Query *) ITEM (session->selected, i))->connection;
    g_autoptr (GError) outage = NULL;
    if (g_ptr_array_find (done, connection, NULL))
      continue;

    g_ptr_array_add (done, (Connection *) connection);
    alert_through_ledger (session, connection, &outage);
    for (guint c = 0; engine_check_interrupt (NULL) && c < session->project->channels->len; c++)
      alert_of_outage (session, connection, ITEM (session->project->channels, c), outage);
  }
}
