/* What PostgreSQL's row headers prove. An insert or an update writes a row with the writer's
 * transaction in `xmin`, and no row changes in place. So while a range of pages shows the same
 * `xmin`s, it has the same rows. Its statistics counters are no such proof: they lag, and reset. */
#include "base/text.h"
#include "engine/piece.h"
#include "engine/postgres.h"
#include "sql/quote.h"

enum {
  LEAST_PAGES = 16, /* in a range */
  MOST_RANGES = 128,
  MOST_TABLES = 1000,
  MOST_SPLIT = 8, /* changed ranges that are worth a piece for each day */
  MOST_DAYS = 32, /* in one range, likewise */
  HAS_XID_HASH = 180000,
};

/* For the relation or each of its partitions: its name, its pages, whether the proof holds, and all
 * else that gives its rows their meaning. After a restart or a restore, transaction numbers may
 * have been used again. Row security, a virtual column, or a type whose text comes from a catalog
 * would each let values change without a write. */
#define LIST_TABLES                                                                              \
  "with root as (select to_regclass(%L) as id)"                                                  \
  " select c.oid::regclass::text, coalesce(pg_relation_size(c.oid), 0)"                          \
  " / current_setting('block_size')::bigint, c.relkind = 'p',"                                   \
  " (c.relkind = 'p' or c.relam = 2 and not c.relhassubclass) and not c.relrowsecurity"          \
  " and has_table_privilege(c.oid, 'select') and has_schema_privilege(c.relnamespace, 'usage')"  \
  " and bool_and(attgenerated <> 'v' and (typtype = 'e'"                                         \
  " or typnamespace = 'pg_catalog'::regnamespace and typname !~ '^_?(reg|money|aclitem|pg_)'))," \
  " concat_ws(' ', extract(epoch from pg_postmaster_start_time()), c.oid, c.relfilenode,"        \
  " string_agg(concat_ws(' ', attnum, attname, atttypid, atttypmod, attcollation, (select"       \
  " array_agg(enumlabel order by e.oid) from pg_enum as e where enumtypid = atttypid)), ','"     \
  " order by attnum))"                                                                           \
  " from pg_class as c left join (pg_attribute join pg_type as t on t.oid = atttypid)"           \
  " on attrelid = c.oid and attnum > 0"                                                          \
  " where c.oid = any(array(select id from root union select relid from root,"                   \
  " pg_partition_tree(id))) group by c.oid"

typedef struct {
  char *name, *identity;
  gint64 pages;
} Table;

typedef struct {
  const Table *table;
  gint64 first_page, end_page; /* the last range has no end, which is 0 */
  gint64 stamp;                /* of its first piece, from which the others count on */
  Piece whole;
  guint days;
} PageRange;

typedef struct {
  Engine *engine;
  const Column *time;
  Inventory *result;
  GArray *tables, *ranges;
} Survey;

static void
clear_table (gpointer data)
{
  g_free (((Table *) data)->name);
  g_free (((Table *) data)->identity);
}

static void
add_table (const Cell *row, gpointer data)
{
  Survey *survey = data;

  survey->result->is_known &= row[3].number != 0;
  if (row[2].number == 0) {
    Table table = { g_strdup (row[0].text), g_strdup (row[4].text), row[1].number };
    g_array_append_val (survey->tables, table);
  }
}

/* Ranges keep their size until the table has doubled. */
static void
divide (Survey *survey)
{
  gint64 pages = 0, size = LEAST_PAGES;

  for (guint i = 0; i < survey->tables->len; i++)
    pages += g_array_index (survey->tables, Table, i).pages;
  while (size * MOST_RANGES < pages)
    size *= 2;
  for (guint i = 0; i < survey->tables->len; i++) {
    const Table *table = &g_array_index (survey->tables, Table, i);
    for (gint64 page = 0; page == 0 || page < table->pages; page += size) {
      PageRange range = { table, page, page + size < table->pages ? page + size : 0, .days = 0 };
      g_array_append_val (survey->ranges, range);
    }
  }
}

/* The server runs the branches of a UNION ALL in parallel. */
static void
append_branch (GString *sql, const Survey *survey, guint index, const char *list)
{
  const PageRange *range = &g_array_index (survey->ranges, PageRange, index);

  sql_append (text_next (sql, " union all "), "select %d, %s from only %s where ctid >= '(%D,0)'",
              (int) index, list, range->table->name, range->first_page);
  if (range->end_page != 0)
    sql_append (sql, " and ctid < '(%D,0)'", range->end_page);
}

static PageRange *
range_of (const Survey *survey, const Cell *row)
{
  return &g_array_index (survey->ranges, PageRange, row->number);
}

static void
bound_range (const Cell *row, gpointer data)
{
  PageRange *range = range_of (data, row);
  range->whole = piece_from_row (row + 1, range->stamp);
}

/* An empty range keeps the stamp 0, and makes no piece. */
static void
stamp_range (const Cell *row, gpointer data)
{
  const Survey *survey = data;
  PageRange *range = range_of (survey, row);
  g_autofree char *text = sql_format ("%s %D %s", range->table->identity, range->first_page,
                                      row[1].is_null ? "" : row[1].text);

  range->stamp = row[1].is_null ? 0 : text_hash (text) / 2 + 1;
  range->whole = survey->time != NULL && survey->result->before == NULL
                     ? piece_from_row (row + 2, range->stamp)
                     : (Piece){ TIME_MIN, TIME_MAX, range->stamp, 0 };
}

static gboolean
stamp_ranges (Survey *survey, GError **error)
{
  gboolean hashes_xids =
      PQserverVersion (((Postgres *) survey->engine)->connection) >= HAS_XID_HASH;
  g_autoptr (GString) list = g_string_new (hashes_xids ? "sum(hashxidextended(xmin, 0))"
                                                       : "sum(hashtextextended(xmin::text, 0))");
  g_autoptr (GString) sql = g_string_new (NULL);

  /* The first time, every range is new, so one pass finds their times too. */
  if (survey->time != NULL && survey->result->before == NULL) {
    g_autofree char *extent = piece_select_extent (survey->engine->dialect, survey->time);
    sql_append (list, ", %s", extent);
  }
  for (guint i = 0; i < survey->ranges->len; i++)
    append_branch (sql, survey, i, list->str);
  return engine_query (survey->engine, sql->str, stamp_range, survey, error);
}

/* Days past the most widen the range's last piece. The rows of one range come together. */
static void
add_day (const Cell *row, gpointer data)
{
  const Survey *survey = data;
  GArray *pieces = survey->result->pieces;
  PageRange *range = range_of (survey, row);
  Piece piece = piece_from_row (row + 1, range->stamp + range->days);

  if (range->days < MOST_DAYS) {
    g_array_append_val (pieces, piece);
    range->days++;
  } else {
    Piece *last = &g_array_index (pieces, Piece, pieces->len - 1);
    last->from = MIN (last->from, piece.from);
    last->to = MAX (last->to, piece.to);
  }
}

/* Late rows lie beside new ones, and the days between them need no scan. */
static gboolean
bound_changed (Survey *survey, const GArray *changed, GError **error)
{
  const Dialect *dialect = survey->engine->dialect;
  g_autofree char *extent = piece_select_extent (dialect, survey->time);
  g_autofree char *column = sql_name (survey->time->name);
  g_autoptr (GString) sql = g_string_new (NULL);
  gboolean splits = changed->len <= MOST_SPLIT;
  AxisKind kind = AXIS_INSTANT;

  column_axis_kind (survey->time, &kind);
  for (guint i = 0; i < changed->len; i++) {
    append_branch (sql, survey, g_array_index (changed, guint, i), extent);
    if (splits)
      dialect->bucket (g_string_append (sql, " group by "), column, kind, DAY);
  }
  g_string_append (sql, " order by 1, 2");
  return engine_query (survey->engine, sql->str, splits ? add_day : bound_range, survey, error);
}

static gboolean
make_pieces (Survey *survey, GError **error)
{
  Inventory *result = survey->result;
  g_autoptr (GHashTable) known = pieces_by_stamp (result->before);
  g_autoptr (GArray) changed = g_array_new (FALSE, FALSE, sizeof (guint));

  for (guint i = 0; result->before != NULL && i < survey->ranges->len; i++) {
    PageRange *range = &g_array_index (survey->ranges, PageRange, i);
    for (gint64 stamp = range->stamp; g_hash_table_contains (known, &stamp); stamp++, range->days++)
      g_array_append_vals (result->pieces, g_hash_table_lookup (known, &stamp), 1);
    g_array_append_vals (changed, &i, range->stamp != 0 && range->days == 0);
  }
  if (survey->time != NULL && changed->len > 0 && !bound_changed (survey, changed, error))
    return FALSE;
  for (guint i = 0; i < survey->ranges->len; i++) {
    const PageRange *range = &g_array_index (survey->ranges, PageRange, i);
    g_array_append_vals (result->pieces, &range->whole, range->stamp != 0 && range->days == 0);
  }
  return TRUE;
}

gboolean
postgres_survey (Engine *engine, const TableScan *scan, Inventory *result, GError **error)
{
  g_autoptr (GArray) tables = g_array_new (FALSE, FALSE, sizeof (Table));
  g_autoptr (GArray) ranges = g_array_new (FALSE, FALSE, sizeof (PageRange));
  g_autofree char *list = sql_format (LIST_TABLES, scan->relation);
  Survey survey = { engine, scan->time, result, tables, ranges };

  g_array_set_clear_func (tables, clear_table);
  result->is_known = TRUE;
  /* The lock that this takes keeps the table as it is listed until the transaction ends. */
  if (!engine_run (engine, error, "select from %s limit 0", scan->relation)
      || !engine_query (engine, list, add_table, &survey, error))
    return FALSE;
  result->is_known &= tables->len > 0 && tables->len <= MOST_TABLES;
  if (!result->is_known)
    return TRUE;
  divide (&survey);
  return stamp_ranges (&survey, error) && make_pieces (&survey, error);
}

typedef struct {
  GArray *own;
  gint64 count;
} Tally;

/* Every transaction below a snapshot's `xmax` has ended, but for those that it lists as running. */
static void
tally_snapshot (const Cell *row, gpointer data)
{
  static GMutex lock;
  Tally *tally = data;
  GArray *own = tally->own;
  g_auto (GStrv) running = g_strsplit (row[1].text, ",", -1);
  guint at;

  G_MUTEX_AUTO_LOCK (&lock, locker);
  tally->count = row[0].number - g_strv_length (running);
  for (guint i = 0; i < own->len; i++)
    tally->count -= g_array_index (own, gint64, i) < row[0].number;
  for (char **each = running; *each != NULL; each++) {
    gint64 number = g_ascii_strtoll (*each, NULL, 10);
    tally->count += g_array_binary_search (own, &number, instant_compare, &at);
  }
  if (row[2].is_null || g_array_binary_search (own, &row[2].number, instant_compare, &at))
    return;
  g_array_append_vals (own, &row[2].number, 1);
  g_array_sort (own, instant_compare);
}

gboolean
postgres_count_foreign (Engine *engine, gint64 *count, GError **error)
{
  Tally tally = { ((Postgres *) engine)->own_transactions, 0 };
  gboolean ok = engine_query (engine,
                              "select split_part(s, ':', 2)::bigint, split_part(s, ':', 3),"
                              " pg_current_xact_id_if_assigned()::text::bigint"
                              " from cast(pg_current_snapshot() as text) as s",
                              tally_snapshot, &tally, error);

  *count = tally.count;
  return ok;
}
