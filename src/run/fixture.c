#include "run/fixture.h"

#include "base/text.h"
#include "sql/quote.h"

#include <string.h>

enum { ROWS_PER_INSERT = 500 };

gboolean
fixture_create (Engine *engine, const Fixture *fixture, const Columns *columns,
                const Calendar *calendar, GError **error)
{
  const Dialect *dialect = engine->dialect;
  const Column *time = fixture->time != NULL ? columns_find (columns, fixture->time) : NULL;
  g_autoptr (GString) list = g_string_new (NULL);
  AxisKind kind;

  /* Where scans are billed, only a partitioned table is watched. */
  g_autofree char *partitions =
      dialect->bills && time != NULL && column_axis_kind (time, &kind)
          ? dialect->partition_clause (time, calendar_typical_length (calendar))
          : g_strdup ("");
  for (guint i = 0; i < columns->len; i++) {
    const Column *column = ITEM (columns, i);
    sql_append (text_next (list, ", "), "%N %s", column->name, column->type);
  }
  return engine_ensure_schema (engine, LEDGER_SCHEMA, error)
         && (engine_run (engine, error, "create table %s (%s)%s", fixture->relation, list->str,
                         partitions)
             || error_locate (error, fixture->given.where));
}

typedef struct {
  Engine *engine;
  const Fixture *fixture;
  const Columns *columns;
  const Zone *zone;
} Editor;

/* An engine would round a fraction into an integer column, without a word. */
static gboolean
append_value (GString *out, const Editor *editor, const Row *row, const Column *column,
              GError **error)
{
  const Field *field = row_find (row, column->name);
  const char *text = field != NULL ? field->text : NULL;
  Position position = 0;
  AxisKind kind;
  gboolean is_time = text != NULL && column_axis_kind (column, &kind);
  gboolean fits =
      text == NULL
      || (is_time                          ? field_position (text, kind, editor->zone, &position)
          : column->family == TYPE_INTEGER ? text_is_number (text) && !strpbrk (text, ".eE")
          : column->family == TYPE_DECIMAL ? text_is_number (text)
                                           : TRUE);

  if (!fits)
    return fail_at (error, row->where, "`%s` of `%s` is %s, and cannot hold `%s`" FIX "%s",
                    column->name, editor->fixture->given.name, column->type, text,
                    is_time ? "write 2024-03-01, or 2024-03-01 09:30 for a time"
                            : "correct the value, or the type under `tables`");
  g_autofree char *literal =
      is_time ? sql_position (kind, position) : sql_format ("cast(%L as %s)", text, column->type);
  g_string_append (out, literal);
  return TRUE;
}

static gboolean
insert_rows (const Editor *editor, const Rows *rows, GError **error)
{
  g_autoptr (GString) values = g_string_new (NULL);

  for (guint r = 0; r < rows->rows->len; r++) {
    g_string_append_c (text_next (values, ", "), '(');
    for (guint i = 0; i < editor->columns->len; i++)
      if (!append_value (g_string_append (values, i > 0 ? ", " : ""), editor, ROW (rows, r),
                         ITEM (editor->columns, i), error))
        return FALSE;
    g_string_append_c (values, ')');
    if ((r + 1) % ROWS_PER_INSERT != 0 && r + 1 < rows->rows->len)
      continue;
    if (!engine_run (editor->engine, error, "insert into %s values %s", editor->fixture->relation,
                     values->str))
      return error_locate (error, rows->where);
    g_string_truncate (values, 0);
  }
  return TRUE;
}

/* "a = 1, b = 2", or as a condition "a = 1 and b is null". */
static char *
list_pairs (const Editor *editor, const Row *row, gboolean is_condition, GError **error)
{
  g_autoptr (GString) pairs = g_string_new (NULL);

  for (guint i = 0; i < row->fields->len; i++) {
    const Field *field = FIELD (row, i);
    const Column *column = columns_find (editor->columns, field->column);
    if (column == NULL) {
      g_autoptr (GPtrArray) names = columns_names (editor->columns);
      g_autofree char *advice = text_suggest (field->column, names);
      fail_at (error, row->where, "`%s` has no column `%s`" FIX "%s", editor->fixture->given.name,
               field->column, advice);
      return NULL;
    }
    gboolean is_null = is_condition && field->text == NULL;
    sql_append (text_next (pairs, is_condition ? " and " : ", "),
                is_null ? "%N is null" : "%N = ", column->name);
    if (!is_null && !append_value (pairs, editor, row, column, error))
      return NULL;
  }
  return g_string_free (g_steal_pointer (&pairs), FALSE);
}

/* One that picks no row would test nothing. */
static gboolean
change_rows (const Editor *editor, const Edit *edit, const Row *row, GError **error)
{
  const char *table = editor->fixture->relation;
  g_autofree char *where = list_pairs (editor, row, TRUE, error);
  g_autofree char *set = where != NULL && edit->kind == EDIT_UPDATE
                             ? list_pairs (editor, ROW (&edit->set, 0), FALSE, error)
                             : NULL;
  gint64 count = 0;

  if (*error != NULL)
    return FALSE;
  if (!engine_number (editor->engine, &count, error, "select count(*) from %s where %s", table,
                      where))
    return error_locate (error, row->where);
  if (count == 0)
    return fail_at (error, row->where,
                    "no row of `%s` has these values" FIX "pick rows that an earlier step inserted",
                    editor->fixture->given.name);
  return (set != NULL
              ? engine_run (editor->engine, error, "update %s set %s where %s", table, set, where)
              : engine_run (editor->engine, error, "delete from %s where %s", table, where))
         || error_locate (error, row->where);
}

gboolean
fixture_edit (Engine *engine, const Edit *edit, const Columns *columns, const Zone *zone,
              GError **error)
{
  Editor editor = { engine, edit->fixture, columns, zone };

  if (edit->kind == EDIT_INSERT)
    return insert_rows (&editor, &edit->rows, error);
  for (guint i = 0; i < edit->rows.rows->len; i++)
    if (!change_rows (&editor, edit, ROW (&edit->rows, i), error))
      return FALSE;
  return TRUE;
}
