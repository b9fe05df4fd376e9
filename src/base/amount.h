/* Sizes and sums of money, as people write them. */
#pragma once

#include "base/error.h"

#define MIB (G_GINT64_CONSTANT (1) << 20)
#define TIB (G_GINT64_CONSTANT (1) << 40)

/* Reads "10 GB" (10^10), "1.5 TiB", "2,000,000". */
gboolean bytes_parse (const char *text, gint64 *bytes, GError **error);

/* Reads "$5", "0.25", "1,000 USD". */
gboolean dollars_parse (const char *text, double *dollars, GError **error);

/* "512 B", "1.50 GiB". */
char *bytes_format (gint64 bytes);

/* "$5.00", and more digits for less than a cent: "$0.000060". */
char *dollars_format (double dollars);
