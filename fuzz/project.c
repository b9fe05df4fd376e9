/* A whole project. The input is tidemark.yaml and then two query files, parted by lines of "===".
 */
#include "project/project.h"

#include "fuzz.h"

#include <glib/gstdio.h>

static const char *const files[] = { "tidemark.yaml", "queries/a.sql", "queries/b.sql" };

void
fuzz_text (const char *text)
{
  g_auto (GStrv) parts = g_strsplit (text, "\n===\n", G_N_ELEMENTS (files));
  g_autofree char *home = g_get_current_dir ();
  GError *error = NULL;

  g_setenv ("VALUE", "from the environment", FALSE);
  g_assert_true (g_chdir (fuzz_folder ()) == 0 && g_mkdir_with_parents ("queries", 0700) == 0);
  for (guint i = 0; i < G_N_ELEMENTS (files); i++)
    fuzz_write (files[i], i < g_strv_length (parts) ? parts[i] : NULL);

  g_autoptr (Project) project = project_load (NULL, &error);
  fuzz_check (project != NULL, &error);
  g_assert_true (g_chdir (home) == 0);
}
