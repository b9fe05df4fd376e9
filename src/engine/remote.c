/* Temporary tables and transactions for an engine that has neither. */
#include "engine/remote.h"

#include "base/text.h"
#include "sql/quote.h"
#include "sql/spell.h"

#include <string.h>

/* The names of all temporary tables begin so. */
#define TEMPORARY_PREFIX "_tidemark_"

/* Well past the longest statement that either server allows by default. */
#define SCRATCH_LIFE (7 * DAY)

static void
clear_deferred (gpointer data)
{
  g_free (((Deferred *) data)->sql);
}

void
remote_init (Remote *self, const Connection *connection, const RemoteOps *ops, Rest *rest)
{
  self->ops = ops;
  self->connection = connection;
  self->rest = rest;
  self->ledger = g_strconcat (connection->default_schema, connection->ledger, NULL);
  g_autofree char *ledger = sql_table (connection->catalog, self->ledger);
  self->spelt_ledger = spell (connection->flavor, ledger, NULL, NULL);
  self->id = g_strdup_printf ("%08x%08x", g_random_int (), g_random_int ());
  self->writes = g_array_new (FALSE, FALSE, sizeof (Deferred));
  g_array_set_clear_func (self->writes, clear_deferred);
  self->temporary = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, g_free);
  self->scratch = g_ptr_array_new_with_free_func (g_free);
}

static void
drop_scratch (Remote *self)
{
  for (guint i = 0; i < self->scratch->len && !self->keeps_scratch; i++)
    self->ops->drop_scratch (self, ITEM (self->scratch, i));
  self->keeps_scratch = FALSE;
  g_ptr_array_set_size (self->scratch, 0);
  g_hash_table_remove_all (self->temporary);
}

void
remote_clear (Remote *self)
{
  drop_scratch (self);
  g_array_unref (self->writes);
  g_hash_table_unref (self->temporary);
  g_ptr_array_unref (self->scratch);
  rest_free (self->rest);
  g_free (self->ledger);
  g_free (self->spelt_ledger);
  g_free (self->id);
}

static const char *
rename_word (const Token *word, gpointer data)
{
  const Remote *self = data;

  if (word->text[word->kind == TOKEN_QUOTED] == '_' && token_names (word, LEDGER_SCHEMA))
    return self->spelt_ledger;
  if (*word->text != '_')
    return NULL;
  if (token_is (word, "_tidemark_bytes"))
    return self->in_transaction ? self->ops->bytes_so_far : "0";
  g_autofree char *name = token_name (word);
  return g_hash_table_lookup (self->temporary, name);
}

char *
remote_spell (Remote *self, const char *sql)
{
  return spell (self->connection->flavor, sql, rename_word, self);
}

const char *
remote_schema (const Remote *self, const char *schema)
{
  return schema == NULL                        ? self->connection->default_schema
         : g_str_equal (schema, LEDGER_SCHEMA) ? self->ledger
                                               : schema;
}

const char *
remote_add_scratch (Remote *self, const char *table, GError **error)
{
  if (!self->has_ledger_schema && !remote_create_schema (&self->engine, LEDGER_SCHEMA, error))
    return NULL;

  char *name = sql_format (SCRATCH_PREFIX "%D_%s_%d", g_get_real_time () / SECOND, self->id,
                           (int) self->scratch_count++);
  g_ptr_array_add (self->scratch, name);
  g_hash_table_insert (self->temporary, g_strdup (table),
                       g_strconcat (self->spelt_ledger, ".", name, NULL));
  return name;
}

GStrv
remote_split_name (Remote *self, const char *relation)
{
  g_autofree char *spelt = remote_spell (self, relation);
  g_autofree char *sql = g_strconcat ("from ", spelt, NULL);
  g_autoptr (Template) template =
      template_parse (sql, self->connection->flavor, (Location){ "", 0 }, NULL);
  const TableRef *ref =
      template != NULL && template->tables->len == 1 ? template_table (template, 0) : NULL;

  if (ref == NULL || ref->opaque || ref->parts->len > 3 || ref->span.first != 1
      || ref->span.end + 1 != template->tokens->len)
    return NULL;

  guint count = ref->parts->len;
  const char *parts[] = { count > 2 ? ITEM (ref->parts, 0) : self->connection->catalog,
                          count > 1 ? ITEM (ref->parts, count - 2)
                                    : self->connection->default_schema,
                          ITEM (ref->parts, count - 1), NULL };
  return g_strdupv ((char **) parts);
}

gboolean
remote_is_cancelled (Remote *self)
{
  return g_atomic_int_get (&self->cancelled);
}

void
remote_cancel (Engine *engine)
{
  g_atomic_int_set (&((Remote *) engine)->cancelled, TRUE);
}

static gboolean
end_transaction (Remote *self, gboolean commits, GError **error)
{
  self->in_transaction = FALSE;
  gboolean ok = !commits || self->writes->len == 0 || self->ops->commit (self, error);
  int error_line = self->engine.error_line;

  g_atomic_int_set (&self->cancelled, FALSE);
  g_array_set_size (self->writes, 0);
  claim_clear (&self->engine.claim);
  drop_scratch (self);
  self->engine.error_line = error_line;
  return ok;
}

/* Other runs may be changing the same table of the ledger, and the loser has written nothing. */
static gboolean
send_alone (Remote *self, const char *sql, GError **error)
{
  for (int tries = 1;; tries++) {
    g_autoptr (GError) cause = NULL;
    if (remote_send (self, sql, FALSE, NULL, NULL, &cause))
      return TRUE;
    if (cause->code != ERROR_TRANSIENT || tries == 4 || g_str_has_prefix (sql, "insert"))
      return error_move (error, &cause);
    if (!engine_pause (g_random_int_range (1, 200 * tries) * G_TIME_SPAN_MILLISECOND, error))
      return FALSE;
  }
}

static gboolean
run_on_temporary (Remote *self, const char *sql, const Token *verb, const Token *target,
                  GError **error)
{
  g_autofree char *name = token_name (target);

  /* A write that waits may still read it, so it lasts until the transaction ends. */
  if (token_is (verb, "drop")) {
    g_hash_table_remove (self->temporary, name);
    return TRUE;
  }
  if (token_is (verb, "create") && remote_add_scratch (self, name, error) == NULL)
    return FALSE;

  g_autofree char *lasting =
      token_is (verb + 1, "temp") ? g_strconcat ("create table ", target->text, NULL) : NULL;
  g_autofree char *spelt = remote_spell (self, lasting != NULL ? lasting : sql);
  return remote_send (self, spelt, strchr (sql, VERBATIM_OPEN) != NULL, NULL, NULL, error);
}

gboolean
remote_execute (Engine *engine, const char *sql, RowFunc on_row, gpointer data, GError **error)
{
  Remote *self = (Remote *) engine;
  g_autoptr (GArray) tokens = lexer_run_own (sql);

  if (tokens == NULL)
    return fail (error, ERROR_SQL, "a quote in the statement never closes");
  const Token *verb = &g_array_index (tokens, Token, 0), *target = verb;
  g_atomic_int_set (&self->cancelled, FALSE);
  if (token_is (verb, "begin"))
    return self->in_transaction = TRUE;
  if (token_is (verb, "commit rollback"))
    return end_transaction (self, token_is (verb, "commit"), error);

  while (token_is (target,
                   "create drop alter insert update delete merge or replace temp table view "
                   "if exists into from"))
    target++;
  if (target != verb && target->kind == TOKEN_WORD
      && g_str_has_prefix (target->text, TEMPORARY_PREFIX))
    return run_on_temporary (self, sql, verb, target, error);

  g_autofree char *spelt = remote_spell (self, sql);
  gboolean writes = target != verb || verb->kind == TOKEN_VERBATIM;
  if (writes && self->in_transaction && !engine->runs_apart) {
    Deferred write = { verb->kind == TOKEN_VERBATIM     ? WRITE_USERS
                       : token_is (verb, "create drop") ? WRITE_SCHEMA
                                                        : WRITE_ROWS,
                       g_steal_pointer (&spelt) };
    g_array_append_val (self->writes, write);
    return TRUE;
  }
  if (target != verb && !token_is (verb, "alter"))
    return send_alone (self, spelt, error);
  return remote_send (self, spelt, strchr (sql, VERBATIM_OPEN) != NULL, on_row, data, error);
}

typedef struct {
  const char *schema;
  RowFunc on_row;
  gpointer data;
  GPtrArray *abandoned;
  gboolean has_pending, has_any;
} Listing;

static void
list_relation (const Cell *row, gpointer data)
{
  Listing *listing = data;
  const char *name = row[0].text;
  Cell cells[] = { { .text = listing->schema }, row[0], row[1] };

  listing->has_any = TRUE;
  listing->has_pending |= g_str_has_prefix (name, PENDING_PREFIX);
  if (g_str_has_prefix (name, SCRATCH_PREFIX)
      && g_ascii_strtoll (name + strlen (SCRATCH_PREFIX), NULL, 10)
             < (g_get_real_time () - SCRATCH_LIFE) / SECOND)
    g_ptr_array_add (listing->abandoned, g_strdup (name));
  listing->on_row (cells, listing->data);
}

gboolean
remote_list (Engine *engine, const char *schema, RowFunc on_row, gpointer data, GError **error)
{
  Remote *self = (Remote *) engine;
  g_autoptr (GPtrArray) abandoned = g_ptr_array_new_with_free_func (g_free);
  Listing listing = { schema, on_row, data, abandoned, FALSE, FALSE };

  if (!self->ops->list (self, remote_schema (self, schema), list_relation, &listing, error))
    return FALSE;
  if (!g_str_equal (schema, LEDGER_SCHEMA))
    return TRUE;

  /* What a killed run left behind. */
  self->has_ledger_schema |= listing.has_any;
  for (guint i = 0; i < abandoned->len && !listing.has_pending; i++)
    self->ops->drop_scratch (self, ITEM (abandoned, i));
  return TRUE;
}

gboolean
remote_create_schema (Engine *engine, const char *schema, GError **error)
{
  Remote *self = (Remote *) engine;

  if (*self->connection->default_schema == '\0')
    return fail (error, ERROR_PROJECT,
                 "connection `%s` names no dataset" FIX "write bigquery://PROJECT/DATASET",
                 self->connection->name);
  if (!self->ops->create_schema (self, remote_schema (self, schema), error))
    return FALSE;
  self->has_ledger_schema |= g_str_equal (schema, LEDGER_SCHEMA);
  return TRUE;
}
