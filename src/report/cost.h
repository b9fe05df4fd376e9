/* Bytes and dollars, as JSON and in words. */
#pragma once

#include "run/cost.h"

#include <jansson.h>

/* The costs of several queries, of which some may be billed. */
typedef struct {
  gint64 bytes, full_bytes;     /* or BYTES_UNKNOWN */
  double dollars, full_dollars; /* or NOT_BILLED */
  gboolean is_estimate;         /* some of it comes from statistics */
  guint unknown;                /* how many queries it leaves out */
} Total;

#define EMPTY_TOTAL ((Total) { BYTES_UNKNOWN, BYTES_UNKNOWN, NOT_BILLED, NOT_BILLED, FALSE, 0 })

Total total_of (Cost cost);
void total_add (Total *total, Cost cost);

/* {bytes, dollars, full_bytes, full_dollars, saved_bytes, saved_dollars, estimate}. */
json_t *total_json (Total total);

/* "1.50 GiB ($0.01); a full scan is 1.00 TiB ($6.25), so the bounds save ...". */
char *total_describe (Total total);

/* "1022 GiB ($6.24), or 99.8%", or NULL if nothing is saved. */
char *total_describe_saving (Total total);

/* Sets "bytes" and "dollars", each null if it is negative, and returns `object`. */
json_t *json_with_spent (json_t *object, gint64 bytes, double dollars);
