#include "calendar/grammar.h"

#include <string.h>

static int
find_name (const char *const *names, const char *name)
{
  for (int i = 0; names[i] != NULL && strlen (name) >= 3; i++)
    if (g_ascii_strncasecmp (name, names[i], strlen (name)) == 0)
      return i;
  return -1;
}

const char *const weekday_names[] = { "sunday",   "monday", "tuesday",  "wednesday",
                                      "thursday", "friday", "saturday", NULL };

int
weekday_number (const char *name)
{
  return find_name (weekday_names, name);
}

int
month_number (const char *name)
{
  static const char *const names[] = { "january",  "february", "march",  "april",     "may",
                                       "june",     "july",     "august", "september", "october",
                                       "november", "december", NULL };
  int index = find_name (names, name);
  return index < 0 ? -1 : index + 1;
}

int
bounded_number (const char *text, int least, int most)
{
  guint64 number;
  return g_ascii_string_to_unsigned (text, 10, (guint64) least, (guint64) most, &number, NULL)
             ? (int) number
             : -1;
}
