#include "calendar/cron.h"

#include "base/error.h"
#include "calendar/grammar.h"

#include <string.h>

/* Weekdays and leap years repeat after 28 years, so these days show all that a pattern can do. */
enum { CYCLE_DAYS = 28 * 365 + 7 };

typedef enum { BACK = -1, AHEAD = 1 } Direction;

static gboolean
fires_on (const Pattern *pattern, Wall midnight)
{
  Date date = wall_date (midnight);
  int days_left =
      g_date_get_days_in_month ((GDateMonth) date.month, (GDateYear) date.year) - date.day;
  gint64 from_sunday = midnight + 4 * DAY; /* 1970 began on a Thursday */
  guint8 weeks = pattern->weekdays[(from_sunday - floor_to (from_sunday, 7 * DAY)) / DAY];
  gboolean by_date =
      (pattern->month_days >> date.day & 1) || (days_left == 0 && (pattern->month_days & LAST_DAY));
  gboolean by_weekday =
      (weeks >> ((date.day + 6) / 7) & 1) || (days_left < 7 && (weeks & LAST_WEEK));

  return (pattern->months >> date.month & 1)
         && (pattern->either ? by_date || by_weekday : by_date && by_weekday);
}

static gboolean
fires_at (const Pattern *pattern, int minute)
{
  return (pattern->minutes[minute / 60] >> minute % 60 & 1) != 0;
}

static gboolean
is_within_time (Wall wall)
{
  return wall > TIME_MIN && wall < TIME_MAX;
}

/* The pattern's nearest reading from `wall` on, itself included. */
static Wall
find_reading (const Pattern *pattern, Wall wall, Direction direction)
{
  gint64 step = pattern->interval != 0 ? pattern->interval : MINUTE;

  wall = pattern->anchor
         + floor_to (wall - pattern->anchor + (direction == AHEAD ? step - 1 : 0), step);
  while (pattern->interval == 0 && is_within_time (wall)) {
    Wall midnight = floor_to (wall, DAY);
    int minute = fires_on (pattern, midnight) ? (int) ((wall - midnight) / MINUTE) : -1;
    for (; minute >= 0 && minute < MINUTES_A_DAY; minute += direction)
      if (fires_at (pattern, minute))
        return midnight + minute * MINUTE;
    wall = direction == AHEAD ? midnight + DAY : midnight - MINUTE;
  }
  return wall;
}

/* The zone's offsets just before and after a time. They differ only near a clock change. */
typedef struct {
  gint64 before, after;
} Offsets;

static Offsets
offsets_near (const Zone *zone, gint64 time)
{
  return (Offsets){ zone_offset (zone, time - DAY), zone_offset (zone, time + DAY) };
}

/* How many firings one reading gives. */
static int
list_firings (const Cron *cron, const Zone *zone, Wall wall, Offsets near, Instant found[2])
{
  int count = 0;

  if (near.before == near.after || zone_offset (zone, wall - near.before) == near.before)
    found[count++] = wall - near.before;
  if (near.before != near.after && (count == 0 || cron->hourly)
      && zone_offset (zone, wall - near.after) == near.after)
    found[count++] = wall - near.after;
  if (count == 0 && !cron->hourly)
    found[count++] = zone_instant (zone, wall);
  return count;
}

/* Around a clock change, readings and instants are not in the same order. So the search begins at
 * the first reading that could serve, and goes on until no later one can be nearer. */
static Instant
find_firing (const Cron *cron, const Zone *zone, Instant from, Direction direction)
{
  Instant best = direction == AHEAD ? TIME_MAX : TIME_MIN;
  Offsets near = offsets_near (zone, from);
  Wall wall = from + direction * MIN (direction * near.before, direction * near.after);

  for (wall = CLAMP (wall, TIME_MIN + 1, TIME_MAX - 1);; wall += direction) {
    wall = find_reading (&cron->pattern, wall, direction);
    if (!is_within_time (wall))
      return best;

    Instant found[2];
    near = offsets_near (zone, wall);
    for (int i = list_firings (cron, zone, wall, near, found); i-- > 0;)
      if (direction * found[i] >= direction * from && direction * found[i] < direction * best)
        best = found[i];
    if (direction * (wall - best) >= MAX (direction * near.before, direction * near.after))
      return best;
  }
}

Instant
cron_next (const Cron *cron, const Zone *zone, Instant instant)
{
  return find_firing (cron, zone, instant + 1, AHEAD);
}

Instant
cron_floor (const Cron *cron, const Zone *zone, Instant instant)
{
  return find_firing (cron, zone, instant, BACK);
}

/* Fills in what follows from the pattern. Returns whether it ever fires. */
static gboolean
measure (Cron *cron)
{
  const Pattern *pattern = &cron->pattern;
  gint64 days = 0, times = 0;

  cron->grain = common_divisor (common_divisor (DAY, pattern->interval), pattern->anchor);
  cron->mean_gap = pattern->interval;
  cron->hourly = pattern->interval <= HOUR;
  cron->even = TRUE;
  if (pattern->interval != 0)
    return TRUE;

  for (int minute = 0; minute < MINUTES_A_DAY; minute++) {
    cron->hourly &= pattern->minutes[minute / 60] != 0;
    times += fires_at (pattern, minute);
    if (fires_at (pattern, minute))
      cron->grain = common_divisor (cron->grain, minute * MINUTE);
  }
  for (int day = 0; day < CYCLE_DAYS; day++)
    days += fires_on (pattern, day * DAY);
  if (days * times == 0)
    return FALSE;

  cron->mean_gap = CYCLE_DAYS * DAY / (days * times);
  Wall wall = find_reading (pattern, 0, AHEAD);
  for (gint64 i = 0; cron->even && i < 7 * times; i++, wall += cron->mean_gap)
    cron->even = find_reading (pattern, wall + 1, AHEAD) == wall + cron->mean_gap;
  return TRUE;
}

/* Lower case, with one space between words and none around a comma. */
static void
tidy (const char *text, char *out)
{
  gboolean spaced = FALSE;

  for (char *end = out; *text != '\0'; text++) {
    gboolean is_no_break_space = g_str_has_prefix (text, "\xC2\xA0");
    if (g_ascii_isspace (*text) || is_no_break_space) {
      text += is_no_break_space;
      spaced = TRUE;
      continue;
    }
    if (spaced && end > out && end[-1] != ',' && *text != ',')
      *end++ = ' ';
    *end++ = g_ascii_tolower (*text);
    spaced = FALSE;
  }
}

gboolean
cron_parse (const char *text, Cron *cron, GError **error)
{
  *cron = (Cron){ 0 };
  if (strlen (text) > LONGEST_CRON)
    return fail (error, ERROR_PROJECT,
                 "the schedule is over %d characters" FIX "use ranges and steps", LONGEST_CRON);
  tidy (text, cron->text);

  g_auto (GStrv) words = g_strsplit (cron->text, " ", -1);
  gboolean is_phrase = words[0] != NULL
                       && (strpbrk (words[0], G_CSET_a_2_z) != NULL || strchr (text, ':') != NULL
                           || g_strcmp0 (words[1], "of") == 0)
                       && *words[0] != '@' && strchr (text, '*') == NULL;
  if (!(is_phrase ? phrase_parse : crontab_parse) (words, &cron->pattern, error))
    return FALSE;
  return measure (cron)
         || fail (error, ERROR_PROJECT,
                  "`%s` never fires: none of its months has such a day" FIX
                  "choose another day; in cron, L is a month's last",
                  cron->text);
}

const Cron *
cron_find (const char *text, GError **error)
{
  static GMutex lock;
  static GHashTable *known;
  Cron parsed;

  G_MUTEX_AUTO_LOCK (&lock, locker);
  if (known == NULL)
    known = g_hash_table_new (g_str_hash, g_str_equal);
  if (!g_hash_table_contains (known, text) && cron_parse (text, &parsed, error))
    g_hash_table_insert (known, g_strdup (text), g_memdup2 (&parsed, sizeof parsed));
  return g_hash_table_lookup (known, text);
}

gboolean
cron_equal (const Cron *a, const Cron *b)
{
  return memcmp (&a->pattern, &b->pattern, sizeof a->pattern) == 0;
}
