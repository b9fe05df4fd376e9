#include "calendar/calendar.h"

#include "base/error.h"
#include "base/text.h"
#include "calendar/grammar.h"

#include <string.h>

#define WEEK_FROM "week from "
#define CRON "cron "

/* Enough of a calendar's periods to show a whole year of them, five minutes long. */
enum { SAMPLED_PERIODS = 110000 };

gboolean
calendar_parse_week_start (Calendar *calendar, const char *text, GError **error)
{
  int day = weekday_number (text);

  if (day >= 0)
    calendar->week_start = (day + 6) % 7;
  return day >= 0
         || fail (error, ERROR_PROJECT,
                  "`%s` is not a day of the week" FIX "use `monday`, `sunday`...", text);
}

static gboolean
parse_firings (Calendar *calendar, const char *text, GError **error)
{
  const Cron *cron = cron_find (text, error);

  if (cron != NULL)
    calendar_use_firings (calendar, cron);
  return cron != NULL;
}

void
calendar_use_firings (Calendar *calendar, const Cron *cron)
{
  calendar->unit = UNIT_FIRING;
  calendar->count = 1;
  calendar->cron = cron;
}

gboolean
calendar_parse_every (Calendar *calendar, const char *text, GError **error)
{
  static const char *const adverbs[][2] = { { "hourly", "hour" },       { "daily", "day" },
                                            { "weekly", "week" },       { "monthly", "month" },
                                            { "quarterly", "quarter" }, { "yearly", "year" } };
  Duration length;

  if (g_str_has_prefix (text, CRON))
    return parse_firings (calendar, text + strlen (CRON), error);
  if (g_str_has_prefix (text, WEEK_FROM))
    return calendar_parse_every (calendar, "week", error)
           && calendar_parse_week_start (calendar, text + strlen (WEEK_FROM), error);
  for (gsize i = 0; i < G_N_ELEMENTS (adverbs); i++)
    if (text_same (text, adverbs[i][0]))
      text = adverbs[i][1];
  if (!duration_parse (text, &length, NULL) || (length.months != 0) == (length.micros != 0))
    return fail (error, ERROR_PROJECT,
                 "`%s` is not a period" FIX "use `15 minutes`, `hour`, `day`, `week`, `month`, "
                 "`quarter` or `year`",
                 text);

  calendar->count = 1;
  if (length.months != 0 && 12 % length.months == 0) {
    calendar->unit = UNIT_MONTH;
    calendar->count = length.months;
  } else if (length.micros == DAY || length.micros == 7 * DAY) {
    calendar->unit = length.micros == DAY ? UNIT_DAY : UNIT_WEEK;
  } else if (length.micros != 0 && length.micros % MINUTE == 0 && DAY % length.micros == 0) {
    calendar->unit = UNIT_MINUTE;
    calendar->count = (int) (length.micros / MINUTE);
  } else {
    return fail (error, ERROR_PROJECT,
                 "periods of `%s` do not fit the calendar" FIX "use minutes or hours that divide a "
                 "day, `day`, `week`, or months that divide a year",
                 text);
  }
  return TRUE;
}

char *
calendar_describe (const Calendar *calendar)
{
  int count = calendar->count;

  if (calendar->unit == UNIT_FIRING)
    return g_strconcat (CRON, calendar->cron->text, NULL);
  if (calendar->unit == UNIT_DAY)
    return g_strdup ("day");
  if (calendar->unit == UNIT_WEEK)
    return calendar->week_start == 0
               ? g_strdup ("week")
               : g_strconcat (WEEK_FROM, weekday_names[(calendar->week_start + 1) % 7], NULL);
  if (calendar->unit == UNIT_MONTH && (count == 3 || count == 12))
    return g_strdup (count == 3 ? "quarter" : "year");

  const char *unit = "month";
  if (calendar->unit == UNIT_MINUTE) {
    unit = count % 60 == 0 ? "hour" : "minute";
    count = count % 60 == 0 ? count / 60 : count;
  }
  return count == 1 ? g_strdup (unit) : g_strdup_printf ("%d %ss", count, unit);
}

gboolean
calendar_equal (const Calendar *a, const Calendar *b)
{
  return a->zone == b->zone && a->unit == b->unit && a->count == b->count
         && (a->unit != UNIT_WEEK || a->week_start == b->week_start)
         && (a->unit != UNIT_FIRING || cron_equal (a->cron, b->cron));
}

Duration
calendar_length (const Calendar *calendar)
{
  if (calendar->unit == UNIT_FIRING)
    return (Duration){ 0, calendar->cron->even ? calendar->cron->mean_gap : 0 };

  const Duration units[] = { [UNIT_MINUTE] = { 0, MINUTE },
                             [UNIT_DAY] = { 0, DAY },
                             [UNIT_WEEK] = { 0, 7 * DAY },
                             [UNIT_MONTH] = { 1, 0 } };
  Duration unit = units[calendar->unit];
  return (Duration){ unit.months * calendar->count, unit.micros * calendar->count };
}

gint64
calendar_typical_length (const Calendar *calendar)
{
  Duration length = calendar_length (calendar);
  return calendar->unit == UNIT_FIRING ? calendar->cron->mean_gap
                                       : length.micros + 30 * DAY * length.months;
}

gboolean
calendar_is_subdaily (const Calendar *calendar)
{
  return calendar->unit == UNIT_MINUTE
         || (calendar->unit == UNIT_FIRING && calendar->cron->grain < DAY);
}

/* Whether the two zones' clocks stay a multiple of `step` apart, winter and summer. */
static gboolean
zones_in_step (const Zone *a, const Zone *b, gint64 step)
{
  for (int year = 2000; a != b && year <= 2040; year++)
    for (int month = 1; month <= 7; month += 6) {
      Instant instant = wall_from_date ((Date){ year, month, 1 });
      if ((zone_offset (a, instant) - zone_offset (b, instant)) % step != 0)
        return FALSE;
    }
  return TRUE;
}

/* Firings follow no simple rule, so they are tried, over the 28 years after which dates repeat. */
static gboolean
shares_boundaries (const Calendar *inner, const Calendar *outer)
{
  Instant at = calendar_floor (outer, wall_from_date ((Date){ 2024, 1, 1 }));
  Instant end = wall_from_date ((Date){ 2052, 1, 1 });

  for (int i = 0; i < SAMPLED_PERIODS && at < end; i++, at = calendar_next (outer, at))
    if (calendar_floor (inner, at) != at)
      return FALSE;
  return TRUE;
}

gboolean
calendar_nests (const Calendar *inner, const Calendar *outer)
{
  if (outer->unit == UNIT_FIRING && inner->zone == outer->zone
      && (inner->unit == UNIT_MINUTE || inner->unit == UNIT_DAY))
    return outer->cron->grain % calendar_length (inner).micros == 0;
  if (inner->unit == UNIT_FIRING || outer->unit == UNIT_FIRING)
    return calendar_equal (inner, outer) || shares_boundaries (inner, outer);
  if (inner->unit == UNIT_MINUTE)
    return (outer->unit != UNIT_MINUTE || outer->count % inner->count == 0)
           && zones_in_step (inner->zone, outer->zone, inner->count * MINUTE);
  if (inner->zone != outer->zone || outer->unit == UNIT_MINUTE)
    return FALSE;
  if (inner->unit == UNIT_MONTH)
    return outer->unit == UNIT_MONTH && outer->count % inner->count == 0;
  return inner->unit == UNIT_DAY || calendar_equal (inner, outer);
}

static Instant
subdaily_floor (const Calendar *calendar, Instant instant)
{
  gint64 step = calendar->count * MINUTE;

  for (;;) {
    gint64 offset = zone_offset (calendar->zone, instant);
    Wall boundary = floor_to (instant + offset, step);
    gint64 offset_before = zone_offset (calendar->zone, boundary - offset);
    if (offset_before == offset)
      return boundary - offset;

    /* If the clock jumped over the boundary, the period begins at the jump. */
    Instant change = zone_transition (calendar->zone, boundary - offset, instant);
    if (change + offset_before <= boundary)
      return change;
    instant = change - 1;
  }
}

static Instant
subdaily_next (const Calendar *calendar, Instant from)
{
  gint64 step = calendar->count * MINUTE;

  for (;;) {
    gint64 offset = zone_offset (calendar->zone, from);
    Instant next = floor_to (from + offset, step) + step - offset;
    if (zone_offset (calendar->zone, next) == offset)
      return next;
    from = zone_transition (calendar->zone, from, next);
    if (subdaily_floor (calendar, from) == from)
      return from;
  }
}

/* The midnight that begins the period `ahead` periods after the one that holds `wall`. */
static Wall
first_midnight (const Calendar *calendar, Wall wall, int ahead)
{
  if (calendar->unit == UNIT_DAY)
    return floor_to (wall, DAY) + ahead * DAY;
  if (calendar->unit == UNIT_WEEK) {
    Wall first_week = (calendar->week_start - 3) * DAY; /* 1970 began on a Thursday */
    return first_week + floor_to (wall - first_week, 7 * DAY) + 7 * DAY * ahead;
  }
  Date date = wall_date (wall);
  int month = (date.month - 1) / calendar->count * calendar->count + ahead * calendar->count;
  return wall_from_date ((Date){ date.year, month + 1, 1 });
}

Instant
calendar_next (const Calendar *calendar, Instant start)
{
  if (calendar->unit == UNIT_FIRING)
    return cron_next (calendar->cron, calendar->zone, start);
  if (calendar->unit == UNIT_MINUTE)
    return subdaily_next (calendar, start);
  return zone_instant (calendar->zone,
                       first_midnight (calendar, zone_wall (calendar->zone, start), 1));
}

Instant
calendar_floor (const Calendar *calendar, Instant instant)
{
  if (calendar->unit == UNIT_FIRING)
    return cron_floor (calendar->cron, calendar->zone, instant);
  if (calendar->unit == UNIT_MINUTE)
    return subdaily_floor (calendar, instant);

  Wall wall = zone_wall (calendar->zone, instant);
  /* A clock set back across midnight shows the old date within the new day. */
  Instant next = zone_instant (calendar->zone, first_midnight (calendar, wall, 1));
  return next <= instant ? next : zone_instant (calendar->zone, first_midnight (calendar, wall, 0));
}

Instant
calendar_back (const Calendar *calendar, Instant start, int count)
{
  for (; count > 0 && start > TIME_MIN; count--)
    start = calendar_floor (calendar, start - 1);
  return MAX (start, TIME_MIN);
}

Period
calendar_period (const Calendar *calendar, Instant instant)
{
  Instant start = calendar_floor (calendar, instant);
  return (Period){ start, calendar_next (calendar, start) };
}

static gboolean
waits_for_firings (const Calendar *calendar)
{
  return calendar->cron != NULL && calendar->unit != UNIT_FIRING;
}

Instant
calendar_due (const Calendar *calendar, Instant instant)
{
  return waits_for_firings (calendar) ? cron_next (calendar->cron, calendar->zone, instant - 1)
                                      : instant;
}

Instant
calendar_ready_by (const Calendar *calendar, Instant now)
{
  return waits_for_firings (calendar) ? cron_floor (calendar->cron, calendar->zone, now) : now;
}

static gboolean
clock_repeats (const Zone *zone, Instant instant)
{
  gint64 shift = zone_offset (zone, instant - 3 * HOUR) - zone_offset (zone, instant + 3 * HOUR);
  Wall wall = zone_wall (zone, instant);
  return shift > 0
         && (zone_wall (zone, instant + shift) == wall
             || zone_wall (zone, instant - shift) == wall);
}

char *
calendar_label (const Calendar *calendar, Instant start)
{
  if (start == TIME_MIN)
    return g_strdup ("base");

  Wall wall = zone_wall (calendar->zone, start);
  if (calendar_is_subdaily (calendar)) {
    g_autofree char *label = wall_format (wall, "%F %H:%M");
    g_autofree char *iso = instant_format (start, calendar->zone);
    const char *offset = clock_repeats (calendar->zone, start) ? iso + strlen (label) + 3 : "";
    return g_strconcat (label, offset, NULL);
  }
  if (calendar->unit != UNIT_MONTH)
    return wall_format (wall, "%F");

  Date date = wall_date (wall);
  if (calendar->count == 3)
    return g_strdup_printf ("%d-Q%d", date.year, (date.month + 2) / 3);
  return wall_format (wall, calendar->count == 12 ? "%Y" : "%Y-%m");
}

char *
calendar_folder (const Calendar *calendar, Instant start)
{
  return calendar_is_subdaily (calendar) ? wall_format (start, "%FT%H%MZ")
                                         : calendar_label (calendar, start);
}

char *
calendar_label_span (const Calendar *calendar, Period span)
{
  g_autofree char *first = calendar_label (calendar, span.start);
  Instant last_start = calendar_floor (calendar, span.end - 1);
  if (last_start <= span.start)
    return g_steal_pointer (&first);

  g_autofree char *last = calendar_label (calendar, last_start);
  return g_strdup_printf ("%s to %s", first, last);
}
