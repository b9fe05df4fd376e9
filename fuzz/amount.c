/* Sizes and sums of money. */
#include "base/amount.h"

#include "fuzz.h"

#include <math.h>

/* A negative cap would read as no cap at all. */
void
fuzz_text (const char *text)
{
  GError *error = NULL;
  gint64 bytes = 0;
  double dollars = 0;

  if (fuzz_check (bytes_parse (text, &bytes, &error), &error)) {
    g_assert_cmpint (bytes, >=, 0);
    g_free (bytes_format (bytes));
  }
  if (fuzz_check (dollars_parse (text, &dollars, &error), &error)) {
    g_assert_true (isfinite (dollars) && dollars >= 0);
    g_free (dollars_format (dollars));
  }
}
