#include "report/board.h"

#include "base/text.h"
#include "report/cost.h"
#include "report/json.h"
#include "report/status.h"

enum { RECENT_PERIODS = 30, SHOWN_EVENTS = 50 };

static const char *const work_names[] = {
  [WORK_NONE] = NULL, [WORK_SURVEY] = "survey",     [WORK_CHECK] = "check",
  [WORK_RUN] = "run", [WORK_BACKFILL] = "backfill",
};

static json_t *
take_text (char *text)
{
  g_autofree char *owned = text;
  return json_text (owned);
}

static json_t *
json_second (Instant instant, const Zone *zone)
{
  return json_instant (floor_to (instant, SECOND), zone);
}

/* [[state, periods]], oldest first. */
static json_t *
recent_json (const Status *status)
{
  json_t *recent = json_array ();
  guint room = RECENT_PERIODS;

  for (guint i = status->runs != NULL ? status->runs->len : 0; i > 0 && room > 0; i--) {
    const StateRun *run = &g_array_index (status->runs, StateRun, i - 1);
    guint count = MIN (run->periods, room);
    json_array_insert_new (recent, 0, json_pack ("[si]", period_state_names[run->state], count));
    room -= count;
  }
  return recent;
}

static json_t *
backfill_json (const Slot *slot)
{
  const Order *order = slot->backfill;

  if (order == NULL)
    return json_null ();
  const char *state = order->paused ? "paused" : slot->work == WORK_BACKFILL ? "running" : "queued";
  return json_with_span (json_pack ("{ss sb so}", "state", state, "stale", order->request.stale,
                                    "error", json_message (order->error)),
                         order->request.range, slot->query->calendar.zone);
}

static json_t *
summary_json (const Slot *slot, Instant now)
{
  const Query *query = slot->query;
  const Status *status = &slot->status;
  const Calendar *calendar = &query->calendar;
  const char *error = slot->unreadable != NULL ? slot->unreadable
                      : slot->error != NULL    ? slot->error
                                               : status->error;
  Traits traits = strategy_traits (query);
  gboolean can_backfill =
      query->strategy == STRATEGY_SYNC || (traits.cadence == CADENCE_EACH && !traits.irreplaceable);
  json_t *counts = json_object (), *notes = json_array ();

  for (int state = 0; state < STATE_COUNT; state++)
    if (status->counts[state] > 0)
      json_object_set_new (counts, period_state_names[state], json_integer (status->counts[state]));
  for (guint i = 0; slot->notes != NULL && i < slot->notes->len; i++)
    json_array_append_new (notes, json_text (ITEM (slot->notes, i)));
  json_t *newest = status->watermark != NULL || status->built_until == TIME_MIN
                       ? json_text (status->watermark)
                       : take_text (calendar_label (
                             calendar, calendar_floor (calendar, status->built_until - 1)));
  return json_pack ("{so ss so ss so so so so so so so so sb ss?}", "name", json_text (query->name),
                    "strategy", strategy_names[query->strategy], "every",
                    take_text (calendar_describe (calendar)), "state", slot_state (slot, now),
                    "newest", newest, "last_run", json_second (status->last_run, calendar->zone),
                    "next_run", json_second (slot_next_run (slot), calendar->zone), "counts",
                    counts, "recent", recent_json (status), "backfill", backfill_json (slot),
                    "notes", notes, "error", json_message (error), "can_backfill", can_backfill,
                    "work", work_names[slot->work]);
}

json_t *
board_overview_json (const Board *board, Instant now)
{
  const Zone *zone = board->edition->project->calendar.zone;
  json_t *queries = json_array ();

  for (guint i = 0; i < board->slots->len; i++)
    json_array_append_new (queries, summary_json (ITEM (board->slots, i), now));
  return json_pack ("{so so}", "now", json_second (now, zone), "queries", queries);
}

json_t *
event_json (const Event *event, const Zone *zone)
{
  json_t *object =
      json_pack ("{so so ss ss sb si sI sf so so sI}", "at", json_second (event->at, zone), "name",
                 json_text (event->query), "command", event->is_backfill ? "backfill" : "run",
                 "status", outcome_names[event->status], "unfinished", event->is_unfinished,
                 "periods", event->periods, "rows", (json_int_t) event->rows, "seconds",
                 (double) event->micros / SECOND, "steps", json_text (event->steps), "error",
                 json_message (event->error), "ticket", (json_int_t) event->ticket);
  Total spent = total_of (event->spent);
  return json_with_spent (object, spent.bytes, spent.dollars);
}

json_t *
board_activity_json (const Board *board, Instant now)
{
  const Zone *zone = board->edition->project->calendar.zone;
  json_t *working = json_array (), *events = json_array ();
  g_autofree char *folder = g_get_current_dir ();
  int troubled = 0;

  for (guint i = 0; i < board->slots->len; i++) {
    const Slot *slot = ITEM (board->slots, i);
    troubled += !text_among (slot_state (slot, now), "ok new checking");
    if (slot->work != WORK_NONE)
      json_array_append_new (
          working,
          json_pack ("{so ss so si si sI}", "name", json_text (slot->query->name), "work",
                     work_names[slot->work], "since", json_second (slot->claimed_at, zone), "done",
                     slot->done, "total", slot->total, "ticket", (json_int_t) slot->ticket));
  }
  /* Whoever asked for a run is waiting for its event, however many have come since. */
  for (const GList *link = board->events.head; link != NULL; link = link->next)
    if (json_array_size (events) < SHOWN_EVENTS || ((const Event *) link->data)->ticket != 0)
      json_array_append_new (events, event_json (link->data, zone));
  return json_pack ("{so ss si so sI so so so so}", "project",
                    take_text (g_path_get_basename (folder)), "timezone", zone_name (zone),
                    "troubled", troubled, "now", json_second (now, zone), "version",
                    (json_int_t) board->version, "broken", json_message (board->broken),
                    "waiting_for", json_text (board->notice), "working", working, "events", events);
}

static void
add_once (json_t *list, const char *name)
{
  json_auto_t *text = json_text (name);

  for (size_t i = 0; i < json_array_size (list); i++)
    if (json_equal (json_array_get (list, i), text))
      return;
  json_array_append (list, text);
}

/* One node for each file. */
static json_t *
node_json (const Query *query)
{
  json_t *units = json_array (), *upstream = json_array (), *sources = json_array ();

  for (guint i = 0; i < query->units->len; i++)
    json_array_append_new (units, json_text (((const Query *) ITEM (query->units, i))->name));
  for (guint i = 0; i < query->upstream->len; i++)
    add_once (upstream, ((const Query *) ITEM (query->upstream, i))->group);
  for (guint i = 0; i < query->body->inputs->len; i++) {
    const Input *input = ITEM (query->body->inputs, i);
    if (input->producer == NULL)
      add_once (sources, input->name);
  }
  return json_pack ("{so so so so}", "name", json_text (query->group), "queries", units, "upstream",
                    upstream, "sources", sources);
}

json_t *
board_graph_json (const Board *board)
{
  const GPtrArray *queries = board->edition->project->queries;
  json_t *nodes = json_array ();

  for (guint i = 0; i < queries->len; i++) {
    const Query *query = ITEM (queries, i);
    if (query == ITEM (query->units, 0))
      json_array_append_new (nodes, node_json (query));
  }
  return json_pack ("{so}", "nodes", nodes);
}

json_t *
slot_json (const Slot *slot, Instant now)
{
  const Query *query = slot->query;
  json_t *object = slot->status.health != NULL ? status_json (&slot->status) : json_object ();

  json_object_update_new (object, summary_json (slot, now));
  json_object_update_new (
      object, json_pack ("{so so so ss sI sI}", "table", json_text (query->group), "file",
                         json_text (query->file), "connection", json_text (query->connection->name),
                         "timezone", zone_name (query->calendar.zone), "period_seconds",
                         (json_int_t) (calendar_typical_length (&query->calendar) / SECOND),
                         "revision", (json_int_t) slot->revision));
  return object;
}

json_t *
slot_periods_json (const Slot *slot, Instant before, guint limit)
{
  const Calendar *calendar = &slot->query->calendar;
  const GArray *runs = slot->status.runs;
  json_t *periods = json_array ();
  gboolean has_earlier = FALSE;

  for (guint i = runs != NULL ? runs->len : 0; i > 0 && !has_earlier; i--) {
    const StateRun *run = &g_array_index (runs, StateRun, i - 1);
    gboolean is_window = run->span.start == run->span.end;
    Instant end = MIN (run->span.end, before);

    for (guint n = 0; n < run->periods && (is_window || end > run->span.start); n++) {
      has_earlier = json_array_size (periods) == limit;
      if (has_earlier)
        break;
      Period period = { run->periods == 1 || is_window ? run->span.start
                                                       : calendar_floor (calendar, end - 1),
                        end };
      json_t *label = is_window ? json_null ()
                      : period.start == TIME_MIN
                          ? json_string ("base")
                          : take_text (calendar_label (calendar, period.start));
      json_array_insert_new (periods, 0,
                             json_with_span (json_pack ("{so ss}", "label", label, "state",
                                                        period_state_names[run->state]),
                                             period, calendar->zone));
      end = period.start;
    }
  }
  return json_pack ("{so sb}", "periods", periods, "has_earlier", has_earlier);
}
