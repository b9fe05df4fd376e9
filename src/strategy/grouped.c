/* Many periods in one pass, for an engine without a fast LATERAL: each source row is given its
 * period, which becomes one more key of the query's own GROUP BY. */
#include "base/text.h"
#include "sql/grouping.h"
#include "sql/quote.h"
#include "strategy/select.h"

/* Past this many runs of periods, a join filters faster than their ranges. */
enum { MOST_RUNS = 16 };

/* The tag, or a parameter that the query uses. */
typedef struct {
  int param;
  const char *name;
} Key;

typedef struct {
  gint64 from, to; /* its buckets */
  gint64 keys[PERIOD_PARAM_COUNT + 1];
} PeriodRow;

typedef struct {
  const Dialect *dialect;
  Key keys[PERIOD_PARAM_COUNT + 1];
  guint key_count;
  PeriodRow *rows;
  guint count;
} PeriodTable;

gboolean
select_can_group (const Context *context, const Body *body, gboolean *omits_empty)
{
  const Input *first = body->of_table->len > 0 ? ITEM (body->of_table, 0) : NULL;
  Grouping grouping;

  if (context->dialect->join_series == NULL || first == NULL || !input_is_sliceable (first)
      || first->every_column || !grouping_find (body->template, &grouping)
      || template_table (body->template, 0)->span.first != grouping.list_end + 1)
    return FALSE;
  /* A period parameter compared with another table would be the slow kind of join. */
  for (guint i = 1; i < body->of_table->len; i++) {
    const Input *other = ITEM (body->of_table, i);
    if (other == NULL || other->kind != READ_WHOLE || body->period_params != 0)
      return FALSE;
  }
  *omits_empty = grouping.kind == GROUPING_ALL;
  return TRUE;
}

static gint64
param_number (const Query *query, int param, Period period)
{
  return select_param_position (query, param, period) / (param >= PARAM_START_DATE ? DAY : 1);
}

static void
find_keys (PeriodTable *table, const Query *query, const Body *body)
{
  table->keys[table->key_count++] =
      (Key){ calendar_is_subdaily (&query->calendar) ? PARAM_START : PARAM_START_DATE, PERIOD_TAG };
  for (int param = 0; param < PERIOD_PARAM_COUNT; param++) {
    g_autofree char *name = sql_format ("_tidemark_%s", period_param_names[param]);
    if (body->period_params & (1U << param))
      table->keys[table->key_count++] = (Key){ param, g_intern_string (name) };
  }
}

static void
append_key (GString *out, const Dialect *dialect, Key key, const char *number)
{
  sql_append (g_string_append (out, ", "),
              key.param >= PARAM_START_DATE ? dialect->from_days : dialect->from_micros, number);
  sql_append (out, " as %s", key.name);
}

/* The table of periods gets a row for each of their buckets. */
static void
append_join (GString *out, const PeriodTable *table, const char *relation, const char *bucket)
{
  NumberColumn columns[G_N_ELEMENTS (table->keys) + 3] = { { "lo", offsetof (PeriodRow, from) },
                                                           { "hi", offsetof (PeriodRow, to) } };

  sql_append (out, "select * from %s as _tidemark_t join (select _tidemark_b", relation);
  for (guint k = 0; k < table->key_count; k++) {
    g_autofree char *number = sql_format ("n%d", (int) k);
    columns[2 + k] = (NumberColumn){ g_intern_string (number),
                                     offsetof (PeriodRow, keys) + k * sizeof (gint64) };
    append_key (out, table->dialect, table->keys[k], number);
  }
  dialect_append_numbers (table->dialect, g_string_append (out, " from ("), columns, table->rows,
                          sizeof *table->rows, table->count);
  sql_append (g_string_append (out, ") as n "), table->dialect->join_series, "lo", "hi",
              "_tidemark_b");
  sql_append (out, ") as _tidemark_m on %s = _tidemark_b", bucket);
}

static void
append_look_ups (GString *out, const PeriodTable *table, const char *relation, const char *bucket)
{
  g_autofree char *bounds =
      dialect_list_numbers (&table->rows->from, sizeof *table->rows, table->count);

  g_string_append (out, "select *");
  for (guint k = 0; k < table->key_count; k++) {
    g_autofree char *numbers =
        dialect_list_numbers (&table->rows->keys[k], sizeof *table->rows, table->count);
    g_autofree char *number = sql_format (table->dialect->look_up, numbers, bucket, bounds);
    append_key (out, table->dialect, table->keys[k], number);
  }
  sql_append (out, " from %s as _tidemark_t", relation);
}

char *
select_grouped (const Context *context, const Body *body, Periods periods)
{
  const Query *query = context->query;
  const Dialect *dialect = context->dialect;
  const Binding *binding = g_hash_table_lookup (context->bindings, ITEM (body->of_table, 0));
  g_autoptr (GArray) from = g_array_new (FALSE, FALSE, sizeof (gint64));
  g_autoptr (GArray) to = g_array_new (FALSE, FALSE, sizeof (gint64));
  g_autoptr (GString) keys = g_string_new (NULL);
  g_autoptr (GString) bucket = g_string_new (NULL);
  g_autoptr (GString) cut = g_string_new ("(");
  g_autofree char *time = sql_name (binding->time);
  g_autofree PeriodRow *rows = g_new (PeriodRow, periods.count);
  PeriodTable table = { .dialect = dialect, .rows = rows, .count = periods.count };
  gboolean looks_up =
      dialect->look_up != NULL && query->reach == 0 && periods_count_runs (periods) <= MOST_RUNS;
  Grouping grouping;

  find_keys (&table, query, body);
  dialect->bucket (bucket, time, binding->axis.kind,
                   select_find_buckets (query, periods, binding->axis, from, to));
  for (guint i = 0; i < periods.count; i++) {
    rows[i].from = g_array_index (from, gint64, i);
    rows[i].to = g_array_index (to, gint64, i);
    for (guint k = 0; k < table.key_count; k++)
      rows[i].keys[k] = param_number (query, table.keys[k].param, periods.items[i]);
  }
  for (guint k = 0; k < table.key_count; k++)
    g_string_append (text_next (keys, ", "), table.keys[k].name);

  (looks_up ? append_look_ups : append_join) (cut, &table, binding->relation, bucket->str);
  select_append_within (g_string_append (cut, " where "), query, periods, query->reach,
                        binding->time, binding->axis, looks_up || dialect->bills);
  g_string_append_c (cut, ')');

  /* The tag comes last, so that the query's own ordinals keep their meaning. */
  grouping_find (body->template, &grouping);
  g_autofree char *grouped_by =
      sql_format (grouping.kind == GROUPING_KEYS ? " %s, " : " group by %s ", keys->str);
  Insertion insertions[] = { { grouping.list_end, ", " PERIOD_TAG " " },
                             { grouping.keys, grouping.kind != GROUPING_NONE ? grouped_by : NULL },
                             { 0 } };
  return select_with_cut (context, body, cut->str, insertions);
}
