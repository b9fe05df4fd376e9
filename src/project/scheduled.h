/* BigQuery's scheduled queries, as their transfer configs describe them. */
#pragma once

#include "base/error.h"
#include "calendar/cron.h"

typedef enum { DISPOSITION_OTHER, DISPOSITION_TRUNCATE, DISPOSITION_APPEND } Disposition;

/* A text is NULL if the config leaves it out or empty. */
typedef struct {
  char *id;    /* its resource name, or else a hash of its SQL and destination */
  char *title; /* never NULL */
  char *project, *location;
  char *sql; /* NULL if the config is not a scheduled query's */
  char *dataset, *table_template, *partitioning_field;
  gboolean in_default_dataset; /* the connection's, once that is known */
  Disposition disposition;

  char *schedule;
  gboolean disabled, on_demand;
  Instant start, next_run, updated; /* or TIME_MIN */
  Instant end;                      /* or TIME_MAX */

  GPtrArray *notes; /* on settings that have no counterpart here */
} ScheduledQuery;

void scheduled_free (ScheduledQuery *query);

/* Adds the file's configs to `all`. It holds one, a list, or {"transferConfigs": [...]}; or several
 * of those in a row. */
gboolean scheduled_read (const char *path, GPtrArray *all, GError **error);

/* A destination such as `t`, `t_{run_date}` or `t${run_time-1h|"%Y%m%d"}`. */
typedef struct {
  char *table;        /* without what changes from run to run */
  gboolean partition; /* that part names a partition, not a table of its own */
  char *format;       /* of that part; NULL if there is none */
  gint64 offset;      /* from the run's time */
} Destination;

#define DATE_SUFFIX "%Y%m%d"

/* Sets `table` even if it fails. */
gboolean destination_parse (const char *template, Destination *destination, GError **error);
void destination_clear (Destination *destination);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Destination, destination_clear)
