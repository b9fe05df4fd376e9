/* Runs queries as they fall due, each batch in a session of its own. A process has one scheduler.
 * Any thread may call what follows scheduler_run. */
#pragma once

#include "run/board.h"

typedef struct {
  Settings settings; /* for its sessions; the scheduler gives the request, access and observer */
  gint64 clock_offset;
  Project *(*load) (gpointer data, GError **error);
  void (*on_event) (const Event *event, const Zone *zone, gpointer data);
  void (*on_reload) (const GError *error, gpointer data);
  gpointer data;
} SchedulerOptions;

typedef struct Scheduler Scheduler;

/* Takes `project`. `stamp` is project_stamp from before it was loaded. */
Scheduler *scheduler_new (Project *project, guint64 stamp, const SchedulerOptions *options);
void scheduler_free (Scheduler *scheduler);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (Scheduler, scheduler_free)

/* Returns after engine_interrupt_all, once all work has ended. */
void scheduler_run (Scheduler *scheduler);

Instant scheduler_now (const Scheduler *scheduler);

/* Whether its loop has turned lately. */
gboolean scheduler_is_alive (Scheduler *scheduler);

/* The board stands still until the hold is cleared, so hold it briefly. */
typedef struct {
  Board *board;
  GMutex *lock;
} BoardHold;

BoardHold scheduler_hold (Scheduler *scheduler);
void board_hold_clear (BoardHold *hold);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (BoardHold, board_hold_clear)

/* A session over one query that writes nothing, and waits only briefly for its database. */
typedef Session Visit;
Visit *scheduler_visit (Scheduler *scheduler, const Query *query, const Edition *edition,
                        Request request, GError **error);
void visit_end (Visit *visit);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (Visit, visit_end)
