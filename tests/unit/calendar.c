/* Periods, axes and the spelling of times. GLib's own GDateTime is the oracle for local dates. */
#include "calendar/axis.h"

/* Each with a day on which its clock does something odd. */
static const struct {
  const char *zone, *day;
} changes[] = {
  { "UTC", "2024-02-29" },
  { "America/New_York", "2024-03-10" },
  { "America/New_York", "2024-11-03" },
  { "Australia/Lord_Howe", "2024-04-07" }, /* by half an hour */
  { "Australia/Lord_Howe", "2024-10-06" },
  { "America/Havana", "2024-03-10" },   /* no midnight */
  { "America/Havana", "2024-11-03" },   /* two midnights */
  { "America/Santiago", "2024-04-07" }, /* back from midnight */
  { "Pacific/Apia", "2011-12-30" },     /* no such day */
  { "America/St_Johns", "2006-04-02" }, /* at 00:01 */
  { "America/St_Johns", "2006-10-29" }, /* at 00:01, back into the day before */
  { "Asia/Kathmandu", "1986-01-01" },   /* by a quarter of an hour */
  { "Antarctica/Troll", "2024-10-27" }, /* by two hours */
  { "Africa/Monrovia", "1972-01-07" },  /* from an offset with seconds */
  { "Europe/Paris", "1945-09-16" },     /* before 1970 */
};

static const char *const lengths[] = { "5 minutes", "45 minutes", "hour",  "2 hours", "6 hours",
                                       "day",       "week",       "month", "quarter", "year" };

static const Zone *
zone_named (const char *name)
{
  const Zone *zone = zone_find (name, NULL);
  g_assert_nonnull (zone);
  return zone;
}

static Instant
at (const char *text)
{
  g_autoptr (GDateTime) time = g_date_time_new_from_iso8601 (text, NULL);
  g_assert_nonnull (time);
  return g_date_time_to_unix_usec (time);
}

static Calendar
calendar_of (const char *zone, const char *every)
{
  Calendar calendar = { .zone = zone_named (zone) };
  g_assert_true (calendar_parse_every (&calendar, every, NULL));
  return calendar;
}

static Period
around (gsize change)
{
  g_autofree char *noon = g_strconcat (changes[change].day, "T12:00:00Z", NULL);
  return (Period){ at (noon) - 3 * DAY, at (noon) + 3 * DAY };
}

typedef struct {
  void (*check) (const Calendar *calendar, Period period, Period span);
} Property;

static void
test_every_period (gconstpointer data)
{
  const Property *property = data;

  for (gsize c = 0; c < G_N_ELEMENTS (changes); c++)
    for (gsize l = 0; l < G_N_ELEMENTS (lengths); l++) {
      Calendar calendar = calendar_of (changes[c].zone, lengths[l]);
      Period span = { calendar_floor (&calendar, around (c).start),
                      calendar_period (&calendar, around (c).end).end };
      g_test_message ("%s on %s, every %s", changes[c].zone, changes[c].day, lengths[l]);
      for (Instant start = span.start; start < span.end;) {
        Period period = { start, calendar_next (&calendar, start) };
        g_assert_cmpint (period.end, >, period.start);
        property->check (&calendar, period, span);
        start = period.end;
      }
    }
}

static void
check_tiling (const Calendar *calendar, Period period, Period span G_GNUC_UNUSED)
{
  for (Instant inside = period.start; inside < period.end;
       inside += (period.end - period.start) / 97 + 1)
    g_assert_cmpint (calendar_floor (calendar, inside), ==, period.start);
  g_assert_cmpint (calendar_floor (calendar, period.end - 1), ==, period.start);
  g_assert_cmpint (calendar_floor (calendar, period.end), ==, period.end);
  g_assert_cmpint (calendar_back (calendar, period.end, 1), ==, period.start);
}

static void
check_days_are_whole (const Calendar *calendar, Period period, Period span G_GNUC_UNUSED)
{
  if (calendar_is_subdaily (calendar))
    return;

  g_autoptr (GTimeZone) zone = g_time_zone_new_identifier (zone_name (calendar->zone));
  g_autoptr (GDateTime) utc = g_date_time_new_from_unix_utc_usec (period.start);
  g_autoptr (GDateTime) first = g_date_time_to_timezone (utc, zone);
  g_autoptr (GDateTime) before = g_date_time_add (first, -SECOND);

  g_assert_cmpint (g_date_time_get_day_of_year (first), !=, g_date_time_get_day_of_year (before));
  if (calendar->unit == UNIT_WEEK)
    g_assert_cmpint (g_date_time_get_day_of_week (first), ==, 1);
  if (calendar->unit == UNIT_MONTH) {
    g_assert_cmpint (g_date_time_get_day_of_month (first), ==, 1);
    g_assert_cmpint ((g_date_time_get_month (first) - 1) % calendar->count, ==, 0);
  }
}

static void
check_grain (const Calendar *calendar, Period period, Period span)
{
  const Axis axes[] = { { AXIS_INSTANT, calendar->zone },
                        { AXIS_DATE, calendar->zone },
                        { AXIS_WALL, calendar->zone },
                        { AXIS_WALL, zone_utc () },
                        { AXIS_WALL, zone_named ("Europe/Paris") },
                        { AXIS_WALL, zone_named ("Australia/Lord_Howe") } };

  for (gsize i = 0; i < G_N_ELEMENTS (axes); i++) {
    gint64 grain = axis_grain (axes[i], calendar, span, DAY);
    g_assert_cmpint (DAY % grain, ==, 0);
    g_assert_cmpint (axis_position (axes[i], period.start) % grain, ==, 0);
    g_assert_cmpint (axis_position (axes[i], period.end) % grain, ==, 0);
  }
}

static void
check_labels_differ (const Calendar *calendar, Period period, Period span G_GNUC_UNUSED)
{
  g_autofree char *own = calendar_label (calendar, period.start);
  g_autofree char *next = calendar_label (calendar, period.end);
  g_assert_cmpstr (own, !=, next);
}

static void
check_nesting (const Calendar *calendar, Period period, Period span G_GNUC_UNUSED)
{
  for (gsize l = 0; l < G_N_ELEMENTS (lengths); l++) {
    Calendar outer = calendar_of (zone_name (calendar->zone), lengths[l]);
    if (calendar_nests (calendar, &outer))
      g_assert_cmpint (calendar_period (&outer, period.start).end, >=, period.end);
  }
}

static void
test_positions_never_decrease (void)
{
  for (gsize c = 0; c < G_N_ELEMENTS (changes); c++) {
    Axis axis = { AXIS_WALL, zone_named (changes[c].zone) };
    Period span = around (c);
    for (Instant instant = span.start; instant < span.end; instant += MINUTE)
      g_assert_cmpint (axis_position (axis, instant), <=, axis_position (axis, instant + MINUTE));
  }
}

static void
test_grain_is_as_wide_as_it_can_be (void)
{
  static const struct {
    const char *zone;
    gint64 grain;
  } cases[] = { { "UTC", DAY },
                { "America/New_York", HOUR },
                { "Asia/Tokyo", 3 * HOUR },
                { "Asia/Kathmandu", 15 * MINUTE } };
  Period year = { at ("2024-01-01T00:00:00Z"), at ("2025-01-01T00:00:00Z") };

  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++) {
    Calendar days = calendar_of (cases[i].zone, "day");
    g_assert_cmpint (axis_grain ((Axis){ AXIS_INSTANT, days.zone }, &days, year, DAY), ==,
                     cases[i].grain);
  }
}

static void
test_known_periods (void)
{
  static const struct {
    const char *zone, *every, *inside, *label;
    gint64 minutes;
  } cases[] = {
    { "America/New_York", "day", "2024-03-11T03:59:59Z", "2024-03-10", 1380 },
    { "America/New_York", "day", "2024-11-03T04:00:00Z", "2024-11-03", 1500 },
    { "America/New_York", "hour", "2024-11-03T05:30:00Z", "2024-11-03 01:00-04:00", 60 },
    { "America/New_York", "hour", "2024-11-03T06:30:00Z", "2024-11-03 01:00-05:00", 60 },
    { "Australia/Lord_Howe", "day", "2024-04-07T00:00:00Z", "2024-04-07", 1470 },
    { "Pacific/Apia", "week", "2011-12-28T00:00:00Z", "2011-12-26", 8640 },
    { "UTC", "week from sunday", "2025-01-01T00:00:00Z", "2024-12-29", 10080 },
    { "UTC", "monthly", "2024-02-29T23:59:59Z", "2024-02", 41760 },
    { "UTC", "quarter", "1969-12-31T23:59:59Z", "1969-Q4", 132480 },
    /* Past the last clock change that a zone's file lists. */
    { "America/New_York", "day", "2100-03-14T12:00:00Z", "2100-03-14", 1380 },
  };

  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++) {
    Calendar calendar = calendar_of (cases[i].zone, cases[i].every);
    Period period = calendar_period (&calendar, at (cases[i].inside));
    g_autofree char *label = calendar_label (&calendar, period.start);
    g_assert_cmpstr (label, ==, cases[i].label);
    g_assert_cmpint (period.end - period.start, ==, cases[i].minutes * MINUTE);
  }
}

static void
test_which_calendars_nest (void)
{
  static const struct {
    const char *inner_zone, *inner, *outer_zone, *outer;
    gboolean nests;
  } cases[] = {
    { "UTC", "day", "UTC", "month", TRUE },
    { "UTC", "month", "UTC", "quarter", TRUE },
    { "UTC", "week", "UTC", "month", FALSE },
    { "UTC", "week", "UTC", "week from sunday", FALSE },
    { "UTC", "day", "UTC", "hour", FALSE },
    { "UTC", "day", "Europe/London", "day", FALSE },
    { "UTC", "hour", "America/New_York", "day", TRUE },
    { "UTC", "hour", "Asia/Kolkata", "day", FALSE },
    { "UTC", "30 minutes", "Asia/Kolkata", "day", TRUE },
  };

  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++) {
    Calendar inner = calendar_of (cases[i].inner_zone, cases[i].inner);
    Calendar outer = calendar_of (cases[i].outer_zone, cases[i].outer);
    g_assert_cmpint (calendar_nests (&inner, &outer), ==, cases[i].nests);
  }
}

static void
test_instants (void)
{
  static const char *const read[][2] = {
    { "2024-03-01", "2024-03-01T00:00:00-05:00" },
    { "2024-07-01 09:30", "2024-07-01T09:30:00-04:00" },
    { "2024-07-01T09:30:00Z", "2024-07-01T05:30:00-04:00" },
    { "2024-07-01T09:30:00+05:45", "2024-06-30T23:45:00-04:00" },
    { "2024-03-10 02:30", "2024-03-10T03:00:00-04:00" },
    { "2024-11-03 01:30", "2024-11-03T01:30:00-04:00" },
  };
  static const char *const refused[] = { "",           "2023-02-29",       "2024-13-01",
                                         "03/01/2024", "2024-03-01 25:00", "2024-03-01 noon" };
  const Zone *zone = zone_named ("America/New_York");
  Instant instant;

  for (gsize i = 0; i < G_N_ELEMENTS (read); i++) {
    g_assert_true (instant_parse (read[i][0], zone, &instant, NULL));
    g_autofree char *written = instant_format (instant, zone);
    g_assert_cmpstr (written, ==, read[i][1]);
    g_assert_cmpint (instant, ==, at (read[i][1]));
  }
  for (gsize i = 0; i < G_N_ELEMENTS (refused); i++)
    g_assert_false (instant_parse (refused[i], zone, &instant, NULL));
}

static void
test_durations (void)
{
  static const char *const cases[][2] = {
    { "1.5h", "2024-03-30T22:30:00Z" },      { "1 hour 30 minutes", "2024-03-30T22:30:00Z" },
    { "90 days", "2024-01-01T00:00:00Z" },   { "1 month", "2024-02-29T00:00:00Z" },
    { "13 months", "2023-02-28T00:00:00Z" },
  };
  static const char *const refused[] = { "", "5", "-1 day", "1.5 months", "1..5h", "9999 years" };
  Duration duration;

  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++) {
    g_assert_true (duration_parse (cases[i][0], &duration, NULL));
    g_assert_cmpint (instant_minus (at ("2024-03-31T00:00:00Z"), duration), ==, at (cases[i][1]));
  }
  for (gsize i = 0; i < G_N_ELEMENTS (refused); i++)
    g_assert_false (duration_parse (refused[i], &duration, NULL));
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_add_data_func ("/periods/tile-time", &(Property){ check_tiling }, test_every_period);
  g_test_add_data_func ("/periods/begin-with-a-local-day", &(Property){ check_days_are_whole },
                        test_every_period);
  g_test_add_data_func ("/periods/have-distinct-labels", &(Property){ check_labels_differ },
                        test_every_period);
  g_test_add_data_func ("/periods/nest-where-they-claim-to", &(Property){ check_nesting },
                        test_every_period);
  g_test_add_func ("/periods/known", test_known_periods);
  g_test_add_func ("/periods/which-calendars-nest", test_which_calendars_nest);
  g_test_add_func ("/axis/positions-never-decrease", test_positions_never_decrease);
  g_test_add_data_func ("/axis/grain-divides-every-boundary", &(Property){ check_grain },
                        test_every_period);
  g_test_add_func ("/axis/grain-is-as-wide-as-it-can-be", test_grain_is_as_wide_as_it_can_be);
  g_test_add_func ("/text/instants", test_instants);
  g_test_add_func ("/text/durations", test_durations);
  return g_test_run ();
}
