#include "run/query_test.h"

#include "base/folder.h"
#include "base/text.h"
#include "project/sandbox.h"
#include "run/orphan.h"

#include <string.h>

typedef struct {
  TestFile *test;
  TestResult *result;
  Project *project;
  const Query *query;
  GPtrArray *queries;  /* that each step runs */
  GHashTable *columns; /* Fixture to Columns */
  GPtrArray *reached;  /* Connection: the servers that may need cleaning */
  Settings settings;
} Trial;

static Session *
open_bare_session (const Trial *trial)
{
  return session_over (trial->project, g_ptr_array_new (), trial->settings);
}

static Store *
reach (Trial *trial, Session *session, const Connection *connection, GError **error)
{
  Store *store = session_store (session, connection, error);

  if (store != NULL && connection->kind != CONNECTION_DUCKDB
      && !g_ptr_array_find (trial->reached, connection, NULL))
    g_ptr_array_add (trial->reached, (Connection *) connection);
  return store;
}

static gboolean
create_fixtures (Trial *trial, Session *session, GError **error)
{
  for (guint i = 0; i < trial->queries->len; i++)
    if (reach (trial, session, ((const Query *) ITEM (trial->queries, i))->connection, error)
        == NULL)
      return FALSE;
  for (guint i = 0; i < trial->test->fixtures->len; i++) {
    Fixture *fixture = ITEM (trial->test->fixtures, i);
    Columns *columns = fixture_columns (trial->test, fixture, error);
    if (columns == NULL)
      return FALSE;
    g_hash_table_insert (trial->columns, fixture, columns);
    Store *store = reach (trial, session, fixture->connection, error);
    if (store == NULL
        || !fixture_create (store_engine (store), fixture, columns, &trial->query->calendar, error))
      return FALSE;
  }
  return TRUE;
}

static gboolean
make_edits (Trial *trial, const TestStep *step, GError **error)
{
  g_autoptr (Session) session = open_bare_session (trial);

  if (step == TEST_STEP (trial->test, 0) && !create_fixtures (trial, session, error))
    return FALSE;
  for (guint i = 0; i < step->edits->len; i++) {
    const Edit *edit = EDIT (step, i);
    Store *store = session_store (session, edit->fixture->connection, error);
    if (store == NULL)
      return FALSE;
    if (!fixture_edit (store_engine (store), edit,
                       g_hash_table_lookup (trial->columns, edit->fixture),
                       trial->query->calendar.zone, error)) {
      (*error)->code = (*error)->code == ERROR_SQL ? ERROR_PROJECT : (*error)->code;
      return FALSE;
    }
  }
  return TRUE;
}

static gboolean
check_outcomes (Trial *trial, const Session *session, const TestStep *step, GError **error)
{
  gboolean has_failed = FALSE;

  g_ptr_array_set_size (trial->result->notes, 0);
  for (guint q = 0; q < trial->queries->len; q++) {
    const Outcome *outcome = session->outcomes[((const Query *) ITEM (trial->queries, q))->index];
    for (guint i = 0; i < outcome->notes->len; i++)
      g_ptr_array_add (trial->result->notes,
                       g_strconcat (outcome->query->name, ": ", ITEM (outcome->notes, i), NULL));
    if (outcome->error == NULL || !engine_check_interrupt (NULL))
      continue;
    if (step->fails == NULL || strstr (outcome->error->message, step->fails) == NULL)
      return fail (error, ERROR_DATA, "`%s` failed%s: %s", outcome->query->name,
                   step->fails != NULL ? " otherwise than expected" : "", outcome->error->message);
    has_failed = TRUE;
  }
  return engine_check_interrupt (error)
         && (step->fails == NULL || has_failed
             || fail (error, ERROR_DATA, "the run should have failed with `%s`, and did not",
                      step->fails));
}

static gboolean
check_table (Trial *trial, Session *session, const TestStep *step, GError **error)
{
  const Query *query = trial->query;
  Difference *difference = &trial->result->difference;
  g_autoptr (Job) job = job_open (session, query, error);

  if (job == NULL || !engine_set_zone (job->engine, query->calendar.zone, error))
    return FALSE;
  g_autofree char *table = job_relation (job) != RELATION_NONE ? job_table_name (job) : NULL;
  if (!expect_rows (job->engine, table, &step->expected, query->calendar.zone, difference, error))
    return FALSE;
  if (difference->missing->len == 0 && difference->unexpected->len == 0) {
    difference_clear (difference);
    return TRUE;
  }
  if (table == NULL)
    return fail (error, ERROR_DATA,
                 "`%s` has built nothing by %s" FIX
                 "a period is due once it has closed: move `now` on",
                 query->group, step->now->text);
  return fail (error, ERROR_DATA, "at %s, `%s` differs from what was expected", step->now->text,
               query->group);
}

static gboolean
read_clocks (const Trial *trial, Instant *clocks, GError **error)
{
  for (guint i = 0; i < trial->test->steps->len; i++) {
    const Node *now = TEST_STEP (trial->test, i)->now;
    if (!instant_parse (now->text, trial->query->calendar.zone, &clocks[i], error))
      return error_locate (error, now->where);
    if (i > 0 && clocks[i] < clocks[i - 1])
      return fail_at (error, now->where,
                      "the clock goes back" FIX "put the steps in the order of their `now`");
  }
  return TRUE;
}

static gboolean
take_steps (Trial *trial, GError **error)
{
  g_autofree Instant *clocks = g_new0 (Instant, trial->test->steps->len);

  if (!read_clocks (trial, clocks, error) || !fixtures_read_files (trial->test, error))
    return FALSE;
  for (guint i = 0; i < trial->test->steps->len; i++) {
    const TestStep *step = TEST_STEP (trial->test, i);
    trial->result->where = step->where;
    trial->settings.request.now = clocks[i];
    g_ptr_array_set_size (trial->result->notes, 0);
    if (!make_edits (trial, step, error))
      return FALSE;

    g_autoptr (Session) session =
        session_over (trial->project, g_ptr_array_ref (trial->queries), trial->settings);
    session_run (session);
    if (!check_outcomes (trial, session, step, error)
        || (step->expected.rows != NULL && !check_table (trial, session, step, error)))
      return FALSE;
    trial->result->steps++;
  }
  return TRUE;
}

static void
clean_servers (const Trial *trial, GError **error)
{
  g_autoptr (Session) session = open_bare_session (trial);
  g_autoptr (GPtrArray) names = g_ptr_array_new_with_free_func (g_free);

  engine_hold_interrupt (TRUE);
  for (guint i = 0; i < trial->reached->len && *error == NULL; i++) {
    g_autofree char *ledger = connection_ledger_schema (ITEM (trial->reached, i));
    Store *store = session_store (session, ITEM (trial->reached, i), error);
    /* Without a single table in it, it is not taken for an environment. */
    if (store != NULL && store_drop_environment (store, names, names, error))
      engine_drop_schema (store_engine (store), ledger, error);
  }
  engine_hold_interrupt (FALSE);
  if (*error != NULL)
    g_prefix_error (error, "the test's schemas are left for `tidemark drop-env %s`: ",
                    trial->project->environment);
}

static Project *
load_project (const TestFile *test, char *const *assignments, GError **error)
{
  g_autoptr (GStrvBuilder) builder = g_strv_builder_new ();

  for (; assignments != NULL && *assignments != NULL; assignments++)
    g_strv_builder_add (builder, *assignments);
  for (guint i = 0; i < test->assignments->len; i++)
    g_strv_builder_add (builder, ITEM (test->assignments, i));
  g_auto (GStrv) all = g_strv_builder_end (builder);
  Project *project = project_load (all, error);
  if (project == NULL)
    error_locate (error, (Location){ test->file, 0 });
  return project;
}

void
query_test_run (TestFile *test, char *const *assignments, const Patience *patience,
                TestResult *result)
{
  GError **error = &result->error;
  g_autoptr (Project) project = load_project (test, assignments, error);
  const Query *query = project != NULL ? project_find_query (project, test->query, error) : NULL;
  g_autoptr (GError) cause = NULL;

  result->notes = g_ptr_array_new_with_free_func (g_free);
  if (project != NULL && query == NULL)
    error_locate (error, test->query_where);
  g_autofree char *folder = query != NULL ? g_dir_make_tmp ("tidemark-test-XXXXXX", &cause) : NULL;
  if (cause != NULL)
    fail (error, ERROR_ENGINE, "%s" FIX "point TMPDIR at a folder that can be written",
          cause->message);
  if (folder == NULL)
    return;

  g_autoptr (GPtrArray) queries = sandbox_enter (project, test, query, folder, error);
  g_autoptr (GHashTable) columns =
      g_hash_table_new_full (NULL, NULL, NULL, (GDestroyNotify) g_ptr_array_unref);
  g_autoptr (GPtrArray) reached = g_ptr_array_new ();
  Trial trial = {
    test,
    result,
    project,
    query,
    queries,
    columns,
    reached,
    { .access = ACCESS_WRITE, .patience = *patience, .jobs = 1, .observer = silent_observer }
  };

  if (queries != NULL)
    take_steps (&trial, error);
  clean_servers (&trial, &result->leftover);
  folder_remove (folder);
}

void
test_result_clear (TestResult *result)
{
  difference_clear (&result->difference);
  g_clear_pointer (&result->notes, g_ptr_array_unref);
  g_clear_error (&result->error);
  g_clear_error (&result->leftover);
}
