/* `checks`, as guards over the staged rows. Each judges every period alone, however they were
 * batched. `min_rows` needs no statement, and is enforced where rows are counted. */
#include "strategy/internal.h"

enum { PERIODS_PER_CHECK = 128 };

static gboolean
check_columns (const Write *write, const Columns *columns, const char *result, Statements *out,
               GError **error)
{
  const Query *query = write->context->query;
  g_autoptr (GPtrArray) not_null =
      resolve_columns (query, "checks", query->checks.not_null, columns, error);
  g_autoptr (GPtrArray) unique =
      not_null ? resolve_columns (query, "checks", query->checks.unique, columns, error) : NULL;
  g_autofree char *list = columns_list (columns);

  if (unique == NULL)
    return FALSE;
  for (guint i = 0; i < not_null->len; i++) {
    const char *name = ITEM (not_null, i);
    g_autofree char *cause = g_strdup_printf ("check not_null failed: `%s` is NULL", name);
    statements_forbid (out, query_location (query, "checks"), cause,
                       "correct the source or the query", "select %s from %s where %N is null",
                       list, result, name);
  }
  if (unique->len > 0) {
    Write over_result = *write;
    g_autofree char *names = text_join (unique, ", ");
    g_autofree char *cause = g_strdup_printf ("check unique failed: (%s) repeats", names);
    over_result.stage = result;
    forbid_duplicates (&over_result, unique, "checks", cause, "correct the source or the query",
                       out);
  }
  return TRUE;
}

static void
check_sql (const Write *write, const Body *check, const Columns *columns, const char *result,
           Statements *out)
{
  Context context = *write->context;
  g_autofree char *list = columns_list (columns);
  g_autoptr (GString) sql = g_string_new (NULL);

  for (guint i = 0; i < write->periods.count; i++) {
    Period period = write->periods.items[i];
    g_autofree char *tag = select_tag (context.query, period.start);
    g_autofree char *rows =
        sql_format ("(select %s from %s where " PERIOD_TAG " = %s)", list, result, tag);
    context.table_param = rows;
    g_autofree char *select = select_period (&context, check, 0, period);
    sql_append (text_next (sql, " union all "), "select * from (%s) as c", select);

    if ((i + 1) % PERIODS_PER_CHECK == 0 || i + 1 == write->periods.count) {
      statements_forbid (out, template_location (check->template, 0),
                         "check sql failed: it gave rows", "correct the source or the query", "%s",
                         sql->str);
      g_string_truncate (sql, 0);
    }
  }
}

gboolean
checks_write (const Write *write, Statements *out, GError **error)
{
  const Query *query = write->context->query;
  const Checks *checks = &query->checks;
  g_autoptr (Columns) columns = NULL;
  g_autofree char *result = strategy_result (write, &columns);

  if (query->unit.column != NULL) {
    g_autofree char *own = strategy_own_rows (query, columns);
    g_autofree char *list = columns_list (columns);
    statements_forbid (out, query_location (query, "for_each"),
                       "the query gives rows of another value of `for_each`",
                       "filter by the parameter, or leave the column out and tidemark adds it",
                       "select %s from %s where not coalesce(%s, false)", list, result, own);
  }
  if (!check_columns (write, columns, result, out, error))
    return FALSE;
  for (guint i = 0; checks->sql != NULL && i < checks->sql->len; i++)
    check_sql (write, ITEM (checks->sql, i), columns, result, out);
  return TRUE;
}
