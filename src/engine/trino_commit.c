/* Iceberg commits one table at a time, so a commit is written down first and then carried out.
 *
 * Its statements go into the query's pending table. Creating that table is the moment of commit,
 * and only one run can. Each statement is atomic, reads only scratch tables, and is safe to repeat.
 * So whoever finds the table can finish the work, and the table is dropped once the ledger has it.
 */
#include "base/text.h"
#include "engine/trino.h"
#include "sql/quote.h"

#include <string.h>

/* The rows of a pending table. */
typedef enum {
  STEP_OWNER,   /* the id of the connection that made it */
  STEP_CHECK,   /* Claim.is_lost */
  STEP_SCRATCH, /* a table to drop at the end */
  STEP_WRITE,
  STEP_SCRIPT, /* a user's statement */
} StepKind;

static const char *const step_names[] = { "owner", "check", "scratch", "write", "script" };

typedef struct {
  char *table;
  GPtrArray *of_kind[STEP_SCRIPT + 1];
} Pending;

static Pending
pending_new (const char *query)
{
  Pending pending = {
    g_strdup_printf (PENDING_PREFIX "%016" G_GINT64_MODIFIER "x", text_hash (query)), { 0 }
  };

  for (gsize kind = 0; kind < G_N_ELEMENTS (step_names); kind++)
    pending.of_kind[kind] = g_ptr_array_new_with_free_func (g_free);
  return pending;
}

static void
pending_clear (Pending *pending)
{
  for (gsize kind = 0; kind < G_N_ELEMENTS (step_names); kind++)
    g_ptr_array_unref (pending->of_kind[kind]);
  g_free (pending->table);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Pending, pending_clear)

static void
pending_add (Pending *pending, StepKind kind, const char *text)
{
  g_ptr_array_add (pending->of_kind[kind], g_strdup (text));
}

static gboolean
pending_store (Remote *remote, const Pending *pending, GError **error)
{
  g_autoptr (GString) rows = g_string_new (NULL);

  for (gsize kind = 0; kind < G_N_ELEMENTS (step_names); kind++)
    for (guint i = 0; i < pending->of_kind[kind]->len; i++)
      sql_append (text_next (rows, ", "), "(%L, %d, cast(%L as text))", step_names[kind], (int) i,
                  ITEM (pending->of_kind[kind], i));
  return trino_ask (remote, NULL, NULL, error,
                    "create table _tidemark.%s as select * from (values %s) as t (kind, nth, body)",
                    pending->table, rows->str);
}

static void
load_step (const Cell *row, gpointer data)
{
  for (gsize kind = 0; kind < G_N_ELEMENTS (step_names); kind++)
    if (text_same (row[0].text, step_names[kind]))
      pending_add (data, (StepKind) kind, row[1].text);
}

static gboolean
pending_exists (Remote *remote, const Pending *pending, gint64 *exists, GError **error)
{
  *exists = 0;
  return trino_ask (remote, engine_keep_number, exists, error,
                    "select 1 from information_schema.tables where table_schema = %L and "
                    "table_name = %L",
                    remote->ledger, pending->table);
}

static gboolean
pending_drop (Remote *remote, const Pending *pending, GError **error)
{
  g_atomic_int_set (&remote->cancelled, FALSE);
  return trino_ask (remote, NULL, NULL, error, "drop table if exists _tidemark.%s", pending->table);
}

static gboolean
is_lost (Remote *remote, const Pending *pending, gint64 *lost, GError **error)
{
  *lost = 0;
  return remote_send (remote, ITEM (pending->of_kind[STEP_CHECK], 0), FALSE, engine_keep_number,
                      lost, error);
}

/* A script's statements come first, and the ledger's last. Counts those that succeed in `*done`. */
static gboolean
run_steps (Remote *remote, const Pending *pending, guint *done, GError **error)
{
  for (StepKind kind = STEP_SCRIPT; kind >= STEP_WRITE; kind--)
    for (guint i = 0; i < pending->of_kind[kind]->len; i++, (*done)++)
      if (!remote_send (remote, ITEM (pending->of_kind[kind], i), TRUE, NULL, NULL, error))
        return FALSE;
  return TRUE;
}

static gboolean
report_lost (const char *query, GError **error)
{
  return fail (error, ERROR_TRANSIENT, "another run changed `%s` meanwhile", query);
}

static gboolean
carry_out (Trino *self, const Pending *pending, GError **error)
{
  Remote *remote = &self->remote;
  gint64 lost = 0, exists = 0;
  guint done = 0;

  if (!is_lost (remote, pending, &lost, error)) {
    remote->keeps_scratch = !pending_drop (remote, pending, NULL);
    return FALSE;
  }
  if (lost)
    return pending_drop (remote, pending, error) && report_lost (remote->engine.claim.query, error);
  if (run_steps (remote, pending, &done, error)) {
    pending_drop (remote, pending, NULL);
    return TRUE;
  }

  /* If nothing has taken effect, there is nothing to finish. */
  if (done == 0 && !self->is_shaky) {
    remote->keeps_scratch = !pending_drop (remote, pending, NULL);
    return FALSE;
  }
  remote->keeps_scratch = !pending_exists (remote, pending, &exists, NULL) || exists;
  if (!remote->keeps_scratch)
    (*error)->code = ERROR_TRANSIENT;
  else if ((*error)->code == ERROR_SQL)
    (*error)->code = ERROR_ENGINE;
  return FALSE;
}

gboolean
trino_commit (Remote *remote, GError **error)
{
  Trino *self = (Trino *) remote;
  const Claim *claim = &remote->engine.claim;
  g_auto (Pending) pending = pending_new (claim->query != NULL ? claim->query : "");
  g_autoptr (GError) cause = NULL;
  guint done = 0;

  for (guint i = 0; i < remote->writes->len; i++) {
    const Deferred *write = &g_array_index (remote->writes, Deferred, i);
    pending_add (&pending, write->kind == WRITE_USERS ? STEP_SCRIPT : STEP_WRITE, write->sql);
  }
  if (claim->query == NULL)
    return run_steps (remote, &pending, &done, error);

  pending_add (&pending, STEP_OWNER, remote->id);
  g_ptr_array_add (pending.of_kind[STEP_CHECK], remote_spell (remote, claim->is_lost));
  for (guint i = 0; i < remote->scratch->len; i++)
    pending_add (&pending, STEP_SCRATCH, ITEM (remote->scratch, i));
  if (pending_store (remote, &pending, &cause))
    return carry_out (self, &pending, error);

  remote->keeps_scratch = self->is_shaky;
  if (strstr (cause->message, "already exists") != NULL)
    return report_lost (claim->query, error);
  return error_move (error, &cause);
}

static void
add_query_id (const Cell *row, gpointer data)
{
  g_ptr_array_add (data, row[1].number ? NULL : g_strdup (row[0].text));
}

/* A client that is alive polls each second. A dead one's statement must not finish later. */
static gboolean
stop_owner (Remote *remote, const char *owner, gboolean *is_stopped, GError **error)
{
  g_autoptr (GPtrArray) queries = g_ptr_array_new_with_free_func (g_free);
  const char *is_recent = "last_heartbeat > now() - interval '2' second";

  if (!g_str_equal (owner, remote->id)
      && !trino_ask (
          remote, add_query_id, queries, error,
          "select query_id, %s from system.runtime.queries where source = 'tidemark ' || "
          "%L and (%s or state not in ('FINISHED', 'FAILED'))",
          is_recent, owner, is_recent))
    return FALSE;
  *is_stopped = !g_ptr_array_find (queries, NULL, NULL);
  for (guint i = 0; *is_stopped && i < queries->len; i++)
    trino_ask (remote, NULL, NULL, NULL,
               "call system.runtime.kill_query(%L, 'its tidemark run has ended')",
               ITEM (queries, i));
  return TRUE;
}

static gboolean
report_unknown_outcome (const Remote *remote, const Pending *pending, GError **error)
{
  return fail (
      error, ERROR_REFUSED,
      "an earlier run stopped partway through this script, and Trino cannot tell how far it "
      "got" FIX "look at its effects. To run the period again: `drop table %s.%s`. To count "
      "it as done: `delete from %s.%s where kind = 'script'`",
      remote->spelt_ledger, pending->table, remote->spelt_ledger, pending->table);
}

static gboolean
finish (Remote *remote, Pending *pending, gboolean *is_free, GError **error)
{
  gint64 lost = 0;
  guint done = 0;

  if (!trino_ask (remote, load_step, pending, error,
                  "select kind, body from _tidemark.%s order by nth", pending->table))
    return FALSE;
  if (pending->of_kind[STEP_OWNER]->len == 0 || pending->of_kind[STEP_CHECK]->len == 0)
    return fail (error, ERROR_REFUSED, "%s.%s has been changed by hand" FIX "drop it",
                 remote->spelt_ledger, pending->table);
  if (!stop_owner (remote, ITEM (pending->of_kind[STEP_OWNER], 0), is_free, error) || !*is_free)
    return *error == NULL;
  if (!is_lost (remote, pending, &lost, error))
    return FALSE;
  if (!lost && pending->of_kind[STEP_SCRIPT]->len > 0)
    return report_unknown_outcome (remote, pending, error);
  if ((!lost && !run_steps (remote, pending, &done, error))
      || !pending_drop (remote, pending, error))
    return FALSE;
  for (guint i = 0; i < pending->of_kind[STEP_SCRATCH]->len; i++)
    remote->ops->drop_scratch (remote, ITEM (pending->of_kind[STEP_SCRATCH], i));
  return TRUE;
}

gboolean
trino_recover (Engine *engine, const char *name, gboolean *is_free, GError **error)
{
  Remote *remote = (Remote *) engine;
  g_auto (Pending) pending = pending_new (name);
  g_autoptr (GError) cause = NULL;
  gint64 exists = 0;

  *is_free = FALSE;
  if (!pending_exists (remote, &pending, &exists, error))
    return FALSE;
  *is_free = !exists;
  if (!exists || finish (remote, &pending, is_free, &cause))
    return TRUE;

  /* Another run may have finished it first. */
  *is_free = pending_exists (remote, &pending, &exists, NULL) && !exists;
  if (*is_free)
    return TRUE;
  if (cause->code == ERROR_SQL) {
    g_prefix_error (&cause, "cannot finish an earlier run's commit: ");
    error_append (&cause,
                  FIX "mend that, or give the commit up with `drop table %s.%s` and rebuild",
                  remote->spelt_ledger, pending.table);
  }
  return error_move (error, &cause);
}
