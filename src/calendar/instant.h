/* Instants, wall-clock readings and durations, all in microseconds. */
#pragma once

#include <glib.h>

/* Since 1970-01-01 00:00 UTC. */
typedef gint64 Instant;

/* What a local clock reads, counted as if that clock were UTC. */
typedef gint64 Wall;

#define SECOND G_TIME_SPAN_SECOND
#define MINUTE G_TIME_SPAN_MINUTE
#define HOUR G_TIME_SPAN_HOUR
#define DAY G_TIME_SPAN_DAY

/* 0001-01-08 and 9999-01-01: before and after all data, yet valid dates in every zone. */
#define TIME_MIN (G_GINT64_CONSTANT (-719155) * DAY)
#define TIME_MAX (G_GINT64_CONSTANT (2932532) * DAY)

typedef struct {
  int year, month, day;
} Date;

typedef struct {
  int months;
  gint64 micros;
} Duration;

/* The largest multiple of `step` that is not above `value`. */
gint64 floor_to (gint64 value, gint64 step);
gint64 common_divisor (gint64 a, gint64 b);

Date wall_date (Wall wall);

/* Midnight of `date`, whose month may lie outside 1 to 12 and then carries into the year. */
Wall wall_from_date (Date date);

/* `format` is that of g_date_time_format. */
char *wall_format (Wall wall, const char *format);

/* Reads "90 days", "1.5h", "1 hour 30 minutes", "13 months". */
gboolean duration_parse (const char *text, Duration *duration, GError **error);
gboolean duration_is_zero (Duration duration);
Instant instant_minus (Instant instant, Duration duration);

/* A short approximation for people: "40ms", "3.2s", "5m 10s", "2d 4h". */
char *span_format (gint64 micros);

/* Orders instants, or structs that begin with one, for sorting and searching. */
int instant_compare (gconstpointer a, gconstpointer b);
