/* `gaps`: the periods in which nothing was loaded, and the source's cycles that they cost. */
#pragma once

#include "run/session.h"

/* How often a source replaces its content. */
typedef struct {
  Duration length;    /* zero if it is not known */
  const char *anchor; /* the start of one cycle as typed, or NULL; each calendar reads it locally */
} Cycle;

typedef struct {
  gint64 loads, missed; /* periods */
  gint64 gaps;
  gint64 null_times; /* rows */
  gint64 cycles, lost_min, lost_max;
} Tally;

/* A table, one value of its `by` column, or a query. */
typedef struct {
  char *name; /* NULL for the value NULL, and for a table as a whole */
  Calendar calendar;
  Period span;  /* of its loads and gaps; empty if it has neither */
  GArray *gaps; /* Gap, in order of time */
  Tally tally;
} Series;

typedef struct {
  const Series *series;
  Period span;
  Instant after, before; /* the starts of the loads on either side, or TIME_MIN and TIME_MAX */
  gint64 missed, lost_min, lost_max;
} Gap;

typedef struct {
  GPtrArray *series; /* Series */
  GPtrArray *gaps;   /* Gap, of every series, longest first */
  gboolean grouped, has_cycles;
  Tally tally;
} GapReport;

void gap_report_free (GapReport *report);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (GapReport, gap_report_free)

/* From the ledger. Unless they were `named`, queries that owe only their newest period are left
 * out. */
GapReport *gaps_of_queries (Session *session, gboolean named, Cycle cycle, GError **error);

/* As typed. All but `table` may be NULL. */
typedef struct {
  const char *table, *column, *by, *every, *connection, *zone, *column_zone, *from, *to;
} GapTable;

/* From the rows of a table, a view, a source or a file. `project` may be NULL. */
GapReport *gaps_of_table (const Project *project, const GapTable *table, Cycle cycle, Instant now,
                          const Patience *patience, GError **error);
