#include "ledger/sync.h"

#include "ledger/journal.h"
#include "sql/quote.h"

GArray *
windows_new (void)
{
  return g_array_new (FALSE, FALSE, sizeof (Window));
}

const Window *
windows_find (const GArray *windows, Position start)
{
  guint at = records_lower_bound (windows, start);
  return at < windows->len && WINDOW (windows, at)->start == start ? WINDOW (windows, at) : NULL;
}

Window *
windows_get (GArray *windows, Position start)
{
  guint at = records_lower_bound (windows, start);
  Window empty = { .start = start };

  if (at == windows->len || WINDOW (windows, at)->start != start)
    g_array_insert_val (windows, at, empty);
  return WINDOW (windows, at);
}

void
sync_record_clear (SyncRecord *record)
{
  g_clear_pointer (&record->windows, g_array_unref);
  g_clear_pointer (&record->watermark_text, g_free);
  g_clear_pointer (&record->history_text, g_free);
}

static void
load_state (const Cell *row, gpointer data)
{
  SyncRecord *record = data;

  record->state = (SyncState){ TRUE,          row[0].number, row[1].number,
                               row[2].number, row[3].number, row[4].number };
  g_set_str (&record->watermark_text, row[5].text);
  g_set_str (&record->history_text, row[6].text);
}

static void
load_window (const Cell *row, gpointer data)
{
  Window window = { row[0].number, row[1].number, row[2].number,
                    row[3].number, row[4].number, row[5].number };
  g_array_append_val (data, window);
}

gboolean
ledger_load_sync (Engine *engine, const char *query, SyncRecord *record, GError **error)
{
  g_autofree char *state =
      sql_format ("select width, next_position, history_end, earliest, horizon, watermark, history"
                  " from _tidemark.syncs where query = %L",
                  query);
  g_autofree char *windows =
      sql_format ("select window_start, marks, sql_hash, method, row_count, hash"
                  " from _tidemark.windows where query = %L order by window_start",
                  query);

  record->windows = windows_new ();
  if (engine != NULL && engine->dialect->defers)
    return journal_load_sync (engine, query, record, error);
  return engine == NULL
         || (engine_query (engine, state, load_state, record, error)
             && engine_query (engine, windows, load_window, record->windows, error));
}

gboolean
ledger_write_sync (Engine *engine, const char *query, const SyncRecord *record, GArray *changed,
                   gboolean forget_others, GError **error)
{
  static const NumberColumn start[] = { { "s", offsetof (Window, start) }, { 0 } };
  static const NumberColumn columns[] = {
    { "n1", offsetof (Window, start) },
    { "n2", offsetof (Window, marks) },
    { "n3", offsetof (Window, sql_hash) },
    { "n4", offsetof (Window, method) },
    { "n5", offsetof (Window, rows) },
    { "n6", offsetof (Window, hash) },
    { 0 },
  };
  const SyncState *state = &record->state;
  g_autoptr (GString) replaced = g_string_new (forget_others ? "true" : "window_start in (");
  g_autofree char *prefix = sql_string (query);

  if (engine->dialect->defers)
    return journal_write_sync (engine, record, changed, forget_others, error);
  if (!forget_others) {
    dialect_append_numbers (engine->dialect, replaced, start, changed->data, sizeof (Window),
                            changed->len);
    g_string_append_c (replaced, ')');
  }
  return engine_run (engine, error, "delete from _tidemark.syncs where query = %L", query)
         && engine_run (engine, error,
                        "insert into _tidemark.syncs values (%L, %D, %D, %D, %D, %D, %L, %L)",
                        query, state->width, state->next, state->history_end, state->earliest,
                        state->horizon, record->watermark_text, record->history_text)
         && engine_run (engine, error, "delete from _tidemark.windows where query = %L and %s",
                        query, replaced->str)
         && ledger_insert (engine, "windows", prefix, columns, changed, error);
}
