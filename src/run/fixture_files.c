/* Reads the files of rows that a test names. */
#include "base/text.h"
#include "run/fixture.h"
#include "sql/quote.h"

typedef struct {
  TestFile *test;
  Rows *rows;
  Columns *columns;
} Reader;

static gboolean
keep_columns (const Columns *columns, gpointer data)
{
  ((Reader *) data)->columns = columns_copy (columns);
  return TRUE;
}

static gboolean
keep_row (const Cell *cells, gpointer data)
{
  const Reader *reader = data;
  GStringChunk *texts = reader->test->texts;
  Row *row = rows_add (reader->rows, reader->rows->where);

  for (guint i = 0; i < reader->columns->len; i++) {
    const Column *column = ITEM (reader->columns, i);
    Field field = { g_string_chunk_insert_const (texts, column->name),
                    cells[i].is_null ? NULL : g_string_chunk_insert (texts, cells[i].text),
                    column->family == TYPE_TEXT };
    g_array_append_val (row->fields, field);
  }
  return reader->rows->rows->len <= MOST_TEST_ROWS;
}

/* As a file source is read. `how` has the keys for that, and `*engine` is opened when first needed.
 */
static gboolean
read_file (TestFile *test, Rows *rows, Source how, Engine **engine, GError **error)
{
  if (rows->file == NULL)
    return TRUE;
  g_autofree char *path = how.file = g_canonicalize_filename (rows->file, NULL);
  how.where = rows->where;
  if (!g_file_test (path, G_FILE_TEST_IS_REGULAR) || !format_from_name (path, &how.format))
    return fail_at (error, rows->where,
                    "`%s` is not a CSV, JSON or Parquet file" FIX
                    "give a path from the project's folder, or list the rows",
                    rows->file);
  if (*engine == NULL
      && ((*engine = engine_open_scratch (error)) == NULL
          || !engine_set_zone (*engine, zone_utc (), error)))
    return FALSE;

  Reader reader = { test, rows, NULL };
  g_autofree char *relation = (*engine)->ops->read_file (*engine, &how, error);
  g_autofree char *sql = relation != NULL ? sql_format ("select * from %s", relation) : NULL;
  gboolean ok =
      sql != NULL
      && engine_browse (*engine, sql, &(Browser){ keep_columns, keep_row, &reader }, error);
  g_clear_pointer (&reader.columns, g_ptr_array_unref);
  if (!ok && ((*error)->code == ERROR_DATA || (*error)->code == ERROR_SQL))
    (*error)->code = ERROR_PROJECT;
  if (!ok)
    return !g_str_has_prefix ((*error)->message, test->file) && error_locate (error, rows->where);
  return rows->rows->len <= MOST_TEST_ROWS
         || fail_at (error, rows->where, "%s has over %d rows" FIX "test on fewer", rows->file,
                     MOST_TEST_ROWS);
}

gboolean
fixtures_read_files (TestFile *test, GError **error)
{
  g_autoptr (Engine) engine = NULL;

  for (guint s = 0; s < test->steps->len; s++) {
    TestStep *step = TEST_STEP (test, s);
    for (guint i = 0; i < step->edits->len; i++)
      if (!read_file (test, &EDIT (step, i)->rows, EDIT (step, i)->fixture->given, &engine, error))
        return FALSE;
    if (!read_file (test, &step->expected, (Source){ .name = "expect" }, &engine, error))
      return FALSE;
  }
  return TRUE;
}
