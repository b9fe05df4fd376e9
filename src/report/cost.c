#include "report/cost.h"

Total
total_of (Cost cost)
{
  return (Total){ cost.bytes,
                  cost.full_bytes,
                  cost_dollars (cost.bytes, cost.price),
                  cost_dollars (cost.full_bytes, cost.price),
                  cost.price < 0,
                  0 };
}

void
total_add (Total *total, Cost cost)
{
  if (cost.bytes < 0) {
    total->unknown++;
    return;
  }
  /* A full scan that is not known claims no saving. */
  cost.full_bytes = cost.full_bytes >= 0 ? cost.full_bytes : cost.bytes;
  Total part = total_of (cost);
  total->bytes = MAX (total->bytes, 0) + part.bytes;
  total->full_bytes = MAX (total->full_bytes, 0) + part.full_bytes;
  total->is_estimate |= part.is_estimate;
  if (part.dollars >= 0) {
    total->dollars = MAX (total->dollars, 0) + part.dollars;
    total->full_dollars = MAX (total->full_dollars, 0) + part.full_dollars;
  }
}

static json_t *
json_bytes (gint64 bytes)
{
  return bytes >= 0 ? json_integer (bytes) : json_null ();
}

static json_t *
json_dollars (double dollars)
{
  return dollars >= 0 ? json_real (dollars) : json_null ();
}

json_t *
json_with_spent (json_t *object, gint64 bytes, double dollars)
{
  json_object_set_new (object, "bytes", json_bytes (bytes));
  json_object_set_new (object, "dollars", json_dollars (dollars));
  return object;
}

static gint64
saved_bytes (Total total)
{
  return total.full_bytes >= 0 ? MAX (total.full_bytes - total.bytes, 0) : BYTES_UNKNOWN;
}

static double
saved_dollars (Total total)
{
  return total.full_dollars >= 0 ? MAX (total.full_dollars - total.dollars, 0) : NOT_BILLED;
}

json_t *
total_json (Total total)
{
  return json_pack ("{so so so so so so sb}", "bytes", json_bytes (total.bytes), "dollars",
                    json_dollars (total.dollars), "full_bytes", json_bytes (total.full_bytes),
                    "full_dollars", json_dollars (total.full_dollars), "saved_bytes",
                    json_bytes (saved_bytes (total)), "saved_dollars",
                    json_dollars (saved_dollars (total)), "estimate",
                    total.is_estimate && total.bytes >= 0);
}

char *
total_describe_saving (Total total)
{
  if (saved_bytes (total) <= 0)
    return NULL;

  /* Rounded down, so that only reading nothing saves 100%. */
  gint64 permille = (gint64) (1000 * ((double) saved_bytes (total) / (double) total.full_bytes));
  g_autofree char *saved = cost_describe (saved_bytes (total), saved_dollars (total));
  return g_strdup_printf ("%s, or %.1f%%", saved, (double) permille / 10);
}

char *
total_describe (Total total)
{
  g_autofree char *bounded = cost_describe (total.bytes, total.dollars);
  g_autofree char *full = cost_describe (total.full_bytes, total.full_dollars);
  g_autofree char *saving = total_describe_saving (total);
  GString *text = g_string_new (total.is_estimate ? "an estimated " : "");

  g_string_append (text, bounded);
  if (saving != NULL)
    g_string_append_printf (text, "; a full scan is %s, so the bounds save %s", full, saving);
  else if (total.full_bytes > 0)
    g_string_append (text, ", which is no less than a full scan");
  return g_string_free (text, FALSE);
}
