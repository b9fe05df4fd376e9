/* `verify`. */
#include "base/text.h"
#include "cli/cli.h"
#include "cli/progress.h"
#include "cli/terminal.h"
#include "report/json.h"
#include "run/inspect.h"

static const char *
judge (const Verification *result, const GError *error)
{
  if (error != NULL)
    return "failed";
  if (result->skipped != NULL)
    return "skipped";
  return result->differing->len > 0 || result->windows->len > 0 || result->table_differs ? "differs"
                                                                                         : "ok";
}

static json_t *
result_json (const Query *query, const Verification *result, const GError *error)
{
  json_t *differing = json_array ();

  for (guint i = 0; i < result->windows->len; i++)
    json_array_append_new (differing,
                           json_pack ("{so}", "window", json_text (ITEM (result->windows, i))));
  for (guint i = 0; i < result->differing->len; i++)
    json_array_append_new (differing, json_with_span (json_object (),
                                                      g_array_index (result->differing, Period, i),
                                                      query->calendar.zone));
  return json_pack ("{so ss si si so sb so so}", "name", json_text (query->name), "status",
                    judge (result, error), "checked", result->checked, "expired", result->expired,
                    "differing", differing, "table_differs", result->table_differs, "skipped",
                    json_text (result->skipped), "error", json_error (error));
}

static void
print_result (const Query *query, int name_width, const Verification *result, const GError *error)
{
  const char *status = judge (result, error);
  g_autofree char *checked =
      text_count (result->checked, query->strategy == STRATEGY_SYNC ? "window" : "period");

  terminal_write (stdout, STYLE_BOLD, query->name);
  printf ("%*s  %s%-8s%s", name_width - text_width (query->name), "",
          style (g_str_equal (status, "ok") ? STYLE_GREEN
                 : result->skipped != NULL  ? STYLE_DIM
                                            : STYLE_RED),
          status, style (STYLE_PLAIN));
  if (error == NULL)
    printf (" %s%s", result->skipped != NULL ? result->skipped : checked,
            result->skipped != NULL ? "" : " checked");
  if (error == NULL && result->skipped == NULL && result->expired > 0)
    printf (", %u expired and left out", result->expired);
  putchar ('\n');

  for (guint i = 0; i < result->differing->len; i++) {
    g_autofree char *label =
        calendar_label (&query->calendar, g_array_index (result->differing, Period, i).start);
    printf ("  %s differs from its source\n", label);
  }
  for (guint i = 0; i < result->windows->len; i++)
    printf ("  window %s differs from its source\n", (const char *) ITEM (result->windows, i));
  if (result->table_differs)
    printf ("  the table differs from what its query gives\n");

  guint count = result->differing->len;
  if (count > 0 && g_array_index (result->differing, Period, 0).start > TIME_MIN
      && !result->table_differs) {
    Period span = { g_array_index (result->differing, Period, 0).start,
                    g_array_index (result->differing, Period, count - 1).end };
    g_autofree char *command = backfill_command (query, span);
    printf ("  fix: `%s`\n", command);
  } else if (count > 0 || result->table_differs) {
    printf ("  fix: `tidemark rebuild %s`\n", query->word);
  } else if (result->windows->len > 0) {
    printf ("  fix: `tidemark run %s`%s\n", query->word,
            query->applies_deletes
                ? ""
                : "; rows deleted from the source stay, and differ, until `deletes: apply`");
  }
}

int
command_verify (const Invocation *invocation, GError **error)
{
  g_autoptr (Session) session = invocation_session (invocation, (Request){ 0 }, ACCESS_READ, error);
  json_auto_t *queries = json_array ();
  int status = EXIT_OK, name_width = 0;

  for (guint i = 0; session != NULL && i < session->selected->len; i++)
    name_width = MAX (name_width, text_width (((const Query *) ITEM (session->selected, i))->name));

  for (guint i = 0; session != NULL && i < session->selected->len && engine_check_interrupt (error);
       i++) {
    const Query *query = ITEM (session->selected, i);
    g_auto (Verification) result = { 0 };
    g_autoptr (GError) cause = NULL;

    inspect_verify (session, query, &result, &cause);
    progress_finish (query);
    if (invocation->arguments->json)
      json_array_append_new (queries, result_json (query, &result, cause));
    else
      print_result (query, name_width, &result, cause);
    if (cause != NULL)
      terminal_error (query->name, cause);
    status = MAX (status, cause != NULL ? exit_code_for (cause)
                                        : g_str_equal (judge (&result, NULL), "differs"));
  }
  if (invocation->arguments->json && *error == NULL)
    json_print (json_pack ("{sO}", "queries", queries));
  return status;
}
