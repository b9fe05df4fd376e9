#include "base/text.h"

#include <string.h>

enum { LONGEST_COMPARED = 64, MOST_LISTED = 24 };

gboolean
text_same (const char *a, const char *b)
{
  return a == NULL || b == NULL ? a == b : g_ascii_strcasecmp (a, b) == 0;
}

gboolean
text_among (const char *word, const char *words)
{
  gsize length = strlen (word);
  while (*words != '\0') {
    gsize span = strcspn (words, " ");
    if (span == length && g_ascii_strncasecmp (words, word, length) == 0)
      return TRUE;
    words += span + (words[span] == ' ');
  }
  return FALSE;
}

int
text_index (const GPtrArray *list, const char *word)
{
  for (guint i = 0; list != NULL && i < list->len; i++)
    if (text_same (ITEM (list, i), word))
      return (int) i;
  return -1;
}

char *
text_join (const GPtrArray *list, const char *separator)
{
  GString *out = g_string_new (NULL);
  for (guint i = 0; list != NULL && i < list->len; i++)
    g_string_append (text_next (out, separator), ITEM (list, i));
  return g_string_free (out, FALSE);
}

GString *
text_next (GString *out, const char *separator)
{
  return out->len > 0 ? g_string_append (out, separator) : out;
}

/* Insertions, deletions, substitutions and swaps of neighbours. */
static guint
edit_distance (const char *a, const char *b)
{
  gsize rows = MIN (strlen (a), LONGEST_COMPARED);
  gsize columns = MIN (strlen (b), LONGEST_COMPARED);
  guint cost[LONGEST_COMPARED + 1][LONGEST_COMPARED + 1] = { { 0 } };

  for (gsize i = 0; i <= rows; i++)
    for (gsize j = 0; j <= columns; j++) {
      if (i == 0 || j == 0) {
        cost[i][j] = (guint) (i + j);
        continue;
      }
      guint differs = g_ascii_tolower (a[i - 1]) != g_ascii_tolower (b[j - 1]);
      guint best = MIN (cost[i - 1][j], cost[i][j - 1]) + 1;
      best = MIN (best, cost[i - 1][j - 1] + differs);
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
        best = MIN (best, cost[i - 2][j - 2] + 1);
      cost[i][j] = best;
    }
  return cost[rows][columns];
}

char *
text_suggest (const char *word, const GPtrArray *choices)
{
  const char *nearest = NULL;
  guint least = (guint) MIN (strlen (word), LONGEST_COMPARED) / 3 + 2;

  for (guint i = 0; i < choices->len; i++) {
    guint distance = edit_distance (word, ITEM (choices, i));
    if (distance < least) {
      least = distance;
      nearest = ITEM (choices, i);
    }
  }
  if (nearest != NULL)
    return g_strdup_printf ("did you mean `%s`?", nearest);
  if (choices->len == 0 || choices->len > MOST_LISTED)
    return g_strdup ("check the spelling");

  g_autofree char *all = text_join (choices, ", ");
  return g_strdup_printf ("use one of: %s", all);
}

char *
text_number (gint64 number)
{
  GString *out = g_string_new (NULL);
  g_string_printf (out, "%" G_GINT64_FORMAT, number);
  for (gssize at = (gssize) out->len - 3; at > (number < 0); at -= 3)
    g_string_insert_c (out, at, ',');
  return g_string_free (out, FALSE);
}

char *
text_count (gint64 number, const char *noun)
{
  g_autofree char *digits = text_number (number);
  return g_strdup_printf ("%s %s%s", digits, noun, number == 1 ? "" : "s");
}

gint64
text_hash (const char *text)
{
  g_autofree char *digest = g_compute_checksum_for_string (G_CHECKSUM_SHA256, text, -1);
  digest[16] = '\0';
  return (gint64) (g_ascii_strtoull (digest, NULL, 16) >> 1);
}
