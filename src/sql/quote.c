#include "sql/quote.h"

#include "base/text.h"

#include <string.h>

static void
append_quoted (GString *out, const char *text, char quote)
{
  g_string_append_c (out, quote);
  for (; *text != '\0'; text++) {
    if (*text == quote)
      g_string_append_c (out, quote);
    g_string_append_c (out, *text);
  }
  g_string_append_c (out, quote);
}

static void
append_position (GString *out, AxisKind kind, Position position)
{
  static const char *const types[] = { [AXIS_INSTANT] = "timestamptz",
                                       [AXIS_WALL] = "timestamp",
                                       [AXIS_DATE] = "date" };
  Date date = wall_date (position);
  gint64 time = position - floor_to (position, DAY);

  g_string_append_printf (out, "%s '%04d-%02d-%02d", types[kind], date.year, date.month, date.day);
  if (kind != AXIS_DATE)
    g_string_append_printf (out, " %02d:%02d:%02d", (int) (time / HOUR), (int) (time / MINUTE % 60),
                            (int) (time / SECOND % 60));
  if (kind != AXIS_DATE && time % SECOND != 0)
    g_string_append_printf (out, ".%06d", (int) (time % SECOND));
  g_string_append (out, kind == AXIS_INSTANT ? "+00'" : "'");
}

void
sql_append_valist (GString *out, const char *format, va_list args)
{
  for (const char *mark; (mark = strchr (format, '%')) != NULL; format = mark + 2) {
    g_string_append_len (out, format, mark - format);
    switch (mark[1]) {
    case 's':
      g_string_append (out, va_arg (args, const char *));
      break;
    case 'N':
      append_quoted (out, va_arg (args, const char *), '"');
      break;
    case 'L': {
      const char *text = va_arg (args, const char *);
      if (text == NULL)
        g_string_append (out, "null");
      else
        append_quoted (out, text, '\'');
      break;
    }
    case 'd':
      g_string_append_printf (out, "%d", va_arg (args, int));
      break;
    case 'D':
      g_string_append_printf (out, "%" G_GINT64_FORMAT, va_arg (args, gint64));
      break;
    case 'T':
      append_position (out, AXIS_INSTANT, va_arg (args, Instant));
      break;
    default:
      g_assert (mark[1] == '%');
      g_string_append_c (out, '%');
    }
  }
  g_string_append (out, format);
}

void
sql_append (GString *out, const char *format, ...)
{
  va_list args;
  va_start (args, format);
  sql_append_valist (out, format, args);
  va_end (args);
}

char *
sql_format (const char *format, ...)
{
  GString *out = g_string_new (NULL);
  va_list args;
  va_start (args, format);
  sql_append_valist (out, format, args);
  va_end (args);
  return g_string_free (out, FALSE);
}

char *
sql_name (const char *name)
{
  return sql_format ("%N", name);
}

char *
sql_string (const char *text)
{
  return sql_format ("%L", text);
}

char *
sql_table (const char *schema, const char *name)
{
  return schema != NULL ? sql_format ("%N.%N", schema, name) : sql_name (name);
}

char *
sql_position (AxisKind kind, Position position)
{
  GString *out = g_string_new (NULL);
  append_position (out, kind, position);
  return g_string_free (out, FALSE);
}

void
sql_append_range (GString *out, const char *column, AxisKind kind, Position from, Position to)
{
  if (from <= TIME_MIN && to >= TIME_MAX)
    sql_append (out, "%N is not null", column);
  if (from > TIME_MIN) {
    sql_append (out, "%N >= ", column);
    append_position (out, kind, from);
  }
  if (to < TIME_MAX) {
    sql_append (out, from > TIME_MIN ? " and %N < " : "%N < ", column);
    append_position (out, kind, to);
  }
}

void
sql_append_any (GString *out, guint first, guint count, ConditionFunc append, gconstpointer data)
{
  g_string_append_c (out, '(');
  if (count == 1) {
    append (out, first, data);
  } else {
    sql_append_any (out, first, count / 2, append, data);
    sql_append_any (g_string_append (out, " or "), first + count / 2, count - count / 2, append,
                    data);
  }
  g_string_append_c (out, ')');
}

char *
sql_for_each (const GPtrArray *names, const char *format, const char *separator)
{
  GString *out = g_string_new (NULL);
  g_auto (GStrv) pieces = g_strsplit (format, "%N", -1);

  for (guint i = 0; i < names->len; i++) {
    g_autofree char *name = sql_name (ITEM (names, i));
    g_autofree char *item = g_strjoinv (name, pieces);
    g_string_append (text_next (out, separator), item);
  }
  return g_string_free (out, FALSE);
}
