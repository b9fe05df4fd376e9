/* What follows a run: when the query is tried next, and which of its readers wake. */
#include "base/text.h"
#include "run/board.h"

enum { MOST_EVENTS = 200, SHOWN_STEPS = 4 };

/* The waits between tries. Reaching for a database is free; a query that fails may be billed. */
typedef struct {
  gint64 first, longest;
  int factor;
} Ladder;

static const Ladder after_outage = { 2 * SECOND, 5 * MINUTE, 2 };
static const Ladder after_failure = { MINUTE, 6 * HOUR, 4 };

/* How often the open period of a `partial` query is built, in all. */
enum { PARTIAL_BUILDS = 24 };

static gint64
ladder_wait (const Ladder *ladder, guint setbacks)
{
  gint64 wait = ladder->first;

  while (--setbacks > 0 && wait < ladder->longest)
    wait *= ladder->factor;
  return MIN (wait, ladder->longest);
}

static double
dollars_spent (const Outcome *outcome)
{
  return MAX (cost_dollars (outcome->spent.bytes, outcome->spent.price), 0);
}

static gint64
retry_wait (const Slot *slot, const Outcome *outcome, guint setbacks)
{
  gboolean is_down = slot->is_cut_off || error_is_outage (outcome->error);
  return ladder_wait (is_down && dollars_spent (outcome) == 0 ? &after_outage : &after_failure,
                      setbacks);
}

static Instant
next_retry (const Slot *slot, const Outcome *outcome, Instant now)
{
  gint64 alert_after = slot->query->alert_after;
  gint64 wait = retry_wait (slot, outcome, slot->setbacks);

  /* Only a run notices that a query is overdue. */
  if (alert_after != 0)
    return now + MIN (wait, MAX (alert_after / 4, MINUTE));
  return outcome->status == OUTCOME_BLOCKED ? TIME_MAX : now + wait;
}

static Instant
next_partial (const Slot *slot, Instant now)
{
  const Query *query = slot->query;
  gint64 step = CLAMP (calendar_typical_length (&query->calendar) / PARTIAL_BUILDS, MINUTE, HOUR);

  if (!query->partial || query->calendar.cron != NULL || slot->status.next_due == TIME_MAX)
    return TIME_MAX;
  return MIN (floor_to (now, step) + step, calendar_period (&query->calendar, now).end);
}

static void
settle_run (Slot *slot, const Outcome *outcome, Instant now)
{
  Traits traits = strategy_traits (slot->query);
  Instant next_due = plan_next_due (slot->query, &traits, slot->claimed_at);
  gboolean is_owed =
      outcome->status >= OUTCOME_WAITING || slot->unreadable != NULL || slot->status.error != NULL;

  /* A check that found nothing due has not tried what failed before. */
  if (slot->work == WORK_RUN || outcome->status != OUTCOME_IDLE || !is_owed) {
    slot->last = outcome->status;
    g_set_str (&slot->error, outcome->error != NULL ? outcome->error->message : NULL);
  }
  if (slot->work == WORK_RUN || outcome->status != OUTCOME_IDLE) {
    g_clear_pointer (&slot->notes, g_ptr_array_unref);
    slot->notes = outcome->notes->len > 0 ? g_ptr_array_ref (outcome->notes) : NULL;
  }
  slot->settled_at = slot->claimed_at;
  slot->setbacks = is_owed ? slot->setbacks + 1 : 0;
  slot->run_at = MIN (slot->run_at, next_partial (slot, now));
  if (is_owed)
    slot->run_at = MIN (slot->run_at, next_retry (slot, outcome, now));
  slot->run_at = MIN (slot->run_at, next_due > slot->claimed_at ? next_due : now + MINUTE);
}

static void
settle_backfill (Slot *slot, const Outcome *outcome, Instant now)
{
  Order *order = slot->backfill;

  order->request.force = FALSE;
  if (error_is_outage (outcome->error)) {
    order->not_before = now + retry_wait (slot, outcome, ++order->setbacks);
  } else if (outcome->error != NULL && slot->status.backfill.start < slot->status.backfill.end) {
    order->paused = TRUE;
    g_set_str (&order->error, outcome->error->message);
  } else if (outcome->error != NULL || !slot->gave_way || (order->paused && order->request.stale)) {
    g_clear_pointer (&slot->backfill, order_free);
  }
}

static gboolean
rewrote_past (const Outcome *outcome)
{
  for (guint i = 0; i < outcome->steps->len; i++) {
    Why why = g_array_index (outcome->steps, Step, i).why;
    if (why != WHY_NEW && why != WHY_PARTIAL && why != WHY_FINISH && why != WHY_LOOKBACK)
      return TRUE;
  }
  return FALSE;
}

/* Those that waited for the query go on, and a repair reaches all that read it. */
static void
wake_downstream (Board *board, const Slot *source, Instant now)
{
  gboolean is_repair = source->has_rewritten;
  g_autofree gboolean *reads = g_new0 (gboolean, board->slots->len);

  reads[source->query->index] = TRUE;
  for (guint i = source->query->index + 1; i < board->slots->len; i++) {
    Slot *slot = ITEM (board->slots, i);
    for (guint up = 0; up < slot->query->upstream->len; up++)
      reads[i] |= reads[((const Query *) ITEM (slot->query->upstream, up))->index];

    gboolean waits = slot->last == OUTCOME_WAITING || slot->last == OUTCOME_BLOCKED;
    gboolean follows = slot->batch == source->batch && slot->work != WORK_NONE
                       && (slot->work == WORK_RUN || !is_repair);
    if (reads[i] && !follows && (waits || (is_repair && slot->query->calendar.cron == NULL)))
      slot->run_at = MIN (slot->run_at, now);
  }
}

static const Event *
add_event (Board *board, const Slot *slot, const Outcome *outcome, Instant now)
{
  Event *event = g_new (Event, 1);

  *event = (Event){
    .ticket = slot->ticket,
    .at = now,
    .query = g_strdup (slot->query->name),
    .is_backfill = slot->work == WORK_BACKFILL,
    .is_unfinished =
        slot->work == WORK_BACKFILL && slot->backfill != NULL && outcome->error == NULL,
    .status = outcome->status,
    .periods = outcome->periods,
    .rows = outcome->rows,
    .micros = outcome->micros,
    .spent = outcome->spent,
    .steps = steps_describe (outcome->query, outcome->steps, SHOWN_STEPS),
    .error = outcome->error != NULL ? g_strdup (outcome->error->message) : NULL,
  };
  g_queue_push_head (&board->events, event);
  if (board->events.length > MOST_EVENTS)
    event_free (g_queue_pop_tail (&board->events));
  return event;
}

const Event *
board_settle (Board *board, Slot *slot, const Outcome *outcome, Instant now)
{
  gboolean had_failed = slot->last == OUTCOME_FAILED;
  gboolean is_news = outcome->status != OUTCOME_IDLE || slot->ticket != 0;

  slot->totals.outcomes[outcome->status]++;
  slot->totals.rows += outcome->rows;
  slot->totals.micros += outcome->micros;
  slot->totals.bytes += MAX (outcome->spent.bytes, 0);
  slot->totals.dollars += dollars_spent (outcome);
  if (outcome->periods > 0 || (outcome->status == OUTCOME_FAILED && !slot->is_cut_off))
    slot->status.last_run = slot->claimed_at;
  (slot->work == WORK_BACKFILL ? settle_backfill : settle_run) (slot, outcome, now);

  /* Readers would only be blocked by a failure, and follow a backfill once, when it is over. */
  gboolean goes_on = slot->gave_way && slot->backfill != NULL && !slot->backfill->paused;
  slot->has_rewritten |= rewrote_past (outcome);
  if (!goes_on && slot->last != OUTCOME_FAILED
      && (outcome->periods > 0 || had_failed || slot->has_rewritten)) {
    wake_downstream (board, slot, now);
    slot->has_rewritten = FALSE;
  }

  const Event *event = is_news ? add_event (board, slot, outcome, now) : NULL;
  slot->work = WORK_NONE;
  g_clear_pointer (&board->notice, g_free);
  board->version++;
  return event;
}
