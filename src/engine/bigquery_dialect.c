#include "base/text.h"
#include "engine/bigquery.h"
#include "sql/quote.h"

#include <string.h>

static char *
as_text (const char *value, const Column *column)
{
  if (column_is_nested (column) || text_same (column->type, "json"))
    return sql_format ("nullif(to_json_string(%s), 'null')", value);
  return sql_format (text_same (column->type, "bytea")       ? "to_hex(%s)"
                     : text_same (column->type, "geography") ? "st_astext(%s)"
                                                             : "cast(%s as text)",
                     value);
}

static void
append_bucket (GString *out, const char *column, AxisKind kind, gint64 grain)
{
  g_autofree char *position = dialect_position (&bigquery_dialect, kind, column);
  sql_append (out, "div(%s + %D, %D)", position, -TIME_MIN, grain);
}

static void
append_row_hash (GString *out, const Columns *columns)
{
  g_autofree char *list = columns_list (columns);
  sql_append (out, "farm_fingerprint(to_json_string(struct(%s)))", list);
}

static void
append_numbers (GString *out, const GPtrArray *names, const GPtrArray *lists)
{
  g_autoptr (GPtrArray) columns = g_ptr_array_new_with_free_func ((GDestroyNotify) g_strfreev);

  for (guint i = 0; i < lists->len; i++)
    g_ptr_array_add (columns, g_strsplit (ITEM (lists, i), ",", -1));
  g_string_append (out, "select * from unnest([");
  for (guint row = 0; ((char **) ITEM (columns, 0))[row] != NULL; row++) {
    for (guint i = 0; i < columns->len; i++)
      sql_append (out, "%s%s%s%s",
                  i > 0     ? ", "
                  : row > 0 ? ", struct("
                            : "struct(",
                  ((char **) ITEM (columns, i))[row], row == 0 ? " as " : "",
                  row == 0 ? ITEM (names, i) : "");
    g_string_append_c (out, ')');
  }
  g_string_append (out, "])");
}

/* A table has at most 10,000 partitions, which hours would use up in 14 months. A `period` of 0
 * stands for a short-lived table, which may have them. */
static char *
partition_clause (const Column *column, gint64 period)
{
  if (column->family == TYPE_DATE)
    return sql_format (" partition by %N", column->name);
  return sql_format (" partition by %s_trunc(%N, %s)",
                     column->family == TYPE_INSTANT ? "timestamp" : "datetime", column->name,
                     period == 0 ? "hour" : "day");
}

const Dialect bigquery_dialect = {
  .flavor = FLAVOR_GOOGLE,
  .begin = "begin",
  .micros = "unix_micros(%s)",
  .wall_micros = "unix_micros(timestamp(cast(%s as timestamp), 'UTC'))",
  .from_micros = "timestamp_micros(%s)",
  .from_days = "date_from_unix_date(%s)",
  /* max_by skips a NULL, but not a struct that holds one. */
  .last_value = "max_by(struct(%N as held), %N).held",
  .row_json = "to_json_string(%s)",
  .hash_probe = "select 1",
  .hash_sum = "cast(mod(sum(cast(%s as numeric)), numeric '9223372036854775808') as bigint)",
  .join_series = "cross join unnest(generate_array(%s, %s - 1)) as %s",
  .as_text = as_text,
  .bucket = append_bucket,
  .row_hash = append_row_hash,
  .numbers = append_numbers,
  .partition_clause = partition_clause,
  .most_united = 100,
  .defers = TRUE,
  .bills = TRUE,
  .authorizes_views = TRUE,
  .ignores_case = TRUE,
  .materializes = TRUE,
};
