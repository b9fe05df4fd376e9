#include "ledger/log.h"

#include "base/amount.h"
#include "base/secret.h"
#include "base/text.h"
#include "sql/quote.h"

#define RUN_COLUMNS                                                                           \
  "query command status @started_at @clock micros @period_from @period_to periods row_count " \
  "try reason watermark error bytes microdollars"

static char *
storable (const char *message)
{
  g_autofree char *redacted = message != NULL ? secret_redact (message) : NULL;
  return redacted != NULL ? g_utf8_make_valid (redacted, -1) : NULL;
}

gboolean
log_set_failure (Engine *engine, QueryRecord *record, const char *message, Instant now,
                 GError **error)
{
  record->failing_since = record->failure != NULL ? record->failing_since : now;
  g_free (record->failure);
  record->failure = storable (message);
  if (message == NULL)
    return engine_run (engine, error, "delete from _tidemark.failures where query = %L",
                       record->name);
  return engine_run (engine, error, "update _tidemark.failures set error = %L where query = %L",
                     record->failure, record->name)
         && (engine->rows_changed > 0
             || engine_run (engine, error, "insert into _tidemark.failures values (%L, %T, %L)",
                            record->name, now, record->failure));
}

/* Where the entry is part of the commit's own job, only the engine can say what that has billed. */
static char *
format_cost (const Engine *engine, const RunEntry *entry)
{
  double microdollars = entry->price_per_tib * 1e6;

  if (!entry->has_bytes)
    return g_strdup ("null, null");
  if (!entry->is_billed)
    return sql_format ("%D, null", entry->bytes);
  if (!engine->dialect->bills || !text_same (entry->status, "ok"))
    return sql_format ("%D, %D", entry->bytes,
                       (gint64) ((double) entry->bytes / (double) TIB * microdollars + 0.5));
  return sql_format ("%D + _tidemark_bytes, cast((%D + _tidemark_bytes) / %D * %D as bigint)",
                     entry->bytes, entry->bytes, TIB, (gint64) (microdollars + 0.5));
}

static void
append_entry (GString *out, const Engine *engine, const RunEntry *entry)
{
  g_autofree char *message = storable (entry->error);
  g_autofree char *cost = format_cost (engine, entry);
  g_autofree char *range = entry->range.start < entry->range.end
                               ? sql_format ("%T, %T", entry->range.start, entry->range.end)
                               : g_strdup ("null, null");

  sql_append (out, "(%L, %L, %L, %T, %T, %D, %s, %D, %D, %D, %L, %L, %L, %s)", entry->query,
              entry->command, entry->status, entry->started_at, entry->clock, entry->micros, range,
              entry->periods, entry->rows, entry->try, entry->reason, entry->watermark, message,
              cost);
}

gboolean
log_write_all (Engine *engine, const RunEntry *entries, guint count, GError **error)
{
  g_autoptr (GString) rows = g_string_new (NULL);

  for (guint i = 0; i < count; i++)
    append_entry (text_next (rows, ", "), engine, &entries[i]);
  return engine_run (engine, error, "insert into _tidemark.runs values %s", rows->str);
}

gboolean
log_write (Engine *engine, const RunEntry *entry, GError **error)
{
  return log_write_all (engine, entry, 1, error);
}

typedef struct {
  RunFunc on_entry;
  gpointer data;
} Reader;

static void
read_entry (const Cell *row, gpointer data)
{
  const Reader *reader = data;
  RunEntry entry = {
    .query = row[0].text,
    .command = row[1].text,
    .status = row[2].text,
    .started_at = row[3].number,
    .clock = row[4].number,
    .micros = row[5].number,
    .range = { row[6].number, row[7].number },
    .periods = row[8].number,
    .rows = row[9].number,
    .try = row[10].number,
    .reason = row[11].text,
    .watermark = row[12].text,
    .error = row[13].text,
    .has_bytes = !row[14].is_null,
    .bytes = row[14].number,
    .is_billed = !row[15].is_null,
    .dollars = (double) row[15].number / 1e6,
  };
  reader->on_entry (&entry, reader->data);
}

static gboolean
read_runs (Engine *engine, const char *tail, Reader reader, GError **error)
{
  g_autofree char *select = ledger_select (engine->dialect, "runs", RUN_COLUMNS);
  g_autofree char *sql = sql_format ("%s %s", select, tail);
  return engine_query (engine, sql, read_entry, &reader, error);
}

gboolean
log_read (Engine *engine, const char *query, int limit, RunFunc on_entry, gpointer data,
          GError **error)
{
  g_autofree char *filter =
      query != NULL ? sql_format ("where query = %L or starts_with(query, %L || '[')", query, query)
                    : g_strdup ("");
  g_autofree char *tail = sql_format ("%s order by started_at desc limit %d", filter, limit);
  return read_runs (engine, tail, (Reader){ on_entry, data }, error);
}

gboolean
log_read_latest (Engine *engine, RunFunc on_entry, gpointer data, GError **error)
{
  return read_runs (engine,
                    "join (select query as q, max(started_at) as t from _tidemark.runs"
                    " group by query) as latest on query = q and started_at = t",
                    (Reader){ on_entry, data }, error);
}

static void
read_arrival (const Cell *row, gpointer data)
{
  Arrival arrival = { NULL, { row[0].number, row[1].number }, row[2].number, row[3].number };
  g_array_append_val (data, arrival);
}

gboolean
log_read_arrivals (Engine *engine, const char *query, const char *source, GArray *arrivals,
                   GError **error)
{
  g_autofree char *select =
      ledger_select (engine->dialect, "arrivals", "@period_start @period_end @seen_at row_change");
  g_autofree char *sql = sql_format ("%s where query = %L and source = %L", select, query, source);
  return engine_query (engine, sql, read_arrival, arrivals, error);
}
