#include "ledger/names.h"

#include "base/text.h"
#include "sql/quote.h"

#include <string.h>

/* The tables that hold a query's state, with the one that says it exists last. */
static const char *const *
state_tables (const Engine *engine)
{
  static const char *const tables[] = { "arrivals", "periods", "reads", "syncs",
                                        "windows",  "queries", NULL };
  static const char *const journal[] = { "arrivals", "journal", NULL };

  return engine->dialect->defers ? journal : tables;
}

static void
add_name (const Cell *row, gpointer names)
{
  g_ptr_array_add (names, g_strdup (row->text));
}

GPtrArray *
ledger_list_queries (Engine *engine, GError **error)
{
  g_autoptr (GPtrArray) names = g_ptr_array_new_with_free_func (g_free);
  g_autofree char *sql = sql_format ("select distinct query from _tidemark.%s",
                                     engine->dialect->defers ? "journal" : "queries");

  if (!engine_query (engine, sql, add_name, names, error))
    return NULL;
  g_ptr_array_sort_values (names, (GCompareFunc) strcmp);
  return g_steal_pointer (&names);
}

char *
name_group (const char *name)
{
  return g_strndup (name, g_str_has_suffix (name, "]") ? strcspn (name, "[") : strlen (name));
}

static char *
of_group (const char *group)
{
  return sql_format ("(query = %L or starts_with(query, %L || '['))", group, group);
}

static gboolean
move_rows (Engine *engine, const char *table, const char *old, const char *new, GError **error)
{
  g_autofree char *rows = of_group (old);
  return engine_run (engine, error,
                     "update _tidemark.%s set query = %L || substr(query, %d) where %s", table, new,
                     (int) g_utf8_strlen (old, -1) + 1, rows);
}

gboolean
ledger_rename (Engine *engine, const char *old, const char *new, GError **error)
{
  g_autofree char *of_old = of_group (old);
  g_autofree char *of_new = of_group (new);

  /* The new name may have failed already, for want of this. Its incident ends with its next run. */
  if (!engine_run (engine, error, "delete from _tidemark.failures where %s or %s", of_old, of_new)
      || !engine_run (engine, error, "delete from _tidemark.incidents where %s", of_old)
      || !engine_run (engine, error,
                      "update _tidemark.sources set source = %L where source = %L and not exists "
                      "(select 1 from _tidemark.sources where source = %L)",
                      new, old, new)
      || !engine_run (engine, error, "update _tidemark.arrivals set source = %L where source = %L",
                      new, old)
      || !move_rows (engine, "runs", old, new, error))
    return FALSE;
  for (const char *const *table = state_tables (engine); *table != NULL; table++)
    if (!move_rows (engine, *table, old, new, error))
      return FALSE;
  return TRUE;
}

gboolean
ledger_forget (Engine *engine, const char *name, GError **error)
{
  const char *delete = "delete from _tidemark.%s where query = %L";

  if (!engine_run (engine, error, delete, "failures", name)
      || !engine_run (engine, error, delete, "incidents", name))
    return FALSE;
  for (const char *const *table = state_tables (engine); *table != NULL; table++)
    if (!engine_run (engine, error, delete, *table, name))
      return FALSE;
  return TRUE;
}
