/* What the clock makes a query owe. */
#include "plan/internal.h"

/* A schedule that fires in none of this many periods in a row is taken to fire in the next. */
enum { MOST_SKIPPED = 1000 };

Instant
plan_final_until (const Query *query, Instant now)
{
  const Calendar *calendar = &query->calendar;
  return calendar_floor (calendar, calendar_ready_by (calendar, now) - query->delay);
}

Period
plan_newest_period (const Query *query, const Traits *traits, Instant now)
{
  const Calendar *calendar = &query->calendar;

  if (traits->cadence == CADENCE_CAPTURE)
    return capture_period (query, now);
  Instant end = query->partial ? calendar_period (calendar, calendar_ready_by (calendar, now)).end
                               : plan_final_until (query, now);
  return calendar_period (calendar, MIN (end, query->end) - 1);
}

Period
plan_owed_span (const Query *query, const Traits *traits, const QueryRecord *record, Instant now)
{
  Period span = plan_newest_period (query, traits, now);
  Instant newest = span.start;

  if (traits->cadence != CADENCE_LATEST && query->start != TIME_MIN)
    span.start = query->start;
  else if (traits->cadence != CADENCE_LATEST && record->periods->len > 0)
    span.start = MIN (span.start, record_period (record, 0)->period.start);
  else if (traits->cadence != CADENCE_LATEST && record->failure != NULL)
    span.start = MIN (span.start, plan_newest_period (query, traits, record->failing_since).start);
  if (traits->cadence == CADENCE_CAPTURE
      && now < strategy_run_time (query, (Period){ newest, span.end }))
    span.end = newest;
  span.start = MAX (span.start, query->start);
  span.end = MAX (span.start, MIN (span.end, query->end));
  return span;
}

gboolean
plan_awaits_firing (const Situation *situation)
{
  const Calendar *calendar = &situation->query->calendar;
  const QueryRecord *record = situation->record;
  const Request *request = situation->request;

  return calendar->cron != NULL && request->command == COMMAND_RUN && !request->force
         && record->state.exists && record->failure == NULL
         && record->state.stamp >= cron_floor (calendar->cron, calendar->zone, request->now);
}

gboolean
period_awaits_firing (const Situation *situation, const PeriodRecord *period)
{
  return (period->marks & MARK_PARTIAL) && plan_awaits_firing (situation)
         && period->period.end > plan_final_until (situation->query, situation->request->now);
}

static Instant
next_capture (const Query *query, Instant now)
{
  const Calendar *calendar = &query->calendar;
  Period period = calendar_period (calendar, MAX (capture_period (query, now).start, query->start));

  if (strategy_run_time (query, period) <= now)
    period = calendar_period (calendar, period.end);

  /* A firing takes the period that is open then. Those before it have none of their own. */
  for (int i = 0; i < MOST_SKIPPED; i++) {
    Period open = capture_period (query, strategy_run_time (query, period));
    if (open.start <= period.start)
      break;
    period = open;
  }
  return period.start < query->end ? strategy_run_time (query, period) : TIME_MAX;
}

Instant
plan_next_due (const Query *query, const Traits *traits, Instant now)
{
  const Calendar *calendar = &query->calendar;

  if (traits->cadence == CADENCE_CAPTURE)
    return next_capture (query, now);

  Period period = calendar_period (calendar, MAX (plan_final_until (query, now), query->start));
  if (period.start >= query->end)
    return TIME_MAX;

  Instant closing = strategy_run_time (query, period);
  if (calendar->cron == NULL || !(query->partial || query->strategy == STRATEGY_SYNC))
    return closing;
  Instant firing = cron_next (calendar->cron, calendar->zone, MAX (now, query->start - 1));
  return query->partial ? MIN (firing, closing) : firing;
}

gboolean
plan_is_due (const Situation *situation)
{
  const Query *query = situation->query;
  const QueryRecord *record = situation->record;
  Period owed = plan_owed_span (query, &situation->traits, record, situation->request->now);

  if (query->strategy == STRATEGY_SYNC)
    return !plan_awaits_firing (situation);
  if (situation->traits.cadence == CADENCE_CAPTURE)
    owed.start = MAX (owed.start, capture_period (query, situation->request->now).start);

  guint at = record_search (record, owed.start);
  for (Instant start = owed.start; start < owed.end; at++) {
    const PeriodRecord *known = at < record->periods->len ? record_period (record, at) : NULL;
    if (known == NULL || known->period.start != start)
      return TRUE;
    if ((known->marks & (MARK_PARTIAL | MARK_FAILED)) && !(known->marks & MARK_EXPIRED)
        && !period_awaits_firing (situation, known))
      return TRUE;
    if (situation->traits.cadence == CADENCE_LATEST && known->sql_hash != query->sql_hash)
      return TRUE;
    start = known->period.end;
  }
  return !record->state.exists || situation->request->force;
}
