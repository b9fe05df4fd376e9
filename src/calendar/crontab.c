/* Five-field cron. */
#include "base/error.h"
#include "base/text.h"
#include "calendar/grammar.h"

#include <string.h>

typedef struct {
  const char *name;
  int least, most;
  int cycle; /* how many values there are: both 0 and 7 are Sunday */
  int (*by_name) (const char *name);
} Field;

enum { MINUTES, HOURS, MONTH_DAYS, MONTHS, WEEKDAYS, FIELD_COUNT };

static const Field fields[FIELD_COUNT] = {
  { "minute", 0, 59, 60, NULL },
  { "hour", 0, 23, 24, NULL },
  { "day of the month", 1, 31, 31, NULL },
  { "month", 1, 12, 12, month_number },
  { "day of the week", 0, 7, 7, weekday_number },
};

static int
read_value (const Field *field, const char *text)
{
  return field->by_name != NULL && g_ascii_isalpha (*text)
             ? field->by_name (text)
             : bounded_number (text, field->least, field->most);
}

static gboolean
is_any (const char *text)
{
  return text_among (text, "* ?");
}

/* Ends `text` at `mark`, and returns what followed it, or NULL. */
static char *
cut_at (char *text, char mark)
{
  char *at = strchr (text, mark);
  if (at != NULL)
    *at++ = '\0';
  return at;
}

/* A value or a range, with or without a step. A range may wrap round, as fri-mon does. */
static gboolean
add_range (const Field *field, const char *item, guint64 *values)
{
  g_autofree char *from = g_strdup (item);
  const char *by = cut_at (from, '/');
  const char *to = cut_at (from, '-');
  gboolean any = is_any (from) && to == NULL;
  int step = by != NULL ? bounded_number (by, 1, field->cycle) : 1;
  int first = any ? field->least : read_value (field, from);
  int last = to != NULL ? read_value (field, to) : any || by != NULL ? field->most : first;

  if (step < 0 || first < 0 || last < 0)
    return FALSE;
  for (int value = first; value <= last + (last < first ? field->cycle : 0); value += step)
    *values |= G_GUINT64_CONSTANT (1) << (field->least + (value - field->least) % field->cycle);
  return TRUE;
}

/* mon#2 is a month's second Monday, and 5L its last Friday. */
static gboolean
add_nth_weekday (const char *item, Pattern *pattern)
{
  g_autofree char *name = g_strdup (item);
  const char *nth = cut_at (name, '#');
  gboolean is_last = nth == NULL && g_str_has_suffix (name, "l");

  if (is_last)
    name[strlen (name) - 1] = '\0';
  int day = read_value (&fields[WEEKDAYS], name);
  int week = nth != NULL ? bounded_number (nth, 1, 5) : -1;
  if (day < 0 || (week < 0 && !is_last))
    return FALSE;
  pattern->weekdays[day % 7] |= is_last ? LAST_WEEK : 1 << week;
  return TRUE;
}

static gboolean
read_field (int index, const char *text, guint64 *values, Pattern *pattern, GError **error)
{
  const Field *field = &fields[index];
  g_auto (GStrv) items = g_strsplit (text, ",", -1);

  for (char **item = items; *item != NULL; item++)
    if (index == MONTH_DAYS && g_str_equal (*item, "l"))
      *values |= LAST_DAY;
    else if (!add_range (field, *item, values)
             && !(index == WEEKDAYS && add_nth_weekday (*item, pattern)))
      return fail (error, ERROR_PROJECT,
                   "the %s cannot be `%s`" FIX
                   "use *, or values from %d to %d%s in lists (1,3), ranges (1-5) and steps (*/2)",
                   field->name, *item, field->least, field->most,
                   field->by_name != NULL ? " or their names," : "");
  return TRUE;
}

static gboolean
read_nickname (const char *word, Pattern *pattern, GError **error)
{
  static const char *const nicknames[][2] = {
    { "@hourly", "0 * * * *" },  { "@daily @midnight", "0 0 * * *" },  { "@weekly", "0 0 * * 0" },
    { "@monthly", "0 0 1 * *" }, { "@yearly @annually", "0 0 1 1 *" },
  };

  for (gsize i = 0; i < G_N_ELEMENTS (nicknames); i++)
    if (text_among (word, nicknames[i][0])) {
      g_auto (GStrv) words = g_strsplit (nicknames[i][1], " ", -1);
      return crontab_parse (words, pattern, error);
    }
  return fail (error, ERROR_PROJECT,
               "`%s` names no times" FIX "use @hourly, @daily, @weekly, @monthly or @yearly", word);
}

gboolean
crontab_parse (char *const *words, Pattern *pattern, GError **error)
{
  guint count = g_strv_length ((char **) words);
  guint64 values[FIELD_COUNT] = { 0 };

  if (count == 1 && *words[0] == '@')
    return read_nickname (words[0], pattern, error);
  if (count != FIELD_COUNT)
    return fail (error, ERROR_PROJECT,
                 "cron has five fields, not %u" FIX
                 "give the minute, hour, day of the month, month and day of the week, as in "
                 "\"30 5 * * mon-fri\"; or write `every day 05:30`",
                 count);
  for (int i = 0; i < FIELD_COUNT; i++)
    if (!read_field (i, words[i], &values[i], pattern, error))
      return FALSE;

  for (int hour = 0; hour < 24; hour++)
    pattern->minutes[hour] = values[HOURS] >> hour & 1 ? values[MINUTES] : 0;
  for (int day = 0; day < 7; day++)
    pattern->weekdays[day] |= values[WEEKDAYS] >> day & 1 ? EVERY_WEEK : 0;
  pattern->months = (guint32) values[MONTHS];
  pattern->month_days = (guint32) values[MONTH_DAYS];
  pattern->either = !is_any (words[MONTH_DAYS]) && !is_any (words[WEEKDAYS]);
  return TRUE;
}
