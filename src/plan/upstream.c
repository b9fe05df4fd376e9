/* Whether the upstream periods that a period reads are final. */
#include "plan/internal.h"

/* Another zone's day can be this much longer than ours, and still be worth waiting for. */
#define CLOCK_SHIFT (2 * HOUR)

Period
capture_period (const Query *query, Instant now)
{
  Period open = calendar_period (&query->calendar, now - query->delay);
  return query->label_previous ? calendar_period (&query->calendar, open.start - 1) : open;
}

static Instant
first_period (const Upstream *upstream)
{
  if (upstream->query->start != TIME_MIN || upstream->record->periods->len == 0)
    return upstream->query->start;
  return record_period (upstream->record, 0)->period.start;
}

static void
check_upstream (const Upstream *upstream, Period span, Instant now, Readiness *readiness)
{
  const Query *query = upstream->query;
  Instant first = first_period (upstream);
  Instant last = MIN (span.end, query->end);
  Instant missed_before = upstream->captures ? capture_period (query, now).start : TIME_MIN;

  if (first == TIME_MIN && upstream->captures)
    first = missed_before;
  if (first == TIME_MIN) {
    readiness->waits_for = query;
    return;
  }
  if (upstream->by_period && ((span.start < first && span.start != TIME_MIN) || span.end > last))
    readiness->incomplete = TRUE;

  for (Instant at = calendar_floor (&query->calendar, MAX (span.start, first)); at < last;) {
    const PeriodRecord *known = record_find (upstream->record, at);
    Instant end = known != NULL ? known->period.end : calendar_next (&query->calendar, at);
    gint64 marks = known != NULL ? known->marks : 0;
    gboolean is_final = (marks & (MARK_BUILT | MARK_PARTIAL)) == MARK_BUILT;

    /* A longer period, such as a monthly dimension's, is read as it stands. */
    if (end > span.end || end - at > span.end - span.start + CLOCK_SHIFT)
      return;
    if (!is_final && !(marks & MARK_EXPIRED) && at >= missed_before) {
      readiness->waits_for = query;
      return;
    }
    readiness->incomplete |= upstream->by_period && (!is_final || (marks & MARK_INCOMPLETE));
    at = end;
  }
}

Readiness
upstream_readiness (const Situation *situation, Period period)
{
  const Query *query = situation->query;
  Readiness readiness = { 0 };

  for (guint i = 0; i < situation->upstreams->len && readiness.waits_for == NULL; i++) {
    const Upstream *upstream = &g_array_index (situation->upstreams, Upstream, i);
    Period span = upstream->by_period ? query_reach (query, period) : period;

    /* A snapshot shows the moment that it is due, so it needs what had closed by then. */
    if (situation->traits.cadence == CADENCE_CAPTURE
        && !(upstream->by_period && query->label_previous)) {
      span.end = strategy_run_time (query, period) - query->delay;
      span.start = calendar_back (&query->calendar, calendar_floor (&query->calendar, span.end), 1);
    }
    check_upstream (upstream, span, situation->request->now, &readiness);
  }
  return readiness;
}
