#include "base/amount.h"

#include "base/text.h"

/* A comma only groups thousands, so that "1,5" is refused rather than read as 15. */
#define NUMBER "((?:[1-9][0-9]{0,2}(?:[,_][0-9]{3})+|[0-9]+)(?:\\.[0-9]*)?|\\.[0-9]+)"

/* Just under 2^63. */
#define MOST_BYTES 9e18

/* The pattern's groups, the first of which is a NUMBER; or NULL. */
static GStrv
match_amount (const char *pattern, const char *text, double *number)
{
  g_autoptr (GRegex) regex = g_regex_new (pattern, G_REGEX_CASELESS, 0, NULL);
  g_autoptr (GMatchInfo) match = NULL;

  if (!g_utf8_validate (text, -1, NULL) || !g_regex_match (regex, text, 0, &match))
    return NULL;
  GStrv groups = g_match_info_fetch_all (match);
  g_autoptr (GString) digits = g_string_new (groups[1]);
  g_string_replace (digits, ",", "", 0);
  g_string_replace (digits, "_", "", 0);
  *number = g_ascii_strtod (digits->str, NULL);
  return groups;
}

gboolean
bytes_parse (const char *text, gint64 *bytes, GError **error)
{
  double number = 0;
  g_auto (GStrv) groups =
      match_amount ("^\\s*" NUMBER "\\s*((?:[kmgtp]i?)?)(?:b|bytes?)?\\s*$", text, &number);

  if (groups == NULL)
    return fail (error, ERROR_PROJECT,
                 "`%s` is not a size" FIX "write a number and a unit, as in `10 GB` or `1.5 TiB`",
                 text);
  const char *unit = groups[2];
  for (const char *prefix = "kmgtp"; *unit != '\0' && *prefix != '\0'; prefix++) {
    number *= unit[1] != '\0' ? 1024 : 1000;
    if (*prefix == g_ascii_tolower (*unit))
      break;
  }
  if (number > MOST_BYTES)
    return fail (error, ERROR_PROJECT, "`%s` is too large a size" FIX "write `off` for no cap",
                 text);
  *bytes = (gint64) (number + 0.5);
  return TRUE;
}

gboolean
dollars_parse (const char *text, double *dollars, GError **error)
{
  g_auto (GStrv) groups = match_amount (
      "^\\s*(?:(?:us)?\\$|usd)?\\s*" NUMBER "\\s*(?:\\$|usd|dollars?)?\\s*$", text, dollars);

  return (groups != NULL && *dollars < 1e12)
         || fail (error, ERROR_PROJECT,
                  "`%s` is not a sum in dollars" FIX
                  "write `$5` or `0.25`; in a shell, leave out the $",
                  text);
}

char *
bytes_format (gint64 bytes)
{
  const char *prefix = "KMGTPE";
  double number = (double) bytes / 1024;

  if (bytes < 1024)
    return g_strdup_printf ("%" G_GINT64_FORMAT " B", bytes);
  for (; number >= 1023.5; prefix++)
    number /= 1024;
  return g_strdup_printf ("%.*f %ciB", number < 9.995 ? 2 : number < 99.95, number, *prefix);
}

char *
dollars_format (double dollars)
{
  int places = 2;
  double scaled = dollars * 100;

  if (dollars >= 0.01 || dollars <= 0) {
    gint64 cents = (gint64) (scaled + 0.5);
    g_autofree char *whole = text_number (cents / 100);
    return g_strdup_printf ("$%s.%02d", whole, (int) (cents % 100));
  }
  for (; scaled < 10 && places < 6; places++)
    scaled *= 10;
  return g_strdup_printf ("$%.*f", places, dollars);
}
