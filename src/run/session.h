/* One command's hold on the project's databases. */
#pragma once

#include "engine/engine.h"
#include "plan/plan.h"
#include "run/cost.h"

typedef enum {
  OUTCOME_IDLE,    /* nothing was owed */
  OUTCOME_OK,      /* it wrote, or in a dry run would write */
  OUTCOME_WAITING, /* all that is owed has to wait */
  OUTCOME_FAILED,
  OUTCOME_BLOCKED, /* an upstream query failed */
  OUTCOME_CANCELLED,
} OutcomeStatus;

/* Adjoining periods that were built for the same reason. */
typedef struct {
  Why why;
  Period span;
  guint periods;
  const char *source; /* that changed, or NULL */
  gint64 row_change;
  const char *label; /* the Outcome's: a `sync`'s cursor values, which name it in place of `span` */
} Step;

typedef struct {
  const Query *query;
  OutcomeStatus status;
  GArray *steps;    /* Step */
  GPtrArray *notes; /* strings */
  GError *error;
  const Query *blocked_by;
  guint periods;
  gint64 rows;
  gint64 source_rows; /* that the periods read, as far as they were counted */
  Cost cost;          /* that was estimated beforehand */
  Cost spent;         /* as its servers counted */
  gint64 micros;
  QueryState in_doubt;   /* what the last commit that seemed to fail would have left */
  gboolean needs_memory; /* a `sync` ran out of it while sparing it */
  GArray *unlogged;      /* RunEntry, of tries that lost their connection */
  GArray *changed;       /* in a dry run, the Periods whose rows would change */
  GStringChunk *texts;   /* that its steps and unlogged tries point to */
} Outcome;

extern const char *const outcome_names[];

/* Its functions are called from any thread. */
typedef struct {
  void (*progress) (const Query *query, guint done, guint total);
  void (*finished) (const Outcome *outcome);

  /* Asked between chunks, if it is set. What is left when it says so stays owed. */
  gboolean (*should_stop) (const Query *query);
} Observer;

extern const Observer silent_observer;

typedef struct {
  Request request;
  Access access; /* ACCESS_READ makes a run a dry one */
  Patience patience;
  int jobs; /* queries at a time */
  Observer observer;
  gboolean has_caps;
  Caps caps;             /* which then replace the project's and its queries' */
  gboolean is_rehearsal; /* it only estimates what cannot wait, and refuses nothing */
} Settings;

typedef struct Budget Budget;
typedef struct Session Session;

struct Session {
  const Project *project;
  Settings settings;
  GPtrArray *selected; /* Query, each after its upstream */
  Outcome **outcomes;  /* by Query.index; NULL until the query has finished */

  GMutex lock;
  GHashTable *stores; /* Connection to Store */
  Budget *budget;

  GMutex rehearsal_lock;
  Session *rehearsal; /* NULL unless one was needed */
};

/* No `names` selects every query. Databases are opened when first needed. */
Session *session_new (const Project *project, char *const *names, Settings settings,
                      GError **error);

/* The same, taking queries that are already selected. */
Session *session_over (const Project *project, GPtrArray *selected, Settings settings);
void session_free (Session *session);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (Session, session_free)

/* Those of its settings, or NO_CAPS. */
Caps session_caps (const Session *session);

/* Does what the request asks of each selected query, and fills `outcomes`. */
void session_run (Session *session);

/* After session_run: sends an alert for each new incident and each recovery, and any that are
 * unsent. */
void session_alert (Session *session);

/* "new 2024-03-04; repair 2024-03-01 (orders +2 rows)", cut short after `most` steps. */
char *steps_describe (const Query *query, const GArray *steps, guint most);

/* The command line that redoes `span`. */
char *backfill_command (const Query *query, Period span);
