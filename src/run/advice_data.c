/* Advice that takes a look at the tables. An engine that bills is asked only for metadata and
 * estimates. */
#include "base/text.h"
#include "run/advice.h"
#include "run/feed.h"
#include "sql/quote.h"

enum {
  LARGE_ROWS = 1000000,
  INDEXED_ROWS = 1000, /* below this, a planner ignores an index, and is right to */
  HEAVY_TIE = 1000,    /* rows with one value, if they are also a hundredth of all */
};

#define LARGE_BYTES (G_GINT64_CONSTANT (1) << 30)

typedef struct {
  Review *review;
  const Query *query;
  Engine *engine;
} Inspection;

static gboolean
has_rows (Engine *engine, const char *relation, int least, gboolean *has, GError **error)
{
  gint64 found = 0;
  gboolean ok = engine_number (engine, &found, error, "select 1 from %s offset %d limit 1",
                               relation, least - 1);
  *has = found != 0;
  return ok;
}

static gboolean
is_large (Engine *engine, const SourceTable *table, gboolean *large, GError **error)
{
  if (!engine->dialect->bills)
    return has_rows (engine, table->relation, LARGE_ROWS, large, error);

  g_autofree char *sql = sql_format ("select * from %s", table->relation);
  gint64 bytes = 0;
  gboolean ok = engine_estimate (engine, &(Workload){ .sql = sql }, &bytes, error);
  *large = bytes >= LARGE_BYTES;
  return ok;
}

static gboolean
advise_on_size (const Inspection *look, const Input *input, const SourceTable *table,
                GError **error)
{
  gboolean large;

  if (!is_large (look->engine, table, &large, error))
    return FALSE;
  if (large)
    advise (look->review, look->query, "unbounded", input->where,
            "`%s` is large (%s or more), and every period reads all of it" FIX
            "give it a `time` column under `sources`, and read `%s@`%s",
            input->name, look->engine->dialect->bills ? "1 GiB" : "a million rows", input->spelling,
            look->query->strategy == STRATEGY_REPLACE ? " with `strategy: window`" : "");
  return TRUE;
}

/* `role` is "time column" or "cursor", and `name` the table's. */
static gboolean
advise_on_pruning (const Inspection *look, const char *relation, const Column *column,
                   const char *role, const char *name, Location where, GError **error)
{
  Engine *engine = look->engine;
  gboolean partitions = engine->ops->partition_column != NULL || engine->dialect->bills;
  gboolean indexes = engine->dialect->create_index != NULL;
  gboolean matters = TRUE, prunes = TRUE;
  g_autofree char *partitioned_by = NULL;

  if ((!partitions
       && !has_rows (engine, relation, indexes ? INDEXED_ROWS : LARGE_ROWS, &matters, error))
      || (matters && !engine->ops->prunes (engine, relation, column, &prunes, error))
      || (!prunes && engine->ops->partition_column != NULL
          && !engine->ops->partition_column (engine, relation, &partitioned_by, error)))
    return FALSE;
  if (prunes)
    return TRUE;

  g_autofree char *fix =
      partitioned_by != NULL
          ? g_strdup_printf ("go by `%s`, which partitions the table", partitioned_by)
          : g_strdup_printf (partitions ? "partition the table by `%s`"
                             : indexes  ? "create an index on `%s`"
                                        : "store its rows in the order of `%s`",
                             column->name);
  advise (look->review, look->query, "unindexed", where,
          "`%s` is not %s by its %s `%s`, so reading a range of it scans everything" FIX "%s", name,
          partitions ? "partitioned"
          : indexes  ? "indexed"
                     : "ordered",
          role, column->name, fix);
  return TRUE;
}

static gboolean
advise_on_input (const Inspection *look, Job *job, const Input *input, GError **error)
{
  const Source *source = input->source;
  gboolean is_text_file =
      source != NULL && source->file != NULL && source->format != FORMAT_PARQUET;
  SourceTable *table = g_hash_table_lookup (job->tables, input);

  if (input->kind == READ_PERIOD && input->producer == NULL && !is_text_file && table != NULL) {
    /* That answer is kept, so a source that many queries read is sampled once. */
    gboolean prunes = FALSE;
    return source_table_prunes (table, job->engine, input, &prunes, error)
           && (prunes
               || advise_on_pruning (look, table->relation, table->time, "time column", input->name,
                                     input->where, error));
  }
  if (!input_is_unbounded (job->query, input) || input_grows (job->query, input)
      || (input->producer != NULL && table == NULL))
    return TRUE;
  table = source_table_get (job->store, job->engine, input, error);
  return table != NULL && advise_on_size (look, input, table, error);
}

static void
read_ties (const Cell *row, gpointer data)
{
  gint64 *counts = data;
  counts[0] = row[0].number;
  counts[1] = row[1].number;
}

static gboolean
advise_on_ties (const Inspection *look, const Feed *feed, const Column *cursor, GError **error)
{
  Location where = query_location (look->query, "cursor");
  const char *fix = "use a finer column, such as a timestamp or a serial id";
  gint64 counts[2] = { 0 }; /* of the largest tie, and of all rows */

  if (look->engine->dialect->bills) {
    if (cursor->family == TYPE_DATE)
      advise (look->review, look->query, "cursor-ties", where,
              "the cursor `%s` is a date, so all of a day's rows tie" FIX "%s", cursor->name, fix);
    return TRUE;
  }

  g_autofree char *sql = sql_format (
      "select coalesce(max(n), 0), cast(coalesce(sum(n), 0) as bigint) from (select count(*) as n"
      " from (select %N as c from %s where %N is not null limit %d) as s group by c) as t",
      cursor->name, feed->select, cursor->name, LARGE_ROWS);
  if (!engine_query (look->engine, sql, read_ties, counts, error))
    return FALSE;

  g_autofree char *tied = text_count (counts[0], "row");
  if (counts[0] >= HEAVY_TIE && counts[0] * 100 >= counts[1])
    advise (look->review, look->query, "cursor-ties", where,
            "%s share one value of the cursor `%s`, and a tie is always read again as a whole" FIX
            "%s",
            tied, cursor->name, fix);
  return TRUE;
}

/* NULL if it cannot be read. */
static const SourceTable *
find_table (Store *store, Engine *engine, const Input *input)
{
  g_autoptr (GError) ignored = NULL;
  return source_table_get (store, engine, input, &ignored);
}

static gboolean
advise_on_sync (Review *review, Job *job, GError **error)
{
  const Query *query = job->query;
  const GPtrArray *inputs = query->body->inputs;

  if (query->from->kind == CONNECTION_ADBC)
    return fail (error, ERROR_ENGINE, "an ADBC source, as of `%s`, tells nothing of its indexes",
                 query->group);

  /* With a width given, finding the cursor reads no rows. */
  g_autoptr (Feed) feed = feed_open (job, error);
  if (feed == NULL || !feed_find_cursor (feed, 1, error))
    return FALSE;

  const Input *only = inputs->len == 1 ? ITEM (inputs, 0) : NULL;
  Inspection look = { review, query, feed->engine };
  const char *relation = feed->select;
  if (feed->engine->ops->partition_column != NULL) {
    /* Metadata is a table's, not a SELECT's. */
    Store *store = feed->reader != NULL ? feed->reader->store : job->store;
    const SourceTable *table = only != NULL ? find_table (store, feed->engine, only) : NULL;
    relation = table != NULL && columns_find (table->columns, query->period_column) != NULL
                   ? table->relation
                   : NULL;
  }
  return (relation == NULL
          || advise_on_pruning (&look, relation, feed->cursor_column, "cursor",
                                only != NULL ? only->name : query->group,
                                query_location (query, "cursor"), error))
         && advise_on_ties (&look, feed, feed->cursor_column, error);
}

gboolean
advise_from_data (Review *review, Session *session, const Query *query, GError **error)
{
  g_autoptr (Job) job = job_open (session, query, error);

  if (job == NULL)
    return FALSE;
  if (query->strategy == STRATEGY_SYNC)
    return job_missing_upstream (job, TRUE) != NULL || advise_on_sync (review, job, error);
  if (!job_bind (job, error))
    return FALSE;

  Inspection look = { review, query, job->engine };
  for (guint i = 0; i < query->body->inputs->len; i++)
    if (!advise_on_input (&look, job, ITEM (query->body->inputs, i), error))
      return FALSE;
  return job_compile (job, plan_newest_period (query, &job->traits, job->request->now), error);
}
