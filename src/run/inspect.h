/* Questions about a query that write nothing: its SQL, its rows, its state and its truth. */
#pragma once

#include "ledger/log.h"
#include "run/session.h"

/* The final SQL for the period that holds `instant`, or for the newest if that is TIME_MAX. */
char *inspect_render (Session *session, const Query *query, Instant instant, GError **error);

typedef struct {
  Period span;
  Columns *columns;
  GPtrArray *cells; /* text or NULL, row after row */
  gint64 total_rows;
} Preview;

/* Up to `limit` rows for the periods that overlap `span`. */
gboolean inspect_preview (Session *session, const Query *query, Period span, int limit,
                          Preview *preview, GError **error);
void preview_clear (Preview *preview);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Preview, preview_clear)

typedef struct {
  const char *skipped; /* why the query cannot be verified, or NULL */
  guint checked, expired;
  GArray *differing;      /* Period */
  GPtrArray *windows;     /* the names of those of a `sync` that differ */
  gboolean table_differs; /* as a whole, where rows do not belong to periods */
} Verification;

gboolean inspect_verify (Session *session, const Query *query, Verification *result,
                         GError **error);
void verification_clear (Verification *result);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Verification, verification_clear)

/* From least to most in need of attention. */
typedef enum {
  STATE_BUILT,
  STATE_REPAIRED,
  STATE_EXPIRED,
  STATE_KEPT, /* a `sync`'s window that keeps rows which the source has lost */
  STATE_PARTIAL,
  STATE_INCOMPLETE,
  STATE_GAP,
  STATE_LATE,
  STATE_STALE,
  STATE_MISSING,
  STATE_HELD,
  STATE_FAILED,
  STATE_COUNT,
} PeriodState;

extern const char *const period_state_names[STATE_COUNT];

typedef struct {
  PeriodState state;
  Period span;
  guint periods;
} StateRun;

typedef struct {
  const Query *query;
  const char *health; /* "ok", "new", "behind", "stale", "late", "held", "failed" or "changed" */
  GArray *runs;       /* StateRun, in order */
  guint counts[STATE_COUNT];
  Instant built_until;       /* TIME_MIN if nothing is built */
  Instant next_due;          /* TIME_MAX if it has ended */
  Instant last_run;          /* TIME_MIN if it never ran */
  char *error;               /* of the last run, if that failed and still matters */
  char *watermark, *history; /* a `sync`'s, or NULL */
  Period backfill;           /* empty unless one is unfinished */
} Status;

void status_clear (Status *status);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Status, status_clear)

/* One query's, without its last run. */
gboolean inspect_query_status (Session *session, const Query *query, Status *status,
                               GError **error);

/* How late a source's changes were found, counted from the end of their period. */
typedef struct {
  const char *source;
  guint changes;
  gint64 rows; /* added or removed */
  gint64 median, p95, longest;
} Lateness;

/* Fill arrays of Status and Lateness, for the selected queries. They read the ledger, not sources.
 */
GArray *inspect_status (Session *session, GError **error);
GArray *inspect_lateness (Session *session, GError **error);

/* The selected queries' newest `limit` entries, oldest first. */
gboolean inspect_log (Session *session, int limit, RunFunc on_entry, gpointer data, GError **error);
