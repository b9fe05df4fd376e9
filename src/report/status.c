#include "report/status.h"

#include "report/json.h"

json_t *
status_json (const Status *status)
{
  const Query *query = status->query;
  const Zone *zone = query->calendar.zone;
  g_autofree char *every = calendar_describe (&query->calendar);
  json_t *counts = json_object (), *periods = json_array ();

  for (int state = 0; state < STATE_COUNT; state++)
    json_object_set_new (counts, period_state_names[state], json_integer (status->counts[state]));
  for (guint i = 0; i < status->runs->len; i++) {
    const StateRun *run = &g_array_index (status->runs, StateRun, i);
    json_array_append_new (
        periods, json_with_span (json_pack ("{ss si}", "state", period_state_names[run->state],
                                            "periods", run->periods),
                                 run->span, zone));
  }
  json_t *backfill = status->backfill.start < status->backfill.end
                         ? json_with_span (json_object (), status->backfill, zone)
                         : json_null ();
  return json_pack (
      "{so ss ss ss ss so so so so so so so so so}", "name", json_text (query->name), "strategy",
      strategy_names[query->strategy], "every", every, "timezone", zone_name (zone), "state",
      status->health, "built_until", json_instant (status->built_until, zone), "last_run",
      json_instant (status->last_run, zone), "next_due", json_instant (status->next_due, zone),
      "counts", counts, "periods", periods, "backfill", backfill, "watermark",
      json_text (status->watermark), "history_before", json_text (status->history), "error",
      json_message (status->error));
}

json_t *
lateness_json (const GArray *sources)
{
  json_t *lateness = json_array ();

  for (guint i = 0; i < sources->len; i++) {
    const Lateness *source = &g_array_index (sources, Lateness, i);
    json_array_append_new (lateness,
                           json_pack ("{so si sI sI sI sI}", "name", json_text (source->source),
                                      "late_changes", source->changes, "late_rows",
                                      (json_int_t) source->rows, "median_seconds",
                                      (json_int_t) (source->median / SECOND), "p95_seconds",
                                      (json_int_t) (source->p95 / SECOND), "max_seconds",
                                      (json_int_t) (source->longest / SECOND)));
  }
  return lateness;
}
