/* `accumulate` with @previous. A side table keeps the totals after some periods, so that a repair
 * can replay from just before the changed one. */
#include "sql/analyze.h"
#include "strategy/internal.h"

/* The totals after each of the newest periods are kept, and after about one in every 32 others. */
enum { NEWEST_KEPT = 8, KEPT_ONE_IN = 32 };

#define KEPT "_tidemark_kept"

static gboolean
is_kept_for_good (const Query *query, Period period)
{
  gint64 stride = calendar_typical_length (&query->calendar) * KEPT_ONE_IN;
  return floor_to (period.start, stride) != floor_to (period.end, stride);
}

gboolean
carry_has_checkpoint (const Query *query, Period period, Instant newest)
{
  return is_kept_for_good (query, period)
         || period.start >= calendar_back (&query->calendar, newest, NEWEST_KEPT - 1);
}

char *
carry_previous (const Write *write, GError **error)
{
  const Query *query = write->context->query;

  if (write->has_previous && write->side.kind != RELATION_NONE) {
    g_autoptr (GPtrArray) names = columns_names (write->side.columns);
    for (guint i = names->len; i > 0; i--)
      if (text_among (ITEM (names, i - 1), PERIOD_TAG " " KEPT))
        g_ptr_array_remove_index (names, i - 1);
    g_autofree char *list = sql_for_each (names, "%N", ", ");
    g_autofree char *tag = select_tag (query, write->previous_start);
    return sql_format ("(select %s from %s where " PERIOD_TAG " = %s)", list, write->side.name,
                       tag);
  }

  g_autoptr (GPtrArray) names = analyze_output_names (query->body->template);
  if (names == NULL && query->base == NULL) {
    fail_at (error, query_location (query, "strategy"),
             "the columns of @previous are unknown for the first period" FIX
             "add `base:`, a SELECT of the totals before `start`; it may give no rows");
    return NULL;
  }
  g_autofree char *nulls = names ? sql_for_each (names, "null as %N", ", ") : g_strdup ("null");
  return sql_format ("(select %s from (select 1 as one) as one where false)", nulls);
}

gboolean
carry_write (const Write *write, Statements *out, GError **error)
{
  const Query *query = write->context->query;
  Period period = write->periods.items[0];
  g_autofree char *tag = select_tag (query, period.start);
  g_autofree char *oldest =
      select_tag (query, calendar_back (&query->calendar, period.start, NEWEST_KEPT - 1));
  g_autoptr (GPtrArray) keys = resolve_columns (query, "key", query->key, write->staged, error);
  g_auto (Output) checkpoint = output_begin (write);
  g_auto (Output) totals = output_begin (write);

  if (keys == NULL
      || !output_add (&checkpoint, write, PERIOD_TAG, axis_kind_type (select_tag_axis (query).kind),
                      tag, error)
      || !output_add (&checkpoint, write, KEPT, "boolean",
                      is_kept_for_good (query, period) ? "true" : "false", error)
      || !output_finish (&totals, write, error))
    return FALSE;
  if (keys->len > 0)
    forbid_duplicates (write, keys, "key", "the totals have more than one row for a key",
                       "group the query by its key", out);

  /* With nothing before it, this period's result is the first state, and sets the types. */
  g_autofree char *outdated =
      sql_format (PERIOD_TAG " >= %s or (" PERIOD_TAG " < %s and not " KEPT ")", tag, oldest);
  if (!table_write (write, &write->side, &checkpoint,
                    (Swap){ .filter = outdated, .from = write->stage }, !write->has_previous, out,
                    error))
    return FALSE;
  table_index (write, &write->side, PERIOD_TAG, out);
  return !write->is_last || table_replace (write, &write->table, &totals, write->stage, out, error);
}
