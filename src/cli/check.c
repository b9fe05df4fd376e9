#include "base/text.h"
#include "cli/cli.h"
#include "cli/terminal.h"
#include "report/json.h"
#include "run/advice.h"

static json_t *
review_json (const Review *review)
{
  json_t *list = json_array (), *errors = json_array (), *skipped = json_array ();

  for (guint i = 0; i < review->advice->len; i++) {
    const Advice *advice = ITEM (review->advice, i);
    json_t *item =
        json_pack ("{ss so so si}", "rule", advice->rule, "query", json_text (advice->query->group),
                   "file", json_text (advice->where.file), "line", advice->where.line);
    json_object_update_new (item, json_message (advice->message));
    json_array_append_new (list, item);
  }
  for (guint i = 0; i < review->errors->len; i++)
    json_array_append_new (errors, json_error (ITEM (review->errors, i)));
  for (guint i = 0; i < review->skipped->len; i++)
    json_array_append_new (skipped, json_text (ITEM (review->skipped, i)));
  return json_pack ("{so so so}", "advice", list, "errors", errors, "skipped", skipped);
}

static void
print_review (const Review *review)
{
  for (guint i = 0; i < review->advice->len; i++) {
    const Advice *advice = ITEM (review->advice, i);
    g_autofree char *place =
        g_strdup_printf ("%s:%d: %s\n", advice->where.file, advice->where.line, advice->rule);
    terminal_write (stdout, STYLE_YELLOW, place);
    terminal_detail (STYLE_PLAIN, advice->message);
  }
  if (review->skipped->len > 0)
    printf ("Some advice needs the data, and was left out:\n");
  for (guint i = 0; i < review->skipped->len; i++)
    terminal_detail (STYLE_DIM, ITEM (review->skipped, i));

  g_autofree char *files = text_count (review->files, "query file");
  g_autofree char *errors = text_count (review->errors->len, "error");
  g_autofree char *warnings = text_count (review->advice->len, "warning");
  printf ("%s: %s, %s\n", files, errors, warnings);
}

int
command_check (const Invocation *invocation, GError **error)
{
  g_autoptr (Session) session = invocation_session (invocation, (Request){ 0 }, ACCESS_READ, error);
  g_autoptr (Review) review = session != NULL ? review_project (session) : NULL;

  if (review == NULL || !engine_check_interrupt (error))
    return EXIT_USAGE;
  for (guint i = 0; i < review->errors->len; i++)
    terminal_error (NULL, ITEM (review->errors, i));
  if (invocation->arguments->json)
    json_print (review_json (review));
  else
    print_review (review);

  if (review->errors->len > 0)
    return EXIT_USAGE;
  return invocation->arguments->strict && review->advice->len > 0 ? EXIT_FAILED : EXIT_OK;
}
