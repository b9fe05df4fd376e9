/* Compares a table with the rows that a test expects, in any order. */
#pragma once

#include "run/fixture.h"

typedef struct {
  Columns *columns;      /* that were compared */
  GPtrArray *missing;    /* rows that were expected: each a GPtrArray of text or NULL */
  GPtrArray *unexpected; /* rows that the table has instead */
  guint matched;
} Difference;

/* Only the columns that `expected` names are compared. `table` is NULL if there is none. */
gboolean expect_rows (Engine *engine, const char *table, const Rows *expected, const Zone *zone,
                      Difference *difference, GError **error);
void difference_clear (Difference *difference);
