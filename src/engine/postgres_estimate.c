/* What PostgreSQL would read, by its plan: all of a table that it scans in sequence, and of one
 * that it reads by an index, the share of rows that it expects. */
#include "base/text.h"
#include "engine/postgres.h"
#include "sql/quote.h"

#include <jansson.h>

static void
keep_plan (const Cell *row, gpointer data)
{
  *(json_t **) data = json_loads (row->text, 0, NULL);
}

static const char *
text_of (const json_t *node, const char *key)
{
  return json_string_value (json_object_get (node, key));
}

static double
rows_of (const json_t *node)
{
  return json_number_value (json_object_get (node, "Plan Rows"));
}

/* Appends (table, rows) for each scan, with NULL rows for all of them. `loops` is how often the
 * node runs. */
static void
list_scans (const json_t *node, double loops, GString *scans)
{
  const char *type = text_of (node, "Node Type"), *name = text_of (node, "Relation Name");
  const json_t *children = json_object_get (node, "Plans");

  if (name != NULL && g_str_has_suffix (type, "Scan")) {
    g_autofree char *table = sql_table (text_of (node, "Schema"), name);
    gboolean is_bitmap = text_same (type, "Bitmap Heap Scan");
    double rows = MAX (rows_of (node), is_bitmap ? rows_of (json_array_get (children, 0)) : 0);
    sql_append (text_next (scans, ", "),
                text_same (type, "Seq Scan") ? "(%L, cast(null as bigint))" : "(%L, %D)", table,
                (gint64) MIN (rows * loops, 1e18));
  }
  for (gsize i = 0; i < json_array_size (children); i++) {
    const json_t *child = json_array_get (children, i);
    const char *role = text_of (child, "Parent Relationship");
    double repeats = text_same (role, "SubPlan") ? rows_of (node)
                     : text_same (role, "Inner") && text_same (type, "Nested Loop")
                         ? rows_of (json_array_get (children, i - 1))
                     : json_object_get (node, "Workers Planned") != NULL
                         ? json_number_value (json_object_get (node, "Workers Planned")) + 1
                         : 1;
    list_scans (child, loops * MAX (repeats, 1), scans);
  }
}

gboolean
postgres_estimate (Engine *engine, const Workload *work, gint64 *bytes, GError **error)
{
  g_autofree char *sql = sql_format ("explain (format json, verbose) %s", work->sql);
  g_autoptr (GString) scans = g_string_new (NULL);
  json_auto_t *plans = NULL;

  if (!engine_query (engine, sql, keep_plan, (gpointer) &plans, error))
    return FALSE;
  list_scans (json_object_get (json_array_get (plans, 0), "Plan"), 1, scans);

  /* A table that was never analyzed has no count of rows; the planner then also goes by its size.
   */
  return scans->len == 0
         || engine_number (engine, bytes, error,
                           "select cast(sum(least(size, cast(rows as float8) * case when"
                           " reltuples > 0 then size / reltuples else 100 end)) as bigint)"
                           " from (values %s) as s (name, rows)"
                           " join pg_class as c on c.oid = cast(name as regclass),"
                           " pg_relation_size(c.oid) as size",
                           scans->str);
}
