#include "calendar/zone.h"

#include "base/error.h"
#include "base/text.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct Zone {
  const char *name;
  GTimeZone *rules; /* NULL for UTC */
};

static const Zone utc = { "UTC", NULL };

const Zone *
zone_utc (void)
{
  return &utc;
}

/* Every name in the zone database, from the index that it ships with. */
static GPtrArray *
known_zone_names (void)
{
  GPtrArray *names = g_ptr_array_new_with_free_func (g_free);
  const char *folder = g_getenv ("TZDIR");
  g_autofree char *path = g_build_filename (folder ? folder : ZONEINFO_DIR, "tzdata.zi", NULL);
  g_autofree char *index = NULL;

  if (!g_file_get_contents (path, &index, NULL, NULL))
    return names;
  g_auto (GStrv) lines = g_strsplit (index, "\n", -1);
  for (char **line = lines; *line != NULL; line++) {
    if (**line == 'Z')
      g_ptr_array_add (names, g_strndup (*line + 2, strcspn (*line + 2, " ")));
    else if (**line == 'L')
      g_ptr_array_add (names, g_strdup (strrchr (*line, ' ') + 1));
  }
  return names;
}

/* "UTC-8" means eight hours behind to people, but ahead to POSIX. Etc/GMT+8 is unambiguous. */
static char *
offset_zone_name (const char *name)
{
  if (g_ascii_strncasecmp (name, "UTC", 3) == 0 || g_ascii_strncasecmp (name, "GMT", 3) == 0)
    name += 3;
  if (*name != '+' && *name != '-')
    return NULL;

  char *rest;
  long hours = strtol (name, &rest, 10);
  if (rest == name || hours < -12 || hours > 14 || (*rest != '\0' && !g_str_equal (rest, ":00")))
    return NULL;
  return hours == 0 ? g_strdup ("UTC") : g_strdup_printf ("Etc/GMT%+ld", -hours);
}

static char *
canonical_zone_name (const char *name, GError **error)
{
  char *offset = offset_zone_name (name);
  if (offset != NULL)
    return offset;

  /* GLib also takes paths and POSIX rules, which engines do not. */
  if (strchr (name, '/') != NULL && g_ascii_isupper (*name) && strpbrk (name, ".,:") == NULL) {
    g_autoptr (GTimeZone) rules = g_time_zone_new_identifier (name);
    if (rules != NULL)
      return g_strdup (name);
  }

  g_autoptr (GPtrArray) names = known_zone_names ();
  int found = text_index (names, name);
  if (found >= 0)
    return g_strdup (ITEM (names, found));

  g_autofree char *advice = text_suggest (name, names);
  fail (error, ERROR_PROJECT,
        "unknown time zone `%s`" FIX "%s (zones are names such as UTC or America/New_York)", name,
        advice);
  return NULL;
}

const Zone *
zone_find (const char *name, GError **error)
{
  static const char utc_names[] = "UTC Z GMT Etc/UTC Etc/GMT";
  static GMutex lock;
  static GHashTable *zones;

  if (text_among (name, utc_names))
    return &utc;

  G_MUTEX_AUTO_LOCK (&lock, locker);
  if (zones == NULL)
    zones = g_hash_table_new (g_str_hash, g_str_equal);
  Zone *zone = g_hash_table_lookup (zones, name);
  if (zone != NULL)
    return zone;

  g_autofree char *canonical = canonical_zone_name (name, error);
  if (canonical == NULL)
    return NULL;
  if (text_among (canonical, utc_names))
    return &utc;
  zone = g_hash_table_lookup (zones, canonical);
  if (zone != NULL)
    return zone;

  GTimeZone *rules = g_time_zone_new_identifier (canonical);
  if (rules == NULL) {
    fail (error, ERROR_PROJECT, "no rules for time zone `%s`" FIX "install tzdata", canonical);
    return NULL;
  }
  zone = g_new (Zone, 1);
  *zone = (Zone){ g_intern_string (canonical), rules };
  g_hash_table_insert (zones, (char *) zone->name, zone);
  return zone;
}

const char *
zone_name (const Zone *zone)
{
  return zone->name;
}

gint64
zone_offset (const Zone *zone, Instant instant)
{
  if (zone->rules == NULL)
    return 0;
  int interval = g_time_zone_find_interval (zone->rules, G_TIME_TYPE_UNIVERSAL,
                                            floor_to (instant, SECOND) / SECOND);
  return g_time_zone_get_offset (zone->rules, interval) * SECOND;
}

Wall
zone_wall (const Zone *zone, Instant instant)
{
  return instant + zone_offset (zone, instant);
}

Instant
zone_transition (const Zone *zone, Instant from, Instant to)
{
  gint64 before = zone_offset (zone, from);
  while (to - from > 1) {
    Instant middle = from + (to - from) / 2;
    if (zone_offset (zone, middle) == before)
      from = middle;
    else
      to = middle;
  }
  return to;
}

Instant
zone_instant (const Zone *zone, Wall wall)
{
  gint64 before = zone_offset (zone, wall - DAY);
  gint64 after = zone_offset (zone, wall + DAY);
  if (before == after)
    return wall - before;

  Instant change = zone_transition (zone, wall - DAY, wall + DAY);
  return wall - before < change ? wall - before : MAX (wall - after, change);
}

/* Reads `least` to `most` digits. */
static gboolean
take_number (const char **at, gsize least, gsize most, int *number)
{
  gsize digits = MIN (strspn (*at, "0123456789"), most);
  if (digits < least)
    return FALSE;
  for (*number = 0; digits > 0; digits--)
    *number = *number * 10 + *(*at)++ - '0';
  return TRUE;
}

static gboolean
take_any (const char **at, const char *characters)
{
  if (**at == '\0' || strchr (characters, **at) == NULL)
    return FALSE;
  (*at)++;
  return TRUE;
}

static gboolean
take_date (const char **at, Wall *wall)
{
  Date date = { 0, 1, 1 };
  gboolean compact = strspn (*at, "0123456789") == 8;

  if (!take_number (at, 4, 4, &date.year))
    return FALSE;
  if ((compact || take_any (at, "-/.")) && !take_number (at, 1, 2, &date.month))
    return FALSE;
  if ((compact || take_any (at, "-/.")) && !take_number (at, 1, 2, &date.day))
    return FALSE;
  if (date.year < 1000 || date.year > 9000 || date.month > 12
      || !g_date_valid_dmy ((GDateDay) date.day, (GDateMonth) date.month, (GDateYear) date.year))
    return FALSE;
  *wall = wall_from_date (date);
  return TRUE;
}

static gboolean
take_time (const char **at, Wall *wall)
{
  int hour = 0, minute = 0, second = 0;

  if (!take_number (at, 1, 2, &hour) || !take_any (at, ":") || !take_number (at, 2, 2, &minute))
    return FALSE;
  if (take_any (at, ":") && !take_number (at, 2, 2, &second))
    return FALSE;
  *wall += hour * HOUR + minute * MINUTE + second * SECOND;
  if (take_any (at, "."))
    for (gint64 unit = SECOND / 10; g_ascii_isdigit (**at); unit /= 10)
      *wall += (*(*at)++ - '0') * unit;
  return hour < 24 && minute < 60 && second < 60;
}

static gboolean
parse_offset (const char *at, gint64 *offset)
{
  int hours = 0, minutes = 0, sign = *at == '-' ? -1 : 1;

  *offset = 0;
  if (text_among (at, "Z UTC"))
    return TRUE;
  if (!take_any (&at, "+-") || !take_number (&at, 2, 2, &hours))
    return FALSE;
  if ((take_any (&at, ":") || *at != '\0') && !take_number (&at, 2, 2, &minutes))
    return FALSE;
  *offset = sign * (hours * HOUR + minutes * MINUTE);
  return *at == '\0' && hours < 24 && minutes < 60;
}

gboolean
instant_parse (const char *text, const Zone *zone, Instant *instant, GError **error)
{
  const char *at = text;
  Wall wall = 0;
  gint64 offset = 0;

  if (take_date (&at, &wall) && (!take_any (&at, "Tt ") || take_time (&at, &wall))) {
    at += strspn (at, " ");
    if (*at == '\0' || parse_offset (at, &offset)) {
      *instant = *at == '\0' ? zone_instant (zone, wall) : wall - offset;
      return TRUE;
    }
  }
  return fail (error, ERROR_PROJECT,
               "`%s` is not a date or time" FIX "write a real date with the year first: "
               "2024-03-01, \"2024-03-01 09:30\" or 2024-03-01T09:30:00Z",
               text);
}

char *
instant_format (Instant instant, const Zone *zone)
{
  /* ISO 8601 cannot spell the odd seconds of a local mean time. */
  gint64 offset = zone_offset (zone, instant) / MINUTE * MINUTE;
  g_autofree char *wall = wall_format (
      instant + offset, instant % SECOND == 0 ? "%Y-%m-%dT%H:%M:%S" : "%Y-%m-%dT%H:%M:%S.%f");
  if (offset == 0)
    return g_strconcat (wall, "Z", NULL);
  return g_strdup_printf ("%s%c%02d:%02d", wall, offset < 0 ? '-' : '+',
                          (int) (ABS (offset) / HOUR), (int) (ABS (offset) / MINUTE % 60));
}
