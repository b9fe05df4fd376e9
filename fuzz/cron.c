/* Five-field cron, and BigQuery's schedule grammar. */
#include "calendar/cron.h"

#include "fuzz.h"

enum { FIRINGS = 4 };

static void
check_firings (const Cron *cron, const Zone *zone, Instant at)
{
  for (int i = 0; i < FIRINGS; i++) {
    Instant next = cron_next (cron, zone, at);
    g_assert_cmpint (next, >, at);
    if (next == TIME_MAX)
      return;
    g_assert_cmpint (cron_floor (cron, zone, next), ==, next);
    g_assert_cmpint (cron_floor (cron, zone, next - 1), <=, at);
    at = next;
  }
}

void
fuzz_text (const char *text)
{
  const Zone *zone = zone_find ("America/New_York", NULL);
  GError *error = NULL;
  Cron cron, again;

  if (!fuzz_check (cron_parse (text, &cron, &error), &error))
    return;
  g_assert_true (cron_parse (cron.text, &again, NULL) && cron_equal (&cron, &again));
  /* The clocks change an hour or two after each of these. */
  check_firings (&cron, zone, wall_from_date ((Date){ 2024, 3, 10 }) + 6 * HOUR);
  check_firings (&cron, zone, wall_from_date ((Date){ 2024, 11, 3 }) + 5 * HOUR);
}
