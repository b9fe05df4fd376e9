#include "project/import.h"

#include "base/text.h"
#include "cli/cli.h"
#include "cli/terminal.h"
#include "report/json.h"

static json_t *
notes_json (const GPtrArray *notes)
{
  json_t *list = json_array ();

  for (guint i = 0; i < notes->len; i++)
    json_array_append_new (list, json_text (ITEM (notes, i)));
  return list;
}

static json_t *
import_json (const Import *import)
{
  json_t *queries = json_array ();

  for (guint i = 0; i < import->queries->len; i++) {
    const Imported *query = ITEM (import->queries, i);
    json_array_append_new (queries,
                           json_pack ("{so ss so ss? so so}", "name", json_text (query->title),
                                      "status", import_status_names[query->status], "file",
                                      json_text (query->file), "strategy", query->strategy,
                                      "first_run", json_instant (query->first_run, zone_utc ()),
                                      "notes", notes_json (query->notes)));
  }
  return json_pack ("{so sb so}", "queries", queries, "wrote_config", import->wrote_config, "notes",
                    notes_json (import->notes));
}

static void
print_notes (const GPtrArray *notes)
{
  for (guint i = 0; i < notes->len; i++)
    terminal_detail (STYLE_DIM, ITEM (notes, i));
}

static void
print_query (const Imported *query)
{
  static const Style styles[] = { STYLE_GREEN, STYLE_YELLOW, STYLE_DIM, STYLE_YELLOW };
  g_autoptr (GString) line = g_string_new (query->title);

  if (query->file != NULL)
    g_string_append_printf (line, " -> %s", query->file);
  if (query->status == IMPORT_WRITTEN) {
    g_autofree char *first = wall_format (query->first_run, "%F %H:%M UTC");
    g_string_append_printf (line, " (%s, first run %s)", query->strategy, first);
  }
  printf ("%s%-9s%s", style (styles[query->status]), import_status_names[query->status],
          style (STYLE_PLAIN));
  terminal_write (stdout, STYLE_PLAIN, line->str);
  putchar ('\n');
  print_notes (query->notes);
}

static void
print_import (const Import *import)
{
  guint counts[IMPORT_SKIPPED + 1] = { 0 };

  if (import->wrote_config)
    printf ("%s%-9s%stidemark.yaml\n", style (STYLE_GREEN), import_status_names[IMPORT_WRITTEN],
            style (STYLE_PLAIN));
  print_notes (import->notes);
  for (guint i = 0; i < import->queries->len; i++) {
    const Imported *query = ITEM (import->queries, i);
    print_query (query);
    counts[query->status]++;
  }
  if (import->queries->len == 0)
    printf ("There are no configs to import.\n");
  if (counts[IMPORT_WRITTEN] > 0)
    printf ("\nDisable each in BigQuery before its first run here, or else move its `start` later: "
            "a run that both make counts twice.\nNext: tidemark check\n");
  if (counts[IMPORT_DISABLED] > 0)
    printf ("\nTo enable a file, see to its notes, set its `start`, and drop .disabled from its "
            "name.\n");
}

int
command_import (const Invocation *invocation, GError **error)
{
  const Arguments *arguments = invocation->arguments;
  g_autoptr (Import) import =
      import_files (arguments->names, arguments->connection, invocation->now, error);

  if (import == NULL)
    return EXIT_USAGE;
  if (arguments->json)
    json_print (import_json (import));
  else
    print_import (import);
  return EXIT_OK;
}
