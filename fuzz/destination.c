/* The destination templates of BigQuery's scheduled queries. */
#include "fuzz.h"
#include "project/scheduled.h"

void
fuzz_text (const char *text)
{
  g_auto (Destination) destination = { 0 };
  GError *error = NULL;

  fuzz_check (destination_parse (text, &destination, &error), &error);
  g_assert_true (destination.table != NULL && g_utf8_validate (destination.table, -1, NULL));
}
