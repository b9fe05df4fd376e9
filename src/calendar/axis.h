/* How a time column counts, and where a period's ends fall on it. */
#pragma once

#include "calendar/calendar.h"

typedef enum {
  AXIS_INSTANT, /* a timestamp with a zone */
  AXIS_WALL,    /* a timestamp without one, read in `zone` */
  AXIS_DATE,    /* a date in `zone` */
} AxisKind;

typedef struct {
  AxisKind kind;
  const Zone *zone;
} Axis;

/* A value of a time column: its microseconds since 1970, as if the column were UTC. */
typedef gint64 Position;

/* Where a period that begins at `instant` begins on the axis. It never decreases, so periods
 * share no row; rows of a repeated wall-clock hour all belong to its second pass. */
Position axis_position (Axis axis, Instant instant);

/* The instant of a row at `position`. */
Instant axis_instant (Axis axis, Position position);

/* The widest step, at most `grain`, that divides `grain` and every period boundary of `calendar`
 * within `span`. Buckets of this width never straddle two periods. */
gint64 axis_grain (Axis axis, const Calendar *calendar, Period span, gint64 grain);
