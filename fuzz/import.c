/* BigQuery's transfer configs, up to the text of the query file that `import` would write. */
#include "base/text.h"
#include "fuzz.h"
#include "project/draft.h"

#include <string.h>

void
fuzz_text (const char *text)
{
  g_autofree char *path = g_build_filename (fuzz_folder (), "configs.json", NULL);
  g_autoptr (GPtrArray) configs = g_ptr_array_new_with_free_func ((GDestroyNotify) scheduled_free);
  GError *error = NULL;

  fuzz_write (path, text);
  if (!fuzz_check (scheduled_read (path, configs, &error), &error))
    return;
  for (guint i = 0; i < configs->len; i++) {
    const ScheduledQuery *config = ITEM (configs, i);
    if (config->sql == NULL)
      continue;
    g_autoptr (Draft) draft = draft_new (config, wall_from_date ((Date){ 2024, 6, 1 }));
    g_autofree char *file = draft_text (draft, NULL);
    g_assert_true (g_utf8_validate (file, -1, NULL));
    /* They name the file. */
    g_assert_null (strchr (draft->table, '/'));
    g_assert_true (draft->dataset == NULL || strpbrk (draft->dataset, "/.") == NULL);
  }
}
