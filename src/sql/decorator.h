/* What dbq adds to SQL: `[dataset.table@]` in BigQuery's legacy SQL, and `_tz(TIME)`. */
#pragma once

#include "calendar/zone.h"
#include "sql/lexer.h"

typedef struct {
  const char *range; /* what follows the @ of `[table@]`; NULL drops the @ */
  const Zone *zone;  /* of the times in _tz(); NULL to go by `shift` */
  gint64 shift;      /* what is added to them to reach UTC */
  gboolean is_legacy;
} Decoration;

/* Whether the SQL is legacy: it reads a `[table]`, or begins with #legacySQL. `*placeholders` gets
 * how many `[table@]` it has. SQL that cannot be split into tokens is not. */
gboolean decorator_is_legacy (const char *sql, Flavor flavor, guint *placeholders);

/* The SQL with both rewritten, and all else as it was. */
char *decorator_apply (const char *sql, Flavor flavor, Location origin,
                       const Decoration *decoration, GError **error);
