#include "run/expect.h"

#include "base/text.h"
#include "sql/quote.h"

#include <math.h>
#include <string.h>

/* As in `verify`. */
#define DOUBLE_TOLERANCE 1e-9
#define FLOAT_TOLERANCE 1e-5

/* A decimal with more places than this is a quotient, whose last digits are the engine's choice. */
enum { MOST_EXACT_PLACES = 8 };

static char *
format_position (AxisKind kind, Position position, const Zone *zone)
{
  position = CLAMP (position, TIME_MIN, TIME_MAX + 365 * DAY - 1);
  if (kind == AXIS_INSTANT)
    return instant_format (position, position < TIME_MAX ? zone : zone_utc ());
  return wall_format (position, kind == AXIS_DATE        ? "%F"
                                : position % SECOND == 0 ? "%F %T"
                                                         : "%F %T.%f");
}

/* 1.50 as 1.5, and +007.0 as 7. */
static char *
trim_number (const char *text)
{
  const char *digits = text + strspn (text, "+-");
  GString *out = g_string_new (digits + strspn (digits, "0"));

  while (strchr (out->str, '.') != NULL && strchr ("0.", out->str[out->len - 1]) != NULL)
    g_string_truncate (out, out->len - 1);
  gboolean is_negative = *text == '-' && out->len > 0;
  if (out->len == 0 || *out->str == '.')
    g_string_prepend_c (out, '0');
  return g_string_free (g_string_prepend (out, is_negative ? "-" : ""), FALSE);
}

/* One spelling for each value. Text that is no value of the column stays, and so matches none. */
static char *
normalize (const Column *column, const char *text, const Zone *zone)
{
  Position position;
  AxisKind kind;

  if (text == NULL)
    return NULL;
  if (column_axis_kind (column, &kind) && field_position (text, kind, zone, &position))
    return format_position (kind, position, zone);
  if (column->family == TYPE_BOOLEAN)
    return g_ascii_strdown (text, -1);
  if (column->family >= TYPE_INTEGER && column->family <= TYPE_FLOAT && text_is_number (text)
      && strpbrk (text, "eE") == NULL)
    return trim_number (text);
  return g_strdup (text);
}

static gboolean
same_value (const Column *column, const char *expected, const char *actual)
{
  if (expected == NULL || actual == NULL || g_str_equal (expected, actual))
    return g_strcmp0 (expected, actual) == 0;

  const char *point = strchr (actual, '.');
  gboolean is_inexact = column->family == TYPE_FLOAT
                        || (column->family == TYPE_DECIMAL && point != NULL
                            && strlen (point + 1) > MOST_EXACT_PLACES);
  if (!is_inexact || !text_is_number (expected) || !text_is_number (actual))
    return FALSE;
  double a = g_ascii_strtod (expected, NULL), b = g_ascii_strtod (actual, NULL);
  gboolean is_single = column->family == TYPE_FLOAT && column->size < 53;
  return fabs (a - b)
         < (is_single ? FLOAT_TOLERANCE : DOUBLE_TOLERANCE) * MAX (MAX (fabs (a), fabs (b)), 1e-3);
}

static gboolean
same_row (const Columns *columns, const GPtrArray *expected, const GPtrArray *actual)
{
  for (guint i = 0; i < columns->len; i++)
    if (!same_value (ITEM (columns, i), ITEM (expected, i), ITEM (actual, i)))
      return FALSE;
  return TRUE;
}

/* `stored` is NULL without a table, and then each is text. */
static Columns *
choose_columns (const Columns *stored, const Rows *expected, GError **error)
{
  g_autoptr (Columns) columns =
      stored != NULL && expected->rows->len == 0 ? columns_copy (stored) : columns_new ();

  for (guint r = 0; r < expected->rows->len; r++)
    for (guint i = 0; i < ROW (expected, r)->fields->len; i++) {
      const char *name = FIELD (ROW (expected, r), i)->column;
      const Column *column = columns_find (stored, name);
      if (stored != NULL && column == NULL) {
        g_autoptr (GPtrArray) names = columns_names (stored);
        g_autofree char *advice = text_suggest (name, names);
        fail (error, ERROR_DATA, "the table has no column `%s`" FIX "%s", name, advice);
        error_locate (error, ROW (expected, r)->where);
        return NULL;
      }
      if (columns_find (columns, name) == NULL)
        columns_add (columns, column ? column->name : name, column ? column->type : "text");
    }
  return g_steal_pointer (&columns);
}

typedef struct {
  Difference *difference;
  const Zone *zone;
} Reader;

static void
keep_actual (const Cell *cells, gpointer data)
{
  const Reader *reader = data;
  const Columns *columns = reader->difference->columns;
  GPtrArray *row = g_ptr_array_new_with_free_func (g_free);
  AxisKind kind;

  for (guint i = 0; i < columns->len; i++)
    g_ptr_array_add (row, cells[i].is_null ? NULL
                          : column_axis_kind (ITEM (columns, i), &kind)
                              ? format_position (kind, cells[i].number, reader->zone)
                              : normalize (ITEM (columns, i), cells[i].text, reader->zone));
  g_ptr_array_add (reader->difference->unexpected, row);
}

static gboolean
read_actual (Engine *engine, const char *table, Reader reader, GError **error)
{
  const Columns *columns = reader.difference->columns;
  g_autoptr (GString) list = g_string_new (NULL);
  g_autoptr (GString) order = g_string_new (NULL);

  for (guint i = 0; i < columns->len; i++) {
    const Column *column = ITEM (columns, i);
    g_autofree char *name = sql_name (column->name);
    AxisKind kind;
    g_autofree char *value = column_axis_kind (column, &kind)
                                 ? dialect_position (engine->dialect, kind, name)
                                 : dialect_text (engine->dialect, "", column);
    sql_append (text_next (list, ", "), "%s as c%d", value, (int) i);
    sql_append (text_next (order, ", "), "%d", (int) i + 1);
  }
  g_autofree char *sql = sql_format ("select %s from %s order by %s", list->str, table, order->str);
  return engine_query (engine, sql, keep_actual, &reader, error);
}

static void
match (Difference *difference, const Row *expected, const Zone *zone)
{
  const Columns *columns = difference->columns;
  g_autoptr (GPtrArray) row = g_ptr_array_new_with_free_func (g_free);

  for (guint i = 0; i < columns->len; i++) {
    const Column *column = ITEM (columns, i);
    const Field *field = row_find (expected, column->name);
    g_ptr_array_add (row, normalize (column, field != NULL ? field->text : NULL, zone));
  }
  for (guint i = 0; i < difference->unexpected->len; i++)
    if (same_row (columns, row, ITEM (difference->unexpected, i))) {
      g_ptr_array_remove_index (difference->unexpected, i);
      difference->matched++;
      return;
    }
  g_ptr_array_add (difference->missing, g_steal_pointer (&row));
}

gboolean
expect_rows (Engine *engine, const char *table, const Rows *expected, const Zone *zone,
             Difference *difference, GError **error)
{
  g_autoptr (Columns) stored = table != NULL ? engine_describe (engine, table, error) : NULL;
  Columns *columns = *error == NULL ? choose_columns (stored, expected, error) : NULL;

  if (columns == NULL)
    return FALSE;
  *difference =
      (Difference){ columns, g_ptr_array_new_with_free_func ((GDestroyNotify) g_ptr_array_unref),
                    g_ptr_array_new_with_free_func ((GDestroyNotify) g_ptr_array_unref), 0 };
  if (table != NULL && !read_actual (engine, table, (Reader){ difference, zone }, error))
    return FALSE;
  for (guint i = 0; i < expected->rows->len; i++)
    match (difference, ROW (expected, i), zone);
  return TRUE;
}

void
difference_clear (Difference *difference)
{
  g_clear_pointer (&difference->columns, g_ptr_array_unref);
  g_clear_pointer (&difference->missing, g_ptr_array_unref);
  g_clear_pointer (&difference->unexpected, g_ptr_array_unref);
}
