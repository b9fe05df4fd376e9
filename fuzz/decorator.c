/* dbq's `[table@]` and `_tz(TIME)`. */
#include "sql/decorator.h"

#include "fuzz.h"

#include <string.h>

void
fuzz_text (const char *text)
{
  g_autofree char *folded = g_ascii_strdown (text, -1);
  gboolean is_plain = strchr (text, '@') == NULL && strstr (folded, "_tz") == NULL;

  for (Flavor flavor = FLAVOR_COMMON; flavor <= FLAVOR_TRINO; flavor++) {
    guint placeholders = 0;
    GError *error = NULL;
    Decoration decoration = {
      .range = "-10800000-",
      .zone = flavor == FLAVOR_COMMON ? zone_find ("Asia/Tokyo", NULL) : NULL,
      .shift = -9 * HOUR,
      .is_legacy = decorator_is_legacy (text, flavor, &placeholders),
    };
    g_autofree char *sql = decorator_apply (text, flavor, ORIGIN, &decoration, &error);
    if (!fuzz_check (sql != NULL, &error))
      continue;
    if (is_plain)
      g_assert_cmpstr (sql, ==, text);
    /* A placeholder that stayed would scan the whole table. */
    decorator_is_legacy (sql, flavor, &placeholders);
    g_assert_cmpuint (placeholders, ==, 0);
  }
}
