#include "ledger/alerts.h"

#include "sql/quote.h"

static void
add_incident (const Cell *row, gpointer data)
{
  g_hash_table_insert (data, g_strdup (row[0].text), GINT_TO_POINTER (row[1].number));
}

GHashTable *
ledger_load_incidents (Engine *engine, GError **error)
{
  g_autoptr (GHashTable) incidents = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, NULL);

  return engine_query (engine, "select query, kinds from _tidemark.incidents", add_incident,
                       incidents, error)
             ? g_steal_pointer (&incidents)
             : NULL;
}

static void
add_failure (const Cell *row, gpointer data)
{
  g_hash_table_insert (data, g_strdup (row[0].text), g_strdup (row[1].text));
}

GHashTable *
ledger_load_failures (Engine *engine, GError **error)
{
  g_autoptr (GHashTable) failures = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, g_free);

  return engine_query (engine, "select query, error from _tidemark.failures", add_failure, failures,
                       error)
             ? g_steal_pointer (&failures)
             : NULL;
}

gboolean
ledger_set_incident (Engine *engine, const char *query, int kinds, GError **error)
{
  return engine_run (engine, error, "delete from _tidemark.incidents where query = %L", query)
         && (kinds == 0
             || engine_run (engine, error, "insert into _tidemark.incidents values (%L, %d)", query,
                            kinds));
}

gboolean
ledger_queue_letter (Engine *engine, const Letter *letter, GError **error)
{
  return engine_run (engine, error, "insert into _tidemark.outbox values (%T, %L, %L, %L)",
                     letter->queued_at, letter->channel, letter->subject, letter->body);
}

static void
add_letter (const Cell *row, gpointer data)
{
  Letter letter = { row[0].number, g_strdup (row[1].text), g_strdup (row[2].text),
                    g_strdup (row[3].text) };
  g_array_append_val (data, letter);
}

static void
clear_letter (gpointer data)
{
  Letter *letter = data;
  g_free (letter->channel);
  g_free (letter->subject);
  g_free (letter->body);
}

GArray *
ledger_load_letters (Engine *engine, GError **error)
{
  g_autoptr (GArray) letters = g_array_new (FALSE, FALSE, sizeof (Letter));
  g_autofree char *select =
      ledger_select (engine->dialect, "outbox", "@queued_at channel subject body");
  g_autofree char *sql = sql_format ("%s order by queued_at", select);

  g_array_set_clear_func (letters, clear_letter);
  return engine_query (engine, sql, add_letter, letters, error) ? g_steal_pointer (&letters) : NULL;
}

gboolean
ledger_drop_letter (Engine *engine, const Letter *letter, GError **error)
{
  return engine_run (engine, error,
                     "delete from _tidemark.outbox where queued_at = %T and channel = %L",
                     letter->queued_at, letter->channel);
}
