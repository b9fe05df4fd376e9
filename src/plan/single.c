/* Plans for the strategies that build one period at a time: the newest, or the open one. */
#include "plan/internal.h"

/* Adds a task for a period that was never built, unless it has to wait. */
static gboolean
try_new (Planner *planner, Period period)
{
  const Situation *situation = planner->situation;
  const Query *query = planner->query;
  gboolean is_open = query->partial && period.end > plan_final_until (query, planner->request->now);
  gboolean is_live = query->strategy == STRATEGY_VIEW && !query->materialized;
  gboolean waits =
      !is_live && (situation->traits.cadence == CADENCE_CAPTURE || body_reads_period (query->body));
  Readiness readiness = waits ? upstream_readiness (situation, period) : (Readiness){ 0 };
  const Input *expired = is_live ? NULL : assess_gap (situation, period, TRUE);

  if (expired != NULL) {
    planner_note (planner, FINDING_GAP, expired->name, period, 0);
    return FALSE;
  }
  if (readiness.waits_for != NULL && !query->partial) {
    planner_note (planner, FINDING_WAITING, readiness.waits_for->name, period, 0);
    return FALSE;
  }
  gboolean is_partial = is_open || readiness.waits_for != NULL;
  planner_add_task (planner, period, is_partial ? WHY_PARTIAL : WHY_NEW,
                    (is_partial ? MARK_PARTIAL : 0) | (readiness.incomplete ? MARK_INCOMPLETE : 0),
                    NULL);
  return TRUE;
}

static void
revisit (Planner *planner, const PeriodRecord *last)
{
  Verdict verdict = assess_built (planner->situation, last);
  gint64 marks = last->marks & (MARK_PARTIAL | MARK_INCOMPLETE);
  gboolean lost = plan_is_lost (planner->situation, last);

  if (verdict.expired) {
    if (lost)
      planner_give_up (planner, last);
    else if (!(last->marks & MARK_EXPIRED) || planner->request->force)
      planner_note (planner, FINDING_EXPIRED, verdict.cause->name, last->period, 0);
    planner_mark (planner, last, last->marks | MARK_EXPIRED);
  } else if (lost) {
    planner_add_task (planner, last->period, WHY_RESTORE, marks, NULL);
  } else if (last->sql_hash != planner->query->sql_hash || planner->situation->redefined) {
    planner_add_task (planner, last->period, WHY_SQL, marks, NULL);
  } else if (verdict.changed || verdict.stale || verdict.pending) {
    gboolean foreseen = verdict.cause->producer != NULL && verdict.row_change == 0;
    planner_add_task (planner, last->period, foreseen ? WHY_UPSTREAM : WHY_REPAIR, marks, &verdict);
  } else if (verdict.incomparable || planner->request->force) {
    planner_add_task (planner, last->period, planner->request->force ? WHY_FORCE : WHY_RECHECK,
                      marks, NULL);
  }
}

void
plan_latest (Planner *planner)
{
  const Situation *situation = planner->situation;
  Period owed =
      plan_owed_span (planner->query, &situation->traits, planner->record, planner->request->now);
  const PeriodRecord *last = record_built_before (planner->record, TIME_MAX);

  if (planner->request->command == COMMAND_BACKFILL)
    return;
  if (last != NULL && situation->traits.irreplaceable && plan_is_lost (planner->situation, last)
      && !planner->request->accept_loss) {
    planner_give_up (planner, last);
    return;
  }

  if (last != NULL && last->period.start == owed.start && period_awaits_firing (situation, last)
      && last->sql_hash == planner->query->sql_hash && !plan_is_lost (situation, last))
    return;

  gboolean is_new = last == NULL || last->period.start < owed.start
                    || (last->period.start == owed.start && (last->marks & MARK_PARTIAL));
  if (owed.start < owed.end && is_new && try_new (planner, owed))
    return;
  if (last != NULL)
    revisit (planner, last);
}

static void
note_missed (Planner *planner, Instant from, Instant to)
{
  for (guint count = 0; from < to && count < MOST_PERIODS; count++) {
    Period missed = { from, calendar_next (&planner->query->calendar, from) };
    planner_note (planner, FINDING_MISSED, NULL, missed, 0);
    from = missed.end;
  }
}

void
plan_capture (Planner *planner)
{
  const QueryRecord *record = planner->record;
  Period owed =
      plan_owed_span (planner->query, &planner->situation->traits, record, planner->request->now);
  Period open = capture_period (planner->query, planner->request->now);

  if (planner->request->command == COMMAND_BACKFILL)
    return;
  for (guint i = 0; i < record->periods->len; i++)
    if (plan_is_lost (planner->situation, record_period (record, i)))
      planner_give_up (planner, record_period (record, i));

  /* A later snapshot proves that the clock was set back, and that this one would be invented. */
  if (open.start >= owed.start && open.end <= owed.end
      && record_search (record, open.start) == record->periods->len && try_new (planner, open))
    note_missed (planner,
                 record->periods->len > 0
                     ? record_period (record, record->periods->len - 1)->period.end
                     : owed.start,
                 open.start);

  /* Without `start`, nothing else would remember that the first tries failed. */
  if (record->periods->len == 0 && planner->query->start == TIME_MIN && owed.start < open.start)
    planner_mark (
        planner,
        &(PeriodRecord){ .period = calendar_period (&planner->query->calendar, owed.start) },
        MARK_EXPIRED);
}
