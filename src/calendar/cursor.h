/* The windows of a `sync` cursor: periods of a calendar, or spans of one width. */
#pragma once

#include "calendar/axis.h"

typedef struct {
  gboolean is_integer; /* then a Position is the value itself */
  AxisKind kind;
  Calendar calendar; /* in UTC unless the cursor is an instant; unused if there is a `width` */
  gint64 width;
  Position low, high; /* values outside these, such as NULL or year 9999, have no window */
} Cursor;

/* The window of the rows that have no other. It sorts before all of them. */
#define NULL_WINDOW G_MININT64

Cursor cursor_of_integers (gint64 width);

/* `step` is a period such as "month", or any fixed duration. */
gboolean cursor_of_times (Cursor *cursor, AxisKind kind, const Calendar *calendar, const char *step,
                          GError **error);

/* A width that gives serial ids, epoch times and snowflake ids alike a modest number of windows. */
gint64 cursor_default_width (gint64 largest);

Position cursor_floor (const Cursor *cursor, Position position);
Position cursor_window_end (const Cursor *cursor, Position start);

/* The least position that is higher. */
Position cursor_after (const Cursor *cursor, Position position);

/* A width of buckets that never straddle two windows. */
gint64 cursor_grain (const Cursor *cursor, Instant now);

/* Reads a value as a user writes it; a time without an offset is in `zone`. */
gboolean cursor_parse (const Cursor *cursor, const char *text, const Zone *zone, Position *position,
                       GError **error);
Position cursor_at_instant (const Cursor *cursor, Instant instant, const Zone *zone);

/* A value, in full. */
char *cursor_format (const Cursor *cursor, Position position);

/* A window's name, which also serves as a folder's. */
char *cursor_label (const Cursor *cursor, Position start);
