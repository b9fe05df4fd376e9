#include "project/test_file.h"

#include "base/folder.h"
#include "base/text.h"
#include "project/internal.h"

#include <string.h>

/* Links may form a loop. */
enum { DEEPEST_FOLDER = 4 };

GPtrArray *
test_files_find (GError **error)
{
  g_autoptr (GPtrArray) paths = g_ptr_array_new_with_free_func (g_free);

  if (!folder_find (TEST_FOLDER, ".yaml .yml", DEEPEST_FOLDER, paths, error))
    return NULL;
  g_ptr_array_sort_values (paths, (GCompareFunc) strcmp);
  return g_steal_pointer (&paths);
}

char *
test_file_default_query (const char *path)
{
  char *name = g_ascii_strdown (path + strlen (TEST_FOLDER "/"), -1);

  name[strcspn (name, ".")] = '\0';
  return g_strdelimit (name, "/", '.');
}

static void
row_clear (gpointer row)
{
  g_array_unref (((Row *) row)->fields);
}

static void
rows_init (Rows *rows, Location where)
{
  *rows = (Rows){ where, NULL, g_array_new (FALSE, FALSE, sizeof (Row)) };
  g_array_set_clear_func (rows->rows, row_clear);
}

Row *
rows_add (Rows *rows, Location where)
{
  Row row = { where, g_array_new (FALSE, FALSE, sizeof (Field)) };

  g_array_append_val (rows->rows, row);
  return ROW (rows, rows->rows->len - 1);
}

const Field *
row_find (const Row *row, const char *column)
{
  for (guint i = 0; i < row->fields->len; i++)
    if (text_same (FIELD (row, i)->column, column))
      return FIELD (row, i);
  return NULL;
}

static gboolean
read_row (const Node *node, Rows *rows, GError **error)
{
  if (node->kind != NODE_MAP || node->children->len == 0)
    return fail_at (error, node->where,
                    "expected a row" FIX
                    "write { column: value, ... }, with a space after each colon");

  Row *row = rows_add (rows, node->where);
  for (guint i = 0; i < node->children->len; i++) {
    const Node *entry = ITEM (node->children, i);
    if (entry->kind != NODE_SCALAR)
      return fail_at (error, entry->where,
                      "`%s` needs a single value" FIX
                      "write a list or an object as text, in quotes",
                      entry->key);
    /* In braces, `a:1` is one key, and so is the half of `1,5` after its comma. */
    if (node_is_empty (entry)
        && (strchr (entry->key, ':') != NULL || g_ascii_isdigit (*entry->key)))
      return fail_at (error, entry->where,
                      "`%s` is read as a column without a value" FIX
                      "put a space after each colon, and quotes around a value with a comma",
                      entry->key);
    gboolean is_null =
        node_is_empty (entry) || (!entry->quoted && text_among (entry->text, "null ~"));
    Field field = { entry->key, is_null ? NULL : entry->text, entry->quoted };
    g_array_append_val (row->fields, field);
  }
  return TRUE;
}

/* A list of rows, one row, or a file's path. */
static gboolean
read_rows (const Node *node, gpointer field, GError **error)
{
  Rows *rows = field;

  rows_init (rows, node->where);
  if (node_is_empty (node))
    return fail_at (error, node->where,
                    "`%s` has no rows" FIX "list them, name a CSV file, or write [] for none",
                    node->key);
  if (node->kind == NODE_SCALAR)
    rows->file = node->text;
  if (node->kind == NODE_MAP)
    return read_row (node, rows, error);
  if (node->children->len > MOST_TEST_ROWS)
    return fail_at (error, node->where, "there are over %d rows" FIX "test on fewer",
                    MOST_TEST_ROWS);
  for (guint i = 0; i < node->children->len; i++)
    if (!read_row (ITEM (node->children, i), rows, error))
      return FALSE;
  return TRUE;
}

static gboolean
read_one_row (const Node *node, gpointer field, GError **error)
{
  rows_init (field, node->where);
  return read_row (node, field, error);
}

static void
fixture_free (gpointer fixture)
{
  source_clear (&((Fixture *) fixture)->given);
  g_free (fixture);
}

static Fixture *
get_fixture (TestFile *test, const Node *entry)
{
  for (guint i = 0; i < test->fixtures->len; i++)
    if (text_same (((const Fixture *) ITEM (test->fixtures, i))->given.name, entry->key))
      return ITEM (test->fixtures, i);

  Fixture *fixture = g_new0 (Fixture, 1);
  fixture->given = (Source){ .name = g_ascii_strdown (entry->key, -1), .where = entry->where };
  g_ptr_array_add (test->fixtures, fixture);
  return fixture;
}

static void
edit_clear (gpointer data)
{
  g_clear_pointer (&((Edit *) data)->rows.rows, g_array_unref);
  g_clear_pointer (&((Edit *) data)->set.rows, g_array_unref);
}

static Edit *
add_edit (TestStep *step, EditKind kind, Fixture *fixture)
{
  Edit edit = { .kind = kind, .fixture = fixture };

  g_array_append_val (step->edits, edit);
  return EDIT (step, step->edits->len - 1);
}

static gboolean
read_update (const Node *node, Edit *edit, GError **error)
{
  static const Key keys[] = { { "where", read_one_row, offsetof (Edit, rows), NULL },
                              { "set", read_one_row, offsetof (Edit, set), NULL },
                              { 0 } };

  return keys_read (keys, node, edit, error)
         && ((edit->rows.rows != NULL && edit->set.rows != NULL)
             || fail_at (error, node->where,
                         "an update needs `where` and `set`" FIX
                         "write { where: { id: 1 }, set: { amount: 5 } }"));
}

static gboolean
read_edits (TestFile *test, const Node *node, EditKind kind, TestStep *step, GError **error)
{
  if (node != NULL && !node_expect_map (node, "TABLE", error))
    return FALSE;
  for (guint t = 0; node != NULL && t < node->children->len; t++) {
    const Node *entry = ITEM (node->children, t);
    Fixture *fixture = get_fixture (test, entry);
    gboolean is_list = entry->kind == NODE_LIST;

    if (kind != EDIT_UPDATE && !read_rows (entry, &add_edit (step, kind, fixture)->rows, error))
      return FALSE;
    for (guint i = 0; kind == EDIT_UPDATE && i < (is_list ? entry->children->len : 1); i++)
      if (!read_update (is_list ? ITEM (entry->children, i) : entry, add_edit (step, kind, fixture),
                        error))
        return FALSE;
  }
  return TRUE;
}

static gboolean
keep_scalar (const Node *node, gpointer field, GError **error)
{
  *(const Node **) field = node;
  return node_text (node, error) != NULL;
}

static gboolean
keep_text (const Node *node, gpointer field, GError **error)
{
  return (*(const char **) field = node_text (node, error)) != NULL;
}

static void
step_clear (gpointer data)
{
  g_array_unref (((TestStep *) data)->edits);
  g_clear_pointer (&((TestStep *) data)->expected.rows, g_array_unref);
}

static gboolean
read_step (TestFile *test, const Node *node, GError **error)
{
  static const Key keys[] = {
    { "now", keep_scalar, offsetof (TestStep, now), NULL },
    { .name = "insert" },
    { .name = "update" },
    { .name = "delete" },
    { "expect", read_rows, offsetof (TestStep, expected), NULL },
    { "fails", keep_text, offsetof (TestStep, fails), NULL },
    { 0 },
  };
  TestStep empty = { .where = node->where, .edits = g_array_new (FALSE, FALSE, sizeof (Edit)) };

  g_array_set_clear_func (empty.edits, edit_clear);
  g_array_append_val (test->steps, empty);
  TestStep *step = TEST_STEP (test, test->steps->len - 1);
  return keys_read (keys, node, step, error)
         && read_edits (test, node_find (node, "delete"), EDIT_DELETE, step, error)
         && read_edits (test, node_find (node, "update"), EDIT_UPDATE, step, error)
         && read_edits (test, node_find (node, "insert"), EDIT_INSERT, step, error)
         && (step->now != NULL
             || fail_at (error, node->where,
                         "the step does not say when it runs" FIX "add `now: 2024-03-02`"));
}

static gboolean
read_steps (const Node *node, gpointer test, GError **error)
{
  if (node->kind != NODE_LIST)
    return fail (error, ERROR_PROJECT, "`steps` needs a list" FIX "begin each step with `- now:`");
  for (guint i = 0; i < node->children->len; i++)
    if (!read_step (test, ITEM (node->children, i), error))
      return FALSE;
  return TRUE;
}

static gboolean
read_tables (const Node *node, gpointer test, GError **error)
{
  if (!node_expect_map (node, "TABLE", error))
    return FALSE;
  for (guint i = 0; i < node->children->len; i++) {
    const Node *entry = ITEM (node->children, i);
    if (!keys_read (file_keys, entry, &get_fixture (test, entry)->given, error))
      return FALSE;
  }
  return TRUE;
}

static gboolean
read_assignments (const Node *node, gpointer field, GError **error)
{
  if (!node_expect_map (node, "name", error))
    return FALSE;
  for (guint i = 0; i < node->children->len; i++) {
    const Node *entry = ITEM (node->children, i);
    if (node_text (entry, error) == NULL)
      return FALSE;
    g_ptr_array_add (*(GPtrArray **) field, g_strconcat (entry->key, "=", entry->text, NULL));
  }
  return TRUE;
}

static gboolean
check_expects (const TestFile *test, GError **error)
{
  for (guint i = 0; i < test->steps->len; i++)
    if (TEST_STEP (test, i)->expected.rows != NULL || TEST_STEP (test, i)->fails != NULL)
      return TRUE;
  return fail_at (error, (Location){ test->file, 0 },
                  "the test expects nothing" FIX
                  "give one of its `steps` an `expect` or a `fails`");
}

TestFile *
test_file_load (const char *path, GError **error)
{
  static const Key keys[] = {
    { "query", read_text, offsetof (TestFile, query), NULL },
    { "params", read_assignments, offsetof (TestFile, assignments), NULL },
    { "start", keep_scalar, offsetof (TestFile, start), NULL },
    { "tables", read_tables, 0, NULL },
    { "steps", read_steps, 0, NULL },
    { 0 },
  };
  g_autoptr (TestFile) test = g_new0 (TestFile, 1);

  test->file = g_intern_string (path);
  test->query = test_file_default_query (path);
  test->assignments = g_ptr_array_new_with_free_func (g_free);
  test->fixtures = g_ptr_array_new_with_free_func (fixture_free);
  test->steps = g_array_new (FALSE, FALSE, sizeof (TestStep));
  g_array_set_clear_func (test->steps, step_clear);
  test->texts = g_string_chunk_new (1024);

  g_autofree char *text = text_file_read (test->file, error);
  test->root = text != NULL ? yaml_parse (text, (Location){ test->file, 1 }, error) : NULL;
  if (test->root == NULL || !keys_read (keys, test->root, test, error)
      || !check_expects (test, error))
    return NULL;
  const Node *query = node_find (test->root, "query");
  test->query_where = query != NULL ? query->where : (Location){ test->file, 0 };
  return g_steal_pointer (&test);
}

void
test_file_free (TestFile *test)
{
  g_free (test->query);
  g_ptr_array_unref (test->assignments);
  g_ptr_array_unref (test->fixtures);
  g_array_unref (test->steps);
  g_clear_pointer (&test->root, node_free);
  g_string_chunk_free (test->texts);
  g_free (test);
}
