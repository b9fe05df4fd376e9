/* Periods of a local calendar. */
#pragma once

#include "calendar/cron.h"

typedef enum {
  UNIT_FIRING = -1, /* from one firing of `cron` to the next */
  UNIT_MINUTE,
  UNIT_DAY,
  UNIT_WEEK,
  UNIT_MONTH,
} Unit;

/* A period under a day begins whenever the local clock reads a multiple of its length, so a
 * repeated hour is two periods. Longer ones begin at the first local midnight. */
typedef struct {
  const Zone *zone;
  Unit unit;
  int count;        /* minutes or months in a period; otherwise 1 */
  int week_start;   /* 0 is Monday */
  const Cron *cron; /* the only times at which work falls due, or NULL */
} Calendar;

/* The end is exclusive. */
typedef struct {
  Instant start, end;
} Period;

/* Sets the unit and count from "15 minutes", "hour", "quarter" and the like. */
gboolean calendar_parse_every (Calendar *calendar, const char *text, GError **error);
gboolean calendar_parse_week_start (Calendar *calendar, const char *text, GError **error);

/* Makes each period run from one firing to the next. */
void calendar_use_firings (Calendar *calendar, const Cron *cron);

/* "15 minutes", "day", "week from sunday", "cron 0 5 * * *". calendar_parse_every reads it back. */
char *calendar_describe (const Calendar *calendar);

/* Whether they have the same periods. */
gboolean calendar_equal (const Calendar *a, const Calendar *b);

/* Whether a period can begin within a day, so that a date cannot name it. */
gboolean calendar_is_subdaily (const Calendar *calendar);

/* Of a period, leaving clock changes aside. The first is zero for firings at uneven gaps. The
 * second takes their mean, and a month for 30 days. */
Duration calendar_length (const Calendar *calendar);
gint64 calendar_typical_length (const Calendar *calendar);

/* Whether every period of `inner` lies within one period of `outer`. */
gboolean calendar_nests (const Calendar *inner, const Calendar *outer);

/* The start of the period that holds `instant`. */
Instant calendar_floor (const Calendar *calendar, Instant instant);

/* The end of the period that begins at `start`. */
Instant calendar_next (const Calendar *calendar, Instant start);

/* The start of the period `count` before the one that begins at `start`. */
Instant calendar_back (const Calendar *calendar, Instant start, int count);

Period calendar_period (const Calendar *calendar, Instant instant);

/* Work that is ready at `instant` waits for a firing: this gives the first from then on. Where
 * there is no schedule, or it bounds the periods, nothing waits. */
Instant calendar_due (const Calendar *calendar, Instant instant);

/* The reverse: what was ready by this instant is due at `now`. */
Instant calendar_ready_by (const Calendar *calendar, Instant now);

/* The name of the period that begins at `start`: "2024-03-10", "2024-Q1", "2024-03-10 14:00". */
char *calendar_label (const Calendar *calendar, Instant start);

/* The same, but fit for a file's name and in time order: a period under a day is in UTC. */
char *calendar_folder (const Calendar *calendar, Instant start);

/* "2024-03-01 to 2024-03-07": the names of the first and last periods of `span`. */
char *calendar_label_span (const Calendar *calendar, Period span);
