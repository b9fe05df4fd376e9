/* `merge`: one row for each key. Rows are added and replaced, never removed. */
#include "strategy/internal.h"

#define WINNERS "_tidemark_winners"

char *
select_newest (const Write *write, const char *newest)
{
  const Query *query = write->context->query;
  const Column *column = columns_find (write->staged, newest);
  g_autoptr (GPtrArray) keys = resolve_columns (query, "key", query->key, write->staged, NULL);
  g_autofree char *key_list = keys != NULL ? sql_for_each (keys, "%N", ", ") : g_strdup ("1");
  g_autofree char *columns = columns_list (write->staged);
  g_autofree char *by_newest =
      column != NULL ? sql_format ("%N desc nulls last, ", column->name) : g_strdup ("");

  return sql_format ("select " PERIOD_TAG ", %s from (select *, row_number() over (partition by %s"
                     " order by %s" PERIOD_TAG " desc) as _tidemark_rank from %s) as ranked"
                     " where _tidemark_rank = 1",
                     columns, key_list, by_newest, write->stage);
}

char *
merge_select_winners (const Write *write)
{
  return select_newest (write, write->context->query->newest);
}

char *
merge_match_staged (const Write *write)
{
  const Query *query = write->context->query;
  g_autoptr (GPtrArray) keys = resolve_columns (query, "key", query->key, write->staged, NULL);
  g_autofree char *match = match_keys (write, keys != NULL ? keys : query->key, "t", "s");
  return sql_format ("exists (select 1 from %s as s where %s)", write->stage, match);
}

void
forbid_ties (const Write *write, const GPtrArray *keys, const char *newest, const char *header_key,
             Statements *out)
{
  g_autofree char *key_list = sql_for_each (keys, "%N", ", ");
  g_autoptr (GString) columns = g_string_new (NULL);

  for (guint i = 0; i < write->staged->len; i++) {
    const Column *column = ITEM (write->staged, i);
    g_autofree char *comparable = dialect_value (write->context->dialect, "", column);
    sql_append (columns, ", %s as %N", comparable, column->name);
  }
  statements_forbid (
      out, query_location (write->context->query, header_key),
      "different rows with the same key tie for newest", "make the query give one of them",
      "select %s, %N, count(*) as \"(rows)\" from (select distinct " PERIOD_TAG "%s from"
      " (select *, rank() over (partition by %s, " PERIOD_TAG " order by %N desc nulls last)"
      " as _tidemark_rank from %s) as ranked where _tidemark_rank = 1) as tied"
      " group by %s, %N, " PERIOD_TAG " having count(*) > 1",
      key_list, newest, columns->str, key_list, newest, write->stage, key_list, newest);
}

static gboolean
forbid_ambiguity (const Write *write, const GPtrArray *keys, Statements *out, GError **error)
{
  const Query *query = write->context->query;
  g_autoptr (GPtrArray) wanted = g_ptr_array_new ();

  if (query->newest == NULL) {
    forbid_duplicates (write, keys, "key", "the result has a key more than once",
                       "add `newest: COLUMN` to say which row wins", out);
    return TRUE;
  }
  g_ptr_array_add (wanted, query->newest);
  g_autoptr (GPtrArray) found = resolve_columns (query, "newest", wanted, write->staged, error);
  if (found != NULL)
    forbid_ties (write, keys, ITEM (found, 0), "newest", out);
  return found != NULL;
}

gboolean
merge_write (const Write *write, Statements *out, GError **error)
{
  const Query *query = write->context->query;
  const char *table = write->table.name;
  g_autoptr (GPtrArray) keys = resolve_columns (query, "key", query->key, write->staged, error);
  g_auto (Output) output = output_begin (write);

  if (keys == NULL || !forbid_ambiguity (write, keys, out, error)
      || !output_finish (&output, write, error))
    return FALSE;

  g_autofree char *match = match_keys (write, keys, "t", "s");
  g_autofree char *key_list = sql_for_each (keys, "%N", ", ");
  g_autofree char *is_staged = merge_match_staged (write);
  g_autofree char *own = table_own_rows (write);
  if (write->fresh && !write->accept_loss && columns_have (write->table.columns, keys))
    statements_forbid (out, (Location){ query->file, 0 },
                       "the source no longer has some of the table's keys, so they would be lost",
                       "pass --accept-loss to drop them",
                       "select %s from %s as t where %s and not %s", key_list, table, own,
                       is_staged);
  gboolean is_empty = write->fresh || write->table.kind == RELATION_NONE;
  if (!is_empty && !table_evolve (write, &write->table, output.columns, out, error))
    return FALSE;

  const char *newest =
      query->newest != NULL ? columns_find (write->staged, query->newest)->name : NULL;
  g_autofree char *winners = merge_select_winners (write);
  g_autofree char *same = match_values (write);
  gboolean sees_all = write->redoes_all && !query->adopt && body_reads_period (query->body)
                      && query->download == NULL;
  g_autofree char *is_older =
      newest != NULL && !sees_all
          ? sql_format (" or (t.%N is not null and (s.%N is null or s.%N < t.%N))", newest, newest,
                        newest, newest)
          : g_strdup ("");
  g_autofree char *is_news = sql_format ("not exists (select 1 from %s as t where %s and (%s%s))",
                                         table, match, same, is_older);

  statements_add (out, "create temp table " WINNERS " as select * from (%s) as s where %s", winners,
                  is_empty ? "true" : is_news);
  if (!is_empty)
    table_swap (write, &write->table, &output,
                (Swap){ .keys = keys, .keys_of = WINNERS, .from = WINNERS }, out);
  else if (!table_replace (write, &write->table, &output, WINNERS, out, error))
    return FALSE;
  statements_add (out, "drop table " WINNERS);
  return TRUE;
}
