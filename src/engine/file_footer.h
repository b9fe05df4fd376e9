/* The schema in a Parquet file's footer, undecoded. Asking DuckDB costs ten times as much. */
#pragma once

#include <glib.h>

/* Files that give the same bytes have the same columns. NULL for a URL, and for any file that is
 * not plainly laid out. */
GBytes *footer_read_schema (const char *path);
