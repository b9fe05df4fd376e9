/* A scheduled query's destination template. */
#include "project/scheduled.h"

#include <string.h>

#define PLACEHOLDER                                           \
  "\\{run_(date|time)(?:([-+])((?:\\d+(?:\\.\\d+)?[hms])+))?" \
  "(?:\\|\"((?:[^\"\\\\]|\\\\.)+)\")?\\}"

enum { KIND = 1, SIGN, OFFSET, FORMAT };

/* "" if the group took no part in the match. */
static char *
fetch (const GMatchInfo *match, int group)
{
  return group < g_match_info_get_match_count (match) ? g_match_info_fetch (match, group)
                                                      : g_strdup ("");
}

/* Several placeholders make one suffix, provided that they speak of the same time. */
static gboolean
add_placeholder (const GMatchInfo *match, Destination *destination)
{
  g_autofree char *kind = fetch (match, KIND);
  g_autofree char *sign = fetch (match, SIGN);
  g_autofree char *span = fetch (match, OFFSET);
  g_autofree char *format = fetch (match, FORMAT);
  g_autofree char *earlier = g_steal_pointer (&destination->format);
  Duration length = { 0 };

  if (*format == '\0' && g_str_equal (kind, "date"))
    g_set_str (&format, DATE_SUFFIX);
  if (*format == '\0' || (*span != '\0' && !duration_parse (span, &length, NULL)))
    return FALSE;

  gint64 offset = g_strcmp0 (sign, "-") == 0 ? -length.micros : length.micros;
  g_autofree char *sample = wall_format (0, format);
  gboolean agrees = earlier == NULL || offset == destination->offset;
  destination->format = g_strconcat (earlier != NULL ? earlier : "", format, NULL);
  destination->offset = offset;
  return agrees && sample != NULL && strpbrk (format, "\\'\r\n") == NULL;
}

gboolean
destination_parse (const char *template, Destination *destination, GError **error)
{
  g_autoptr (GRegex) placeholder = g_regex_new (PLACEHOLDER, 0, 0, NULL);
  g_autoptr (GRegex) spaced = g_regex_new ("[-_]*" PLACEHOLDER, 0, 0, NULL);
  g_autoptr (GMatchInfo) match = NULL;
  g_autofree char *rest = g_regex_replace_literal (spaced, template, -1, 0, "", 0, NULL);
  const char *dollar = strchr (rest, '$');
  gsize lead = *template == '{' ? strspn (rest, "-_") : 0;
  gboolean ok = strpbrk (rest, "{}") == NULL && (dollar == NULL || dollar[1] == '\0');

  *destination = (Destination){ .table = g_strndup (rest + lead, strcspn (rest + lead, "${")),
                                .partition = dollar != NULL };
  for (g_regex_match (placeholder, template, 0, &match); g_match_info_matches (match);
       g_match_info_next (match, NULL))
    ok &= add_placeholder (match, destination);
  return (ok && (destination->format != NULL || dollar == NULL))
         || fail (error, ERROR_PROJECT, "the destination template `%s` is not understood",
                  template);
}

void
destination_clear (Destination *destination)
{
  g_free (destination->table);
  g_free (destination->format);
}
