#include "calendar/instant.h"

#include "base/error.h"
#include "base/text.h"

#include <string.h>

enum { JULIAN_1970 = 719163, MOST_YEARS = 1000 };

gint64
floor_to (gint64 value, gint64 step)
{
  gint64 rest = value % step;
  return value - (rest < 0 ? rest + step : rest);
}

gint64
common_divisor (gint64 a, gint64 b)
{
  while (b != 0) {
    gint64 rest = a % b;
    a = b;
    b = rest;
  }
  return ABS (a);
}

Date
wall_date (Wall wall)
{
  GDate date;
  g_date_clear (&date, 1);
  g_date_set_julian (&date, (guint32) MAX (floor_to (wall, DAY) / DAY + JULIAN_1970, 1));
  return (Date){ g_date_get_year (&date), g_date_get_month (&date), g_date_get_day (&date) };
}

Wall
wall_from_date (Date date)
{
  int months = MAX (date.year * 12 + date.month - 1, 12);
  GDate first;
  g_date_clear (&first, 1);
  g_date_set_dmy (&first, 1, (GDateMonth) (months % 12 + 1), (GDateYear) (months / 12));
  return ((gint64) g_date_get_julian (&first) - JULIAN_1970 + date.day - 1) * DAY;
}

char *
wall_format (Wall wall, const char *format)
{
  g_autoptr (GDateTime) time =
      g_date_time_new_from_unix_utc_usec (CLAMP (wall, TIME_MIN - 7 * DAY, TIME_MAX + 364 * DAY));
  return g_date_time_format (time, format);
}

static gboolean
add_unit (Duration *duration, double count, const char *unit)
{
  static const struct {
    const char *names;
    Duration size;
  } units[] = {
    { "ms millisecond milliseconds", { 0, G_TIME_SPAN_MILLISECOND } },
    { "s sec secs second seconds", { 0, SECOND } },
    { "m min mins minute minutes", { 0, MINUTE } },
    { "h hr hrs hour hours", { 0, HOUR } },
    { "d day days", { 0, DAY } },
    { "w week weeks", { 0, 7 * DAY } },
    { "mo month months", { 1, 0 } },
    { "quarter quarters", { 3, 0 } },
    { "y year years", { 12, 0 } },
  };

  for (gsize i = 0; i < G_N_ELEMENTS (units); i++) {
    if (!text_among (unit, units[i].names))
      continue;
    double months = duration->months + count * units[i].size.months;
    double micros = (double) duration->micros + count * (double) units[i].size.micros;
    if (months > MOST_YEARS * 12 || micros > (double) (DAY * 366 * MOST_YEARS)
        || months != (int) months)
      return FALSE;
    *duration = (Duration){ (int) months, (gint64) (micros + 0.5) };
    return TRUE;
  }
  return FALSE;
}

gboolean
duration_parse (const char *text, Duration *duration, GError **error)
{
  const char *at = text + strspn (text, " ");
  gboolean valid = *at != '\0';

  *duration = (Duration){ 0 };
  if (g_str_equal (at, "0"))
    return TRUE;
  while (valid && *at != '\0') {
    g_autofree char *digits = g_strndup (at, strspn (at, "0123456789."));
    char *end = NULL;
    double count = *digits == '\0' && at == text ? 1 : g_ascii_strtod (digits, &end);
    valid = end == NULL || (end != digits && *end == '\0');
    at += strlen (digits);
    at += strspn (at, " ");

    g_autofree char *unit = g_strndup (at, strcspn (at, " ,0123456789"));
    valid = valid && add_unit (duration, count, unit);
    at += strlen (unit);
    at += strspn (at, " ,");
  }
  return valid
         || fail (error, ERROR_PROJECT,
                  "`%s` is not a duration" FIX
                  "write a number and a unit, such as `30 minutes`, `6 hours` or `90 days`",
                  text);
}

gboolean
duration_is_zero (Duration duration)
{
  return duration.months == 0 && duration.micros == 0;
}

Instant
instant_minus (Instant instant, Duration duration)
{
  if (duration.months != 0) {
    Date date = wall_date (instant);
    Wall same_day = wall_from_date ((Date){ date.year, date.month - duration.months, date.day });
    Wall last_day = wall_from_date ((Date){ date.year, date.month - duration.months + 1, 0 });
    instant = MIN (same_day, last_day) + instant - floor_to (instant, DAY);
  }
  return MAX (instant - duration.micros, TIME_MIN);
}

static char *
two_units (gint64 micros, gint64 large, char large_name, gint64 small, char small_name)
{
  int rest = (int) (micros % large / small);
  if (rest == 0)
    return g_strdup_printf ("%d%c", (int) (micros / large), large_name);
  return g_strdup_printf ("%d%c %d%c", (int) (micros / large), large_name, rest, small_name);
}

char *
span_format (gint64 micros)
{
  if (micros < SECOND)
    return g_strdup_printf ("%dms", (int) (MAX (micros, 0) / 1000));
  if (micros < MINUTE)
    return g_strdup_printf ("%d.%ds", (int) (micros / SECOND), (int) (micros / 100000 % 10));
  if (micros < HOUR)
    return two_units (micros, MINUTE, 'm', SECOND, 's');
  if (micros < DAY)
    return two_units (micros, HOUR, 'h', MINUTE, 'm');
  return two_units (micros, DAY, 'd', HOUR, 'h');
}

int
instant_compare (gconstpointer a, gconstpointer b)
{
  Instant left = *(const Instant *) a, right = *(const Instant *) b;
  return (left > right) - (left < right);
}
