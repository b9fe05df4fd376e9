/* Names and values as SQL. Everything from a user that reaches a statement passes through here. */
#pragma once

#include "calendar/axis.h"

char *sql_name (const char *name);
char *sql_string (const char *text); /* NULL gives NULL */

/* `schema` may be NULL. */
char *sql_table (const char *schema, const char *name);

/* A literal of the axis's type. */
char *sql_position (AxisKind kind, Position position);

/* printf for SQL, with these conversions alone:
 *   %s  SQL, as it is      %N  a name      %L  a string literal, or NULL
 *   %d  an int             %D  a gint64    %T  an Instant, as a literal     %%  a percent sign */
char *sql_format (const char *format, ...);
void sql_append (GString *out, const char *format, ...);
void sql_append_valist (GString *out, const char *format, va_list args);

/* "column >= from and column < to". An end at TIME_MIN or TIME_MAX is left open. */
void sql_append_range (GString *out, const char *column, AxisKind kind, Position from, Position to);

/* Appends the conditions that `append` gives for `count` indexes from `first`, joined by OR and in
 * brackets. They are split in halves, since engines limit how deep an expression nests. */
typedef void (*ConditionFunc) (GString *out, guint index, gconstpointer data);
void sql_append_any (GString *out, guint first, guint count, ConditionFunc append,
                     gconstpointer data);

/* Repeats `format` for each of `names`, with `separator` between. Every %N is that name. */
char *sql_for_each (const GPtrArray *names, const char *format, const char *separator);
