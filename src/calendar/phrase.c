/* The schedule grammar of BigQuery's scheduled queries:
 *
 *   every [N] (minutes | hours | days) [synchronized | from HH:MM to HH:MM] [on WEEKDAYS]
 *   (every | ORDINALS) WEEKDAYS [of MONTHS] [HH:MM]
 *   MONTHDAYS of MONTHS [HH:MM]
 *
 * `from DATE [HH:MM]` is tidemark's own. It says where an interval counts from, which BigQuery
 * keeps outside the schedule. */
#include "base/error.h"
#include "base/text.h"
#include "calendar/grammar.h"

#include <string.h>

#define INTERVAL_UNITS "minute minutes min mins hour hours days"

enum { EVERY_WEEKDAY = 0x7f, LONGEST_INTERVAL = 366 * MINUTES_A_DAY };

typedef struct {
  char *const *at; /* the next word */
  Pattern *pattern;
  GError **error;
} Reader;

/* The bits that one item of a list stands for, or 0. */
typedef guint32 (*ItemFunc) (const char *item);

static guint32
bit (int number)
{
  return number < 0 ? 0 : 1U << number;
}

static guint32
weekday_bits (const char *item)
{
  return g_str_equal (item, "day") ? EVERY_WEEKDAY : bit (weekday_number (item));
}

static guint32
month_bits (const char *item)
{
  if (g_str_equal (item, "quarter"))
    return bit (1) | bit (4) | bit (7) | bit (10);
  return g_str_equal (item, "month") ? EVERY_MONTH : bit (month_number (item));
}

static guint32
month_day_bits (const char *item)
{
  return bit (bounded_number (item, 1, 31));
}

static guint32
ordinal_bits (const char *item)
{
  static const char *const ordinals[] = { "1st first",  "2nd second", "3rd third",
                                          "4th fourth", "5th fifth",  "last" };

  for (int i = 0; i < (int) G_N_ELEMENTS (ordinals); i++)
    if (text_among (item, ordinals[i]))
      return bit (i + 1);
  return g_str_equal (item, "every") ? EVERY_WEEK : 0;
}

static gboolean
expected (const Reader *reader, const char *what)
{
  g_autofree char *found =
      *reader->at != NULL ? g_strdup_printf ("`%s`", *reader->at) : g_strdup ("nothing more");
  return fail (reader->error, ERROR_PROJECT,
               "expected %s in the schedule, but found %s" FIX
               "write one like `every 15 minutes`, `every day 09:00`, `1 of month 00:00`, "
               "`first monday of month 15:30` or \"30 5 * * mon-fri\"",
               what, found);
}

static gboolean
take_word (Reader *reader, const char *spellings)
{
  gboolean found = *reader->at != NULL && text_among (*reader->at, spellings);
  reader->at += found;
  return found;
}

/* 0 unless the next word is such a list. */
static guint32
take_list (Reader *reader, ItemFunc item_bits)
{
  g_auto (GStrv) items = g_strsplit (*reader->at != NULL ? *reader->at : "", ",", -1);
  guint32 bits = 0;

  for (char **item = items; *item != NULL; item++) {
    if (item_bits (*item) == 0)
      return 0;
    bits |= item_bits (*item);
  }
  reader->at += bits != 0;
  return bits;
}

static gboolean
take_time (Reader *reader, int *minute_of_day)
{
  g_auto (GStrv) parts = g_strsplit (*reader->at != NULL ? *reader->at : "", ":", -1);
  gboolean is_pair = g_strv_length (parts) == 2 && strlen (parts[1]) == 2;
  int hour = is_pair ? bounded_number (parts[0], 0, 23) : -1;
  int minute = is_pair ? bounded_number (parts[1], 0, 59) : -1;

  if (hour < 0 || minute < 0)
    return expected (reader, "a time from 00:00 to 23:59");
  *minute_of_day = hour * 60 + minute;
  reader->at++;
  return TRUE;
}

/* `to` is inclusive, and may lie past midnight. */
static void
set_times (Pattern *pattern, int from, int to, int step)
{
  for (int at = from; at <= to + (to < from ? MINUTES_A_DAY : 0); at += step)
    pattern->minutes[at / 60 % 24] |= G_GUINT64_CONSTANT (1) << at % 60;
}

static gboolean
read_weekdays (Reader *reader, guint32 weeks)
{
  guint32 days = take_list (reader, weekday_bits);

  for (int day = 0; day < 7; day++)
    reader->pattern->weekdays[day] = days & bit (day) ? (guint8) weeks : 0;
  if (days == EVERY_WEEKDAY && weeks != EVERY_WEEK)
    return fail (reader->error, ERROR_PROJECT,
                 "an ordinal before `day` would mean a whole week of days" FIX
                 "write `1 of month 00:00` for the first day, or \"0 0 L * *\" for the last");
  return days != 0 || expected (reader, "`day` or a day of the week");
}

static gboolean
read_anchor (Reader *reader, Wall *anchor)
{
  const char *date = *reader->at++;
  int time = 0;

  if (!instant_parse (date, zone_utc (), anchor, reader->error)
      || (*reader->at != NULL && !take_time (reader, &time)))
    return FALSE;
  *anchor = floor_to (*anchor, MINUTE) + time * MINUTE;
  return TRUE;
}

static gboolean
read_hours (Reader *reader, int *from, int *to)
{
  return take_time (reader, from) && (take_word (reader, "to") || expected (reader, "`to`"))
         && take_time (reader, to);
}

static gboolean
read_interval (Reader *reader)
{
  int count = g_ascii_isdigit (**reader->at) ? bounded_number (*reader->at++, 1, 1000000) : 1;
  const char *unit = *reader->at;
  Wall anchor = 0;
  int from = 0, to = -1;

  if (!take_word (reader, INTERVAL_UNITS " day"))
    return expected (reader, "`minutes` or `hours`");
  int step = count * (*unit == 'm' ? 1 : *unit == 'h' ? 60 : MINUTES_A_DAY);
  if (count < 0 || step > LONGEST_INTERVAL)
    return fail (reader->error, ERROR_PROJECT,
                 "an interval is a whole number, from a minute to a year" FIX
                 "write one like `every 15 minutes`");

  gboolean synchronized = take_word (reader, "synchronized");
  if (!synchronized && take_word (reader, "from")) {
    gboolean is_date = *reader->at != NULL && strchr (*reader->at, '-') != NULL;
    if (!(is_date ? read_anchor (reader, &anchor) : read_hours (reader, &from, &to)))
      return FALSE;
  }
  gboolean on_days = take_word (reader, "on");
  if (on_days && !read_weekdays (reader, EVERY_WEEK))
    return FALSE;

  Wall phase = anchor - floor_to (anchor, step * MINUTE);
  if (to >= 0)
    set_times (reader->pattern, from, to, step);
  else if (MINUTES_A_DAY % step == 0)
    set_times (reader->pattern, (int) (phase / MINUTE), MINUTES_A_DAY - 1, step);
  else if (!synchronized && !on_days)
    *reader->pattern = (Pattern){ .interval = step * MINUTE, .anchor = phase };
  else
    return fail (reader->error, ERROR_PROJECT,
                 "with `%s`, the interval must divide 24 hours" FIX
                 "change it, or give each day's times with `from 00:00 to 23:59`",
                 on_days ? "on" : "synchronized");
  return TRUE;
}

static gboolean
read_days (Reader *reader)
{
  Pattern *pattern = reader->pattern;
  guint32 weeks = take_list (reader, ordinal_bits);
  int time = 0;

  if (weeks != 0 && !read_weekdays (reader, weeks))
    return FALSE;
  if (weeks == 0 && (pattern->month_days = take_list (reader, month_day_bits)) == 0)
    return expected (reader, "`every`, an ordinal, or a day from 1 to 31");
  if (take_word (reader, "of") && (pattern->months = take_list (reader, month_bits)) == 0)
    return expected (reader, "`month`, `quarter` or a month's name");
  if ((take_word (reader, "at") || *reader->at != NULL) && !take_time (reader, &time))
    return FALSE;
  set_times (pattern, time, time, 1);
  return TRUE;
}

gboolean
phrase_parse (char *const *words, Pattern *pattern, GError **error)
{
  gboolean is_interval = g_str_equal (words[0], "every") && words[1] != NULL
                         && (g_ascii_isdigit (*words[1]) || text_among (words[1], INTERVAL_UNITS));
  Reader reader = { words + is_interval, pattern, error };

  pattern->months = EVERY_MONTH;
  pattern->month_days = EVERY_DAY;
  memset (pattern->weekdays, EVERY_WEEK, sizeof pattern->weekdays);
  return (is_interval ? read_interval (&reader) : read_days (&reader))
         && (*reader.at == NULL || expected (&reader, "nothing more"));
}
