#include "report/outcome.h"

#include "base/text.h"
#include "report/cost.h"
#include "report/json.h"

json_t *
outcome_json (const Outcome *outcome, gboolean is_plan)
{
  const Zone *zone = outcome->query->calendar.zone;
  json_t *steps = json_array (), *notes = json_array ();

  for (guint i = 0; i < outcome->steps->len; i++) {
    const Step *step = &g_array_index (outcome->steps, Step, i);
    json_t *object = json_pack ("{ss si}", "why", why_names[step->why], "periods", step->periods);
    json_with_span (object, step->span, zone);
    if (step->label != NULL)
      json_object_set_new (object, "window", json_text (step->label));
    if (step->source != NULL)
      json_object_update_new (object, json_pack ("{so sI}", "source", json_text (step->source),
                                                 "row_change", (json_int_t) step->row_change));
    json_array_append_new (steps, object);
  }
  for (guint i = 0; i < outcome->notes->len; i++)
    json_array_append_new (notes, json_text (ITEM (outcome->notes, i)));

  json_t *object = json_pack (
      "{so ss si sI so so so sf}", "name", json_text (outcome->query->name), "status",
      outcome_names[outcome->status], "periods", outcome->periods, is_plan ? "source_rows" : "rows",
      (json_int_t) (is_plan ? outcome->source_rows : outcome->rows), "steps", steps, "notes", notes,
      "error", json_error (outcome->error), "seconds", (double) outcome->micros / SECOND);
  Total spent = total_of (outcome->spent);
  if (!is_plan)
    return json_with_spent (object, spent.bytes, spent.dollars);
  json_object_update_new (object, total_json (total_of (outcome->cost)));
  return object;
}
