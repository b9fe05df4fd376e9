/* What DuckDB would read: the named columns of the row groups that a time range cannot skip. */
#include "base/text.h"
#include "engine/duckdb.h"
#include "sql/quote.h"

/* For text and nested values, whose sizes the statistics do not keep. */
enum { GUESSED_WIDTH = 16 };

typedef struct {
  const TableScan *items; /* of one table */
  guint count;
} Scans;

static gint64
column_width (const Column *column)
{
  switch (column->family) {
  case TYPE_BOOLEAN:
  case TYPE_INTEGER:
    return (column->size + 7) / 8;
  case TYPE_DECIMAL:
    return column->size + column->scale <= 9 ? 4 : column->size + column->scale <= 18 ? 8 : 16;
  case TYPE_FLOAT:
    return column->size <= 24 ? 4 : 8;
  case TYPE_DATE:
    return 4;
  case TYPE_TIMESTAMP:
  case TYPE_INSTANT:
    return 8;
  default:
    return GUESSED_WIDTH;
  }
}

/* For a row of statistics whose `name`, `least` and `most` are text: whether it is the time
 * column's, and proves that no range has a row there. */
static char *
misses_ranges (Scans scans)
{
  const Column *time = scans.items->time;
  g_autoptr (GString) overlaps = g_string_new (NULL);
  AxisKind kind;

  if (time == NULL || !column_axis_kind (time, &kind))
    return g_strdup ("false");
  for (guint i = 0; i < scans.count; i++)
    sql_append (text_next (overlaps, " or "),
                "epoch_us(try_cast(most as %s)) >= %D and epoch_us(try_cast(least as %s)) < %D",
                axis_kind_type (kind), scans.items[i].from, axis_kind_type (kind),
                scans.items[i].to);
  return sql_format ("coalesce(lower(name) = lower(%L) and not (%s), false)", time->name,
                     overlaps->str);
}

static gboolean
estimate_parquet (Engine *engine, Scans scans, gint64 *bytes, GError **error)
{
  g_autofree char *misses = misses_ranges (scans);
  g_autoptr (GPtrArray) names = columns_names (scans.items->columns);
  g_autoptr (GString) list = g_string_new ("null");

  for (guint i = 0; i < names->len; i++)
    sql_append (list, ", lower(%L)", ITEM (names, i));
  return engine_number (
      engine, bytes, error,
      "select cast(sum(size) as bigint) from (select sum(size) filter (lower(name) in (%s)) as size"
      " from (select file_name, row_group_id, split_part(path_in_schema, ', ', 1) as name,"
      " stats_min_value as least, stats_max_value as most, total_compressed_size as size"
      " from parquet_metadata(%L)) group by file_name, row_group_id having not bool_or(%s))",
      list->str, scans.items->source->file, misses);
}

/* A segment's statistics read "[Min: a, Max: b][Has Null: ...". Without a time column, the
 * first column's masks of NULLs serve to count the rows. */
static gboolean
count_stored_rows (Engine *engine, Scans scans, gint64 *rows, GError **error)
{
  const Column *time = scans.items->time;
  g_autofree char *misses = misses_ranges (scans);
  g_autofree char *segments =
      time != NULL ? sql_format ("column_name = %L and segment_type <> 'VALIDITY'", time->name)
                   : g_strdup ("column_path = '[0, 0]'");

  return engine_number (
      engine, rows, error,
      "select cast(sum(count) as bigint) from (select count, column_name as name,"
      " regexp_extract(stats, 'Min: ([^,]*)', 1) as least,"
      " regexp_extract(stats, 'Max: ([^\\]]*)', 1) as most from pragma_storage_info(%L)"
      " where %s) where not %s",
      scans.items->relation, segments, misses);
}

static void
keep_plan (const Cell *row, gpointer data)
{
  g_string_assign (data, row[1].text);
}

/* A view has no statistics of its own, so this is what the planner expects its scans to give. */
static gboolean
count_planned_rows (Engine *engine, const char *relation, gint64 *rows, GError **error)
{
  g_autofree char *sql = sql_format ("explain (format json) select * from %s", relation);
  g_autoptr (GString) plan = g_string_new (NULL);

  return engine_query (engine, sql, keep_plan, plan, error)
         && engine_number (engine, rows, error,
                           "select cast(sum(try_cast(value ->> '$.extra_info.\"Estimated "
                           "Cardinality\"' as bigint)) as bigint) from json_tree(%L)"
                           " where json_array_length(value, '$.children') = 0",
                           plan->str);
}

static gboolean
estimate_table (Engine *engine, Scans scans, gint64 *bytes, GError **error)
{
  const TableScan *scan = scans.items;
  const Source *file = scan->source != NULL && scan->source->file != NULL ? scan->source : NULL;
  gint64 rows = 0;

  if (file != NULL && file->format == FORMAT_PARQUET)
    return estimate_parquet (engine, scans, bytes, error);
  if (file != NULL)
    return engine_number (engine, bytes, error,
                          "select cast(sum(size) as bigint) from read_blob(%L)", file->file);
  if (!count_stored_rows (engine, scans, &rows, NULL)
      && !count_planned_rows (engine, scan->relation, &rows, error))
    return FALSE;
  for (guint i = 0; i < scan->columns->len; i++)
    *bytes += rows * column_width (ITEM (scan->columns, i));
  return TRUE;
}

gboolean
duckdb_estimate (Engine *engine, const Workload *work, gint64 *bytes, GError **error)
{
  for (guint done = 0; done < work->scan_count;) {
    Scans scans = { work->scans + done, 1 };
    gint64 more = 0;

    while (done + scans.count < work->scan_count
           && scans.items[scans.count].columns == scans.items->columns)
      scans.count++;
    if (!estimate_table (engine, scans, &more, error))
      return FALSE;
    *bytes += more;
    done += scans.count;
  }
  return TRUE;
}
