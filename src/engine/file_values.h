/* SQL that tells how a value is written, and SQL that reads it without loss. Both go by a slot's
 * vN, as part_rows gives it. */
#pragma once

#include "engine/file_set.h"

/* A value has one of the first five shapes, and more to say how it is written. */
enum {
  SHAPE_TEXT = 1 << 0,
  SHAPE_NUMBER = 1 << 1,
  SHAPE_TIME = 1 << 2,
  SHAPE_BOOLEAN = 1 << 3,
  SHAPE_MISSING = 1 << 4, /* NA, NULL */

  SHAPE_CODE = 1 << 5,  /* digits that a number would not keep: 007 */
  SHAPE_TOTAL = 1 << 6, /* the word */

  SHAPE_POINT = 1 << 7,       /* the decimal mark is a point: 12.5, 1,234,567 */
  SHAPE_COMMA = 1 << 8,       /* it is a comma */
  SHAPE_MAYBE_POINT = 1 << 9, /* 1.234 */
  SHAPE_MAYBE_COMMA = 1 << 10,
  SHAPE_FRACTION = 1 << 11, /* not written as a whole number, whatever the mark */
  SHAPE_LONG = 1 << 12,     /* more than nine decimals */
  SHAPE_GROUPED = 1 << 13,
  SHAPE_UNCHECKED = 1 << 14, /* only reading it tells whether it fits a type */

  SHAPE_CLOCK = 1 << 15,
  SHAPE_OFFSET = 1 << 16,
  SHAPE_NO_OFFSET = 1 << 17,
  SHAPE_NANOS = 1 << 18,
  SHAPE_DAY_FIRST = 1 << 19,
  SHAPE_MONTH_FIRST = 1 << 20,
  SHAPE_EITHER_FIRST = 1 << 21,
  SHAPE_SHORT_YEAR = 1 << 22,
  SHAPE_FORMATTED = 1 << 23, /* as `date_format` says */
};

/* The value's Shapes, or 0 if it is empty. `shapes_of` takes any value: it needs a field only if
 * that is pinned or is the time column. */
char *slot_shapes (const FileSet *set, const Slot *slot);
char *shapes_of (const FileSet *set, const Field *field, const char *value);

/* Whether the value is there, but is not exactly one of the field's type. */
char *slot_misfits (const FileSet *set, const Slot *slot);

/* The value, in the field's type. One that does not fit is an error: a file can change after its
 * types are settled, and a view outlives the run. */
void slot_append_value (GString *out, const FileSet *set, const Slot *slot);

/* Whether the field has more than one of 1/2/2024, 1.2.2024 and 1-2-2024. */
gboolean field_mixes_date_marks (const Field *field);

/* Whether the field is pinned to a type of dates or times, or is the time column and unpinned. */
gboolean field_wants_time (const Field *field);
