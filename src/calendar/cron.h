/* The times at which a `cron` fires. */
#pragma once

#include "calendar/zone.h"

enum { MINUTES_A_DAY = 24 * 60, LONGEST_CRON = 1000 };

/* Bits of Pattern.weekdays. Bits 1 to 5 are that weekday's first to fifth in a month. */
enum { EVERY_WEEK = 0x3e, LAST_WEEK = 1 << 6 };

/* Bits 1 to 31 of Pattern.month_days are those days. */
#define LAST_DAY 1U
#define EVERY_DAY 0xfffffffeU
#define EVERY_MONTH 0x1ffeU

/* Readings of a clock. It has no padding, so that two compare by their bytes. */
typedef struct {
  gint64 interval;     /* if not 0, it fires this often, and only `anchor` counts besides */
  Wall anchor;         /* one such firing */
  guint64 minutes[24]; /* for each hour */
  guint32 months, month_days;
  guint8 weekdays[7]; /* from Sunday */
  guint8 either;      /* a day needs only one of `month_days` and `weekdays` */
} Pattern;

typedef struct {
  Pattern pattern;
  gint64 grain;                /* divides a day, and every firing's clock reading */
  gint64 mean_gap;             /* between firings */
  gboolean even;               /* every gap is that long, clock changes aside */
  gboolean hourly;             /* it fires in each hour of the day */
  char text[LONGEST_CRON + 1]; /* in lower case, with single spaces */
} Cron;

/* Reads five-field cron, or the schedule grammar of BigQuery's scheduled queries. It fails for a
 * schedule that never fires. */
gboolean cron_parse (const char *text, Cron *cron, GError **error);

/* The same, but the result is shared and never freed. */
const Cron *cron_find (const char *text, GError **error);

/* Whether they fire at the same times, though their spelling may differ. */
gboolean cron_equal (const Cron *a, const Cron *b);

/* The first firing after `instant`, or TIME_MAX; and the last one not after it, or TIME_MIN.
 *
 * An hourly schedule follows the clock through its changes. Any other fires once for each reading:
 * on the first pass of a repeated time, and at the jump over a skipped one. */
Instant cron_next (const Cron *cron, const Zone *zone, Instant instant);
Instant cron_floor (const Cron *cron, const Zone *zone, Instant instant);
