/* Instants, periods and durations. The input's lines are an instant, `every`, a duration, and a
 * digit that picks a zone. */
#include "calendar/calendar.h"
#include "fuzz.h"

static const char *const zones[] = { "UTC",
                                     "America/New_York",
                                     "Pacific/Apia",
                                     "Asia/Kathmandu",
                                     "Australia/Lord_Howe",
                                     "America/Sao_Paulo",
                                     "Africa/Monrovia",
                                     "Antarctica/Troll" };

static void
check_calendar (const Calendar *calendar, Instant instant)
{
  g_autofree char *described = calendar_describe (calendar);
  Calendar again = { .zone = calendar->zone };
  Period period = calendar_period (calendar, instant);

  g_assert_true (calendar_parse_every (&again, described, NULL));
  g_assert_true (calendar_equal (calendar, &again));
  g_assert_true (period.start <= instant && instant < period.end);
  g_assert_cmpint (calendar_floor (calendar, period.end - 1), ==, period.start);
  g_free (calendar_label (calendar, period.start));
}

void
fuzz_text (const char *text)
{
  g_autofree char *padded = g_strconcat (text, "\n\n\n", NULL);
  g_auto (GStrv) lines = g_strsplit (padded, "\n", 5);
  GError *error = NULL;
  Calendar calendar = { .zone =
                            zone_find (zones[(guchar) *lines[3] % G_N_ELEMENTS (zones)], NULL) };
  Instant instant = 0, again;
  Duration duration;

  /* In the first and last years, an offset can carry a time out of the range that is read. */
  if (fuzz_check (instant_parse (lines[0], calendar.zone, &instant, &error), &error)
      && wall_date (instant).year > 1000 && wall_date (instant).year < 9000) {
    g_autofree char *written = instant_format (instant, calendar.zone);
    g_assert_true (instant_parse (written, zone_utc (), &again, NULL));
    g_assert_cmpint (floor_to (again, SECOND), ==, floor_to (instant, SECOND));
  }
  if (fuzz_check (calendar_parse_every (&calendar, lines[1], &error), &error))
    check_calendar (&calendar, instant);
  if (fuzz_check (duration_parse (lines[2], &duration, &error), &error)) {
    g_assert_cmpint (instant_minus (instant, duration), <=, instant);
    g_free (span_format (duration.micros));
  }
}
