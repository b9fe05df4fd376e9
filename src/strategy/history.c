/* `history`: each version of a row, valid from when it was first seen until it was not. */
#include "strategy/internal.h"

#define OPENED "_tidemark_opened"
#define VERSIONS "_tidemark_versions"

/* The stored rows `t` as they are to be: `output`'s columns, but closed at `moment`. */
static char *
list_closed (const Write *write, const Output *output, const char *moment)
{
  const char *loaded_at = write->context->query->loaded_at;
  GString *list = g_string_new (NULL);

  for (guint i = 0; i < output->columns->len; i++) {
    const char *name = ((const Column *) ITEM (output->columns, i))->name;
    const Column *stored = columns_find (write->table.columns, name);
    text_next (list, ", ");
    if (text_same (name, "valid_to"))
      g_string_append (list, moment);
    else if (text_same (name, loaded_at))
      g_string_append (list, ITEM (output->values, i));
    else
      sql_append (list, "t.%N", stored != NULL ? stored->name : name);
  }
  return g_string_free (list, FALSE);
}

/* Each key that changes loses its open version, and gets it back closed, beside the new one. */
static void
add_versions (const Write *write, const Output *output, const GPtrArray *keys, const char *moment,
              gboolean closes_absent, Statements *out)
{
  const char *table = write->table.name;
  g_auto (Output) versions = output_of (output->columns);
  g_autofree char *own = table_own_rows (write);
  g_autofree char *same_key = match_keys (write, keys, "t", "s");
  g_autofree char *same_values = match_values (write);
  g_autofree char *opened = output_select (output);
  g_autofree char *closed = list_closed (write, output, moment);
  g_autofree char *replaced =
      sql_format ("%s and (valid_to is null or valid_to = %s)", own, moment);
  g_autofree char *absent =
      sql_format (" union all select %s from %s as t where %s and valid_to is null and not exists"
                  " (select 1 from %s as s where %s)",
                  closed, table, own, write->stage, same_key);

  statements_add (out,
                  "create temp table " OPENED
                  " as select * from %s as s where not exists (select 1 from"
                  " %s as t where t.valid_to is null and %s and %s)",
                  write->stage, table, same_key, same_values);
  statements_add (out,
                  "create temp table " VERSIONS " as select %s from " OPENED
                  " union all select %s from %s as"
                  " t where %s and exists (select 1 from " OPENED " as s where %s)%s",
                  opened, closed, table, replaced, same_key, closes_absent ? absent : "");
  table_swap (write, &write->table, &versions,
              (Swap){ .filter = replaced, .keys = keys, .keys_of = VERSIONS, .from = VERSIONS },
              out);
  statements_add (out, "drop table " OPENED);
  statements_add (out, "drop table " VERSIONS);
}

gboolean
history_write (const Write *write, Statements *out, GError **error)
{
  const Query *query = write->context->query;
  const char *table = write->table.name;
  const char *instant = axis_kind_type (AXIS_INSTANT);
  /* A period's result holds only the rows that changed in it, so absence means nothing. */
  gboolean is_whole = !body_reads_period (query->body) || query_fetches_present (query);
  Instant changed_at = is_whole ? write->stamp : write->periods.items[0].end;
  g_autofree char *moment = sql_position (AXIS_INSTANT, changed_at);
  g_autoptr (GPtrArray) keys = resolve_columns (query, "key", query->key, write->staged, error);
  g_auto (Output) output = output_begin (write);

  if (keys == NULL || !output_add (&output, write, "valid_from", instant, moment, error)
      || !output_add (&output, write, "valid_to", instant, "cast(null as timestamptz)", error)
      || !output_finish (&output, write, error))
    return FALSE;
  forbid_duplicates (write, keys, "key", "the result has a key more than once",
                     "make the query give one row for each key", out);
  if (write->fresh || write->table.kind == RELATION_NONE)
    return table_replace (write, &write->table, &output, write->stage, out, error);
  if (!table_evolve (write, &write->table, output.columns, out, error))
    return FALSE;
  g_autofree char *own = table_own_rows (write);
  if (is_whole && !write->accept_loss)
    statements_forbid (out, (Location){ query->file, 0 },
                       "held: the result has lost most of its rows. That looks like a purge or a "
                       "reload under way",
                       "run again once the source is whole, or pass --accept-loss",
                       "select count(*) as rows_before, %D as rows_now from %s"
                       " where %s and valid_to is null having count(*) > 2 * %D",
                       write->staged_rows, table, own, write->staged_rows);

  add_versions (write, &output, keys, moment, is_whole, out);
  return TRUE;
}
