#include "calendar/cursor.h"

#include "base/error.h"

/* Beyond this, bucket arithmetic could overflow. */
#define LARGEST_INTEGER (G_GINT64_CONSTANT (1) << 62)

Cursor
cursor_of_integers (gint64 width)
{
  return (Cursor){
    .is_integer = TRUE, .width = width, .low = -LARGEST_INTEGER, .high = LARGEST_INTEGER
  };
}

gboolean
cursor_of_times (Cursor *cursor, AxisKind kind, const Calendar *calendar, const char *step,
                 GError **error)
{
  Duration length;

  *cursor = (Cursor){
    .kind = kind, .calendar = *calendar, .low = TIME_MIN + 400 * DAY, .high = TIME_MAX
  };
  if (kind != AXIS_INSTANT)
    cursor->calendar.zone = zone_utc ();
  if (!calendar_parse_every (&cursor->calendar, step, NULL)) {
    if (!duration_parse (step, &length, error))
      return FALSE;
    if (length.months != 0 || length.micros < SECOND || length.micros % SECOND != 0)
      return fail (error, ERROR_PROJECT,
                   "`%s` cannot be a step" FIX "use `month`, `30 days`, `6 hours` or the like",
                   step);
    cursor->width = length.micros;
  }
  gboolean is_whole_days =
      cursor->width != 0 ? cursor->width % DAY == 0 : !calendar_is_subdaily (&cursor->calendar);
  return kind != AXIS_DATE || is_whole_days
         || fail (error, ERROR_PROJECT,
                  "the cursor is a date, so a step cannot be `%s`" FIX "use whole days", step);
}

gint64
cursor_default_width (gint64 largest)
{
  gint64 width = 10000;

  for (largest /= 100000; largest >= width || largest <= -width;)
    width *= 10;
  return width;
}

Position
cursor_floor (const Cursor *cursor, Position position)
{
  return cursor->width != 0 ? floor_to (position, cursor->width)
                            : calendar_floor (&cursor->calendar, position);
}

Position
cursor_window_end (const Cursor *cursor, Position start)
{
  return cursor->width != 0 ? start + cursor->width : calendar_next (&cursor->calendar, start);
}

Position
cursor_after (const Cursor *cursor, Position position)
{
  return !cursor->is_integer && cursor->kind == AXIS_DATE ? floor_to (position, DAY) + DAY
                                                          : position + 1;
}

gint64
cursor_grain (const Cursor *cursor, Instant now)
{
  if (cursor->width != 0)
    return cursor->is_integer ? cursor->width : common_divisor (cursor->width, DAY);
  return axis_grain ((Axis){ AXIS_INSTANT, zone_utc () }, &cursor->calendar,
                     (Period){ 0, now + 366 * DAY }, DAY);
}

Position
cursor_at_instant (const Cursor *cursor, Instant instant, const Zone *zone)
{
  return axis_position ((Axis){ cursor->kind, zone }, instant);
}

gboolean
cursor_parse (const Cursor *cursor, const char *text, const Zone *zone, Position *position,
              GError **error)
{
  if (cursor->is_integer)
    return g_ascii_string_to_signed (text, 10, cursor->low, cursor->high, position, NULL)
           || fail (error, ERROR_PROJECT,
                    "the cursor is an integer, and `%s` is not" FIX "give one of its values", text);
  if (!instant_parse (text, zone, position, error))
    return FALSE;
  *position = cursor_at_instant (cursor, *position, zone);
  return TRUE;
}

char *
cursor_format (const Cursor *cursor, Position position)
{
  if (cursor->is_integer)
    return g_strdup_printf ("%" G_GINT64_FORMAT, position);
  if (cursor->kind == AXIS_INSTANT)
    return instant_format (position, cursor->calendar.zone);
  if (cursor->kind == AXIS_DATE)
    return wall_format (position, "%F");
  return wall_format (position, position % SECOND == 0 ? "%FT%T" : "%FT%T.%f");
}

char *
cursor_label (const Cursor *cursor, Position start)
{
  if (start == NULL_WINDOW)
    return g_strdup ("null");
  if (cursor->is_integer)
    return cursor_format (cursor, start);
  if (cursor->width == 0)
    return calendar_folder (&cursor->calendar, start);
  return wall_format (start, cursor->width % DAY == 0 ? "%F" : "%FT%H%M%S");
}
