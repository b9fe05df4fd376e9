/* `log`. */
#include "report/log.h"
#include "base/text.h"
#include "cli/cli.h"
#include "cli/terminal.h"
#include "report/json.h"
#include "run/inspect.h"

#include <string.h>

enum { DEFAULT_LIMIT = 50 };

typedef struct {
  const Project *project;
  Table *table;
  json_t *runs;
} Listing;

static void
add_json (const RunEntry *entry, gpointer data)
{
  const Listing *listing = data;
  json_array_append_new (listing->runs, log_entry_json (listing->project, entry));
}

static void
add_row (const RunEntry *entry, gpointer data)
{
  const Listing *listing = data;
  const char *message = entry->error != NULL    ? entry->error
                        : entry->reason != NULL ? entry->reason
                                                : "";
  const char *fix = strstr (message, FIX);
  g_autoptr (GString) line = g_string_new_len (message, fix != NULL ? fix - message : -1);
  Table *table = listing->table;

  table_take (
      table,
      wall_format (zone_wall (log_entry_zone (listing->project, entry), entry->clock), "%F %T"));
  table_add (table, STYLE_PLAIN, entry->query);
  table_add (table, entry->error != NULL ? STYLE_RED : STYLE_GREEN, entry->status);
  table_take (table, text_number (entry->try));
  table_take (table, text_number (entry->rows));
  table_take (table, span_format (entry->micros));
  table_take (table,
              entry->has_bytes
                  ? cost_describe (entry->bytes, entry->is_billed ? entry->dollars : NOT_BILLED)
                  : g_strdup ("-"));
  table_add (table, STYLE_PLAIN, entry->watermark != NULL ? entry->watermark : "-");
  g_string_replace (line, "\n  ", " ", 0);
  g_string_replace (line, "\n", " ", 0);
  table_add (table, STYLE_PLAIN, line->str);
}

int
command_log (const Invocation *invocation, GError **error)
{
  static const char *const headings[] = { "WHEN",  "QUERY", "STATUS",    ">TRY", ">ROWS",
                                          ">TOOK", ">READ", "WATERMARK", "WHAT", NULL };
  gboolean as_json = invocation->arguments->json;
  g_autoptr (Session) session =
      invocation_session (invocation, (Request){ .due_only = TRUE }, ACCESS_READ, error);
  g_autoptr (Table) table = table_new (headings);
  json_auto_t *runs = json_array ();
  Listing listing = { invocation->project, table, runs };
  int limit = DEFAULT_LIMIT;

  if (session == NULL || !flag_count ("--limit", invocation->arguments->limit, &limit, error)
      || !inspect_log (session, limit, as_json ? add_json : add_row, &listing, error))
    return EXIT_FAILED;
  if (as_json)
    json_print (json_pack ("{sO}", "runs", runs));
  else
    table_print (table);
  return EXIT_OK;
}
