/* The query file that does a scheduled query's work. */
#pragma once

#include "project/scheduled.h"

/* When it runs. */
typedef struct {
  const Cron *cron; /* NULL if it has no schedule that can be carried over */
  Instant first;    /* the first firing that is tidemark's */
  Instant last;     /* or TIME_MAX */
} Timing;

typedef struct {
  const ScheduledQuery *config;
  Timing timing;
  char *dataset, *table; /* as the file names them; `dataset` is NULL for the default one */
  const char *strategy;
  GString *keys;     /* lines of the header, beyond the strategy and the timing */
  gboolean by_day;   /* a period is the day before its firing, not the time since the last one */
  gboolean captures; /* a period begins at its firing */
  char *sql;
  GPtrArray *notes;
  gboolean disabled; /* it must not run until someone has seen to it */
} Draft;

/* It takes over from the first firing after `now`. */
Draft *draft_new (const ScheduledQuery *config, Instant now);
void draft_free (Draft *draft);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (Draft, draft_free)

void draft_note (Draft *draft, const char *format, ...) G_GNUC_PRINTF (2, 3);

/* A note that also disables it. */
void draft_disable (Draft *draft, const char *format, ...) G_GNUC_PRINTF (2, 3);

/* The file's first line, by which a second import knows it. */
char *draft_first_line (const Draft *draft);

/* `connection` is NULL for the default one. */
char *draft_text (const Draft *draft, const char *connection);

/* draft_timing.c and draft_strategy.c: the two halves of draft_new. */
void draft_choose_timing (Draft *draft, Instant now);
void draft_choose_strategy (Draft *draft);
