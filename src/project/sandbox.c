#include "project/sandbox.h"

#include "base/text.h"
#include "project/environment.h"

#include <glib/gstdio.h>

typedef struct {
  Project *project;
  TestFile *test;
  gboolean *takes; /* by Query.index */
} Sandbox;

/* Each keeps its file's name, which SQL may use as a catalog. */
static void
move_databases (Project *project, const char *folder)
{
  for (guint i = 0; i < project->connections->len; i++) {
    Connection *connection = ITEM (project->connections, i);
    if (connection->kind != CONNECTION_DUCKDB)
      continue;
    g_autofree char *own = g_strdup_printf ("%s/%u", folder, i);
    g_autofree char *name = g_path_get_basename (connection->address);
    (void) g_mkdir (own, 0700);
    g_free (connection->address);
    connection->address = g_build_filename (own, name, NULL);
  }
}

static gboolean
check_testable (const Sandbox *sandbox, const Query *query, GError **error)
{
  gboolean is_opaque = query->body->reads_opaque || (query->base && query->base->reads_opaque);

  for (guint i = 0; query->checks.sql != NULL && i < query->checks.sql->len; i++)
    is_opaque |= ((const Body *) ITEM (query->checks.sql, i))->reads_opaque;
  const char *obstacle = query->strategy == STRATEGY_SCRIPT ? "a `script` could change real data"
                         : query->download != NULL          ? "it downloads real data"
                         : query->from->kind == CONNECTION_ADBC ? "its source cannot take test rows"
                         : is_opaque
                             ? "it reads a file or a table function, which may hold real data"
                             : NULL;

  return obstacle == NULL
         || fail_at (error, sandbox->test->query_where, "`%s` cannot run in a test: %s" FIX "%s",
                     query->group, obstacle,
                     is_opaque
                         ? "declare the file in `sources`, and read it by that name"
                         : "test the queries that read its table, and `insert` rows for that");
}

static Fixture *
find_fixture (const TestFile *test, const Query *query, const Input *input)
{
  for (guint i = 0; i < test->fixtures->len; i++) {
    Fixture *fixture = ITEM (test->fixtures, i);
    if (g_str_equal (connection_shorten_name (query->from, fixture->given.name), input->name)
        && (fixture->connection == NULL || fixture->connection == query->from))
      return fixture;
  }
  return NULL;
}

/* A table that a query would have built is watched, so it becomes a declared source. */
static void
declare (Sandbox *sandbox, Fixture *fixture, Input *input)
{
  Source *source = (Source *) (fixture->source != NULL ? fixture->source : input->source);

  if (source == NULL && input->producer != NULL) {
    source = g_new0 (Source, 1);
    *source = (Source){ .name = g_strdup (input->name), .where = fixture->given.where };
    g_ptr_array_add (sandbox->project->sources, source);
  }
  if (source != NULL && source->time == NULL)
    source->time = g_strdup (input->time);
  if (source != NULL)
    g_clear_pointer (&source->file, g_free);
  fixture->source = input->source = source;
  input->producer = NULL;
}

/* Fixtures lie in the ledger's schema, and so go with it. */
static void
give (Sandbox *sandbox, Fixture *fixture, const Query *query, Input *input)
{
  g_autofree char *schema = connection_ledger_schema (query->from);
  guint index = 0;

  g_ptr_array_find (sandbox->test->fixtures, fixture, &index);
  g_autofree char *table = g_strdup_printf ("given_%u_%.40s", index, input->name);
  input_redirect (input, query->from, schema, g_strcanon (table, G_CSET_a_2_z G_CSET_DIGITS, '_'));
  declare (sandbox, fixture, input);
  fixture->connection = query->from;
  fixture->relation = input->relation;
  fixture->time = input->time != NULL ? input->time : fixture->time;
}

static void
take (Sandbox *sandbox, const Query *query)
{
  for (guint i = 0; i < query->units->len; i++)
    sandbox->takes[((const Query *) ITEM (query->units, i))->index] = TRUE;
}

/* Afterwards the query waits only for those that the test runs. */
static gboolean
rewire (Sandbox *sandbox, Query *query, GError **error)
{
  g_autoptr (GPtrArray) inputs = query_inputs (query);

  g_clear_pointer (&query->to, g_free);
  g_ptr_array_set_size (query->upstream, 0);
  for (guint i = 0; i < inputs->len; i++) {
    Input *input = ITEM (inputs, i);
    Fixture *fixture = find_fixture (sandbox->test, query, input);

    if (fixture != NULL) {
      give (sandbox, fixture, query, input);
    } else if (input->producer == NULL) {
      return fail_at (error, (Location){ sandbox->test->file, 0 },
                      "%s:%d reads `%s`, and the test has no rows for it" FIX
                      "add `insert: { %s: [...] }` to a step; a test never reads real tables",
                      input->where.file, input->where.line, input->name, input->name);
    } else if (!g_ptr_array_find (query->upstream, input->producer, NULL)) {
      g_ptr_array_extend (query->upstream, input->producer->units, NULL, NULL);
      take (sandbox, input->producer);
    }
  }
  return TRUE;
}

static gboolean
move_start (const TestFile *test, Query *query, GError **error)
{
  Instant start;

  if (test->start == NULL || query->strategy == STRATEGY_SYNC)
    return TRUE;
  if (!instant_parse (test->start->text, query->calendar.zone, &start, error))
    return error_locate (error, test->start->where);
  query->start = calendar_floor (&query->calendar, start);
  return TRUE;
}

static gboolean
check_all_read (const TestFile *test, const Query *query, GError **error)
{
  for (guint i = 0; i < test->fixtures->len; i++) {
    const Fixture *fixture = ITEM (test->fixtures, i);
    if (fixture->connection == NULL)
      return fail_at (error, fixture->given.where,
                      "`%s` does not read these rows of `%s`" FIX
                      "remove them, or correct the name",
                      query->group, fixture->given.name);
  }
  return TRUE;
}

GPtrArray *
sandbox_enter (Project *project, TestFile *test, const Query *query, const char *folder,
               GError **error)
{
  g_autofree gboolean *takes = g_new0 (gboolean, project->queries->len);
  g_autofree char *name = g_strdup_printf ("test_%08x%04x", g_random_int (), g_random_int () >> 16);
  g_autoptr (GPtrArray) taken = g_ptr_array_new ();
  Sandbox sandbox = { project, test, takes };

  move_databases (project, folder);
  if (!environment_enter (project, name, error))
    return NULL;
  take (&sandbox, query);
  for (guint i = project->queries->len; i-- > 0;) {
    Query *next = ITEM (project->queries, i);
    if (takes[i]
        && (!check_testable (&sandbox, next, error) || !rewire (&sandbox, next, error)
            || !move_start (test, next, error)))
      return NULL;
  }
  for (guint i = 0; i < project->queries->len; i++)
    if (takes[i])
      g_ptr_array_add (taken, ITEM (project->queries, i));
  return check_all_read (test, query, error) && environment_take (project, takes, error)
             ? g_steal_pointer (&taken)
             : NULL;
}
