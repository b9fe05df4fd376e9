#include "calendar/axis.h"

#define LONGEST_FOLD (3 * HOUR)

Position
axis_position (Axis axis, Instant instant)
{
  if (axis.kind == AXIS_INSTANT || instant <= TIME_MIN || instant >= TIME_MAX)
    return instant;

  Wall wall = zone_wall (axis.zone, instant);
  if (axis.kind == AXIS_DATE)
    return floor_to (wall, DAY);
  if (zone_offset (axis.zone, instant + LONGEST_FOLD) >= wall - instant)
    return wall;

  Instant change = zone_transition (axis.zone, instant, instant + LONGEST_FOLD);
  return MIN (wall, zone_wall (axis.zone, change));
}

Instant
axis_instant (Axis axis, Position position)
{
  position = CLAMP (position, TIME_MIN, TIME_MAX);
  return axis.kind == AXIS_INSTANT ? position : zone_instant (axis.zone, position);
}

gint64
axis_grain (Axis axis, const Calendar *calendar, Period span, gint64 grain)
{
  if (axis.kind == AXIS_DATE)
    return grain;
  if (calendar->unit == UNIT_FIRING)
    grain = common_divisor (grain, calendar->cron->grain);
  if (calendar->unit == UNIT_MINUTE)
    grain = common_divisor (grain, calendar->count * MINUTE);

  /* A boundary is a multiple of the period's length, shifted by the zones' offsets. Offsets hold
   * for weeks, and a boundary on a clock change lies at the same odd minute as the change. */
  const Zone *column_zone = axis.kind == AXIS_WALL ? axis.zone : zone_utc ();
  gint64 previous = zone_offset (calendar->zone, span.start);
  for (Instant at = span.start; at < span.end + 7 * DAY; at += 7 * DAY) {
    gint64 offset = zone_offset (calendar->zone, at);
    grain = common_divisor (grain, offset - zone_offset (column_zone, at));
    if (offset != previous) {
      Instant change = zone_transition (calendar->zone, at - 7 * DAY, at);
      grain = common_divisor (grain, axis_position (axis, calendar_floor (calendar, change)));
      grain = common_divisor (grain, axis_position (axis, calendar_floor (calendar, change - 1)));
    }
    previous = offset;
  }
  return grain;
}
