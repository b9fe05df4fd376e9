/* What the scheduler knows of each query, and when each is to run. It touches no engine, so the
 * page and an idle scheduler cost the warehouse nothing. */
#pragma once

#include "run/inspect.h"

/* A loaded project. It is reference-counted, since work goes on while files are edited. */
typedef struct {
  Project *project;
} Edition;

/* Takes `project`. */
Edition *edition_new (Project *project);
Edition *edition_ref (Edition *edition);
void edition_unref (Edition *edition);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (Edition, edition_unref)

/* A run or backfill that someone asked for, or that the ledger shows unfinished. */
typedef struct {
  Request request; /* its `from` and `to` are the order's own */
  guint64 ticket;  /* names it in events; 0 if nobody asked */
  Instant not_before;
  guint setbacks;
  gboolean paused;
  char *error; /* why it is paused, or NULL */
} Order;

typedef enum {
  WORK_NONE,
  WORK_SURVEY, /* reads the ledger */
  WORK_CHECK,  /* `run --due-only` */
  WORK_RUN,
  WORK_BACKFILL,
} WorkKind;

typedef struct {
  guint64 outcomes[OUTCOME_CANCELLED + 1];
  gint64 rows, micros, bytes;
  double dollars;
} Totals;

typedef struct {
  const Query *query;
  guint64 stamp;    /* of its file */
  guint64 revision; /* changes whenever its part of the ledger may have */

  Status status;       /* its `health` is NULL until it has been read */
  char *unreadable;    /* why it could not be read last time, or NULL */
  gboolean is_cut_off; /* that was for want of its database */
  OutcomeStatus last;  /* of its last run */
  GPtrArray *notes;    /* likewise; or NULL */
  char *error;         /* likewise */
  Totals totals;

  gboolean needs_survey;
  Instant check_at, run_at; /* or TIME_MAX */
  Instant settled_at;       /* the clock of its last run */
  guint setbacks;           /* runs in a row that left something owed */
  gboolean has_rewritten;   /* past periods, and its readers have yet to follow */
  Order *run, *backfill;    /* or NULL */

  WorkKind work; /* that has claimed it */
  guint64 batch; /* that claimed it last */
  guint64 ticket;
  Instant claimed_at;
  guint done, total; /* periods; `total` is 0 until it has a plan */
  gboolean gave_way; /* its backfill stopped early */
} Slot;

/* A run that did something, or that someone asked for. */
typedef struct {
  guint64 ticket;
  Instant at;
  char *query;
  gboolean is_backfill, is_unfinished;
  OutcomeStatus status;
  guint periods;
  gint64 rows, micros;
  Cost spent;
  char *steps, *error;
} Event;

typedef struct {
  Edition *edition;
  GPtrArray *slots; /* by Query.index */
  guint64 config_stamp;
  guint64 version; /* rises with every change but progress */
  guint64 serial;  /* the last number given to a batch, ticket or revision */
  GQueue events;   /* the newest first */
  char *broken;    /* why the files on disk do not load, or NULL */
  char *notice;    /* what work is waiting for, or NULL */
} Board;

/* Queries that one session takes on together. */
typedef struct {
  guint64 id;
  WorkKind work;
  Request request;
  Edition *edition;
  GStrv names;
} Batch;

void board_clear (Board *board);

/* Takes `edition`. Queries whose files changed are read and run again. */
void board_adopt (Board *board, Edition *edition, Instant now);

/* Has every query's state read again, and whatever that shows due run. */
void board_refresh (Board *board, Instant now);

/* By its exact name; or NULL. */
Slot *board_find (const Board *board, const char *name);

/* Status.health, or "checking", "unreachable" or "blocked". */
const char *slot_state (const Slot *slot, Instant now);

/* When it is to run next, or TIME_MAX. */
Instant slot_next_run (const Slot *slot);

/* Returns the ticket, or 0 if the query already has such an order under way. */
guint64 board_order (Board *board, Slot *slot, const Request *request);
void order_free (Order *order);

/* Stops the slot's backfill after its current chunk. One that has not begun is dropped. */
void board_pause (Board *board, Slot *slot);

/* Takes `status`, or records the `error` that kept it from being read. */
void board_set_status (Board *board, Slot *slot, Status *status, const GError *error);

/* Whether the database is at fault, rather than the query. `error` may be NULL. */
gboolean error_is_outage (const GError *error);
void event_free (gpointer data);

/* settle.c: ends the slot's claim, and decides when it and those that read it run next. Returns the
 * event that this made, if any. */
const Event *board_settle (Board *board, Slot *slot, const Outcome *outcome, Instant now);

/* dispatch.c: claims the next queries that can start together, or returns NULL. */
Batch *board_claim (Board *board, Instant now);
void batch_free (Batch *batch);

/* Whether the slot has a run to do by now. */
gboolean slot_is_due (const Slot *slot, Instant now);
