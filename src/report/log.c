#include "report/log.h"

#include "report/cost.h"
#include "report/json.h"

const Zone *
log_entry_zone (const Project *project, const RunEntry *entry)
{
  const Query *query = g_hash_table_lookup (project->by_name, entry->query);
  return query != NULL ? query->calendar.zone : project->calendar.zone;
}

json_t *
log_entry_json (const Project *project, const RunEntry *entry)
{
  const Zone *zone = log_entry_zone (project, entry);
  json_t *run = json_pack (
      "{so ss ss so so sf sI sI sI so so so}", "query", json_text (entry->query), "command",
      entry->command, "status", entry->status, "now", json_instant (entry->clock, zone),
      "started_at", json_instant (entry->started_at, zone), "seconds",
      (double) entry->micros / SECOND, "periods", (json_int_t) entry->periods, "rows",
      (json_int_t) entry->rows, "try", (json_int_t) entry->try, "reason", json_text (entry->reason),
      "watermark", json_text (entry->watermark), "error", json_message (entry->error));
  json_with_spent (run, entry->has_bytes ? entry->bytes : BYTES_UNKNOWN,
                   entry->is_billed ? entry->dollars : NOT_BILLED);
  return json_with_span (run, entry->range, zone);
}
