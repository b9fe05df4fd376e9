#include "fuzz.h"

#include "base/bundle.h"
#include "base/folder.h"

#include <glib/gstdio.h>
#include <stdint.h>
#include <stdlib.h>

static void
remove_folder (void)
{
  folder_remove (fuzz_folder ());
}

const char *
fuzz_folder (void)
{
  static char *folder;

  if (folder == NULL) {
    folder = g_dir_make_tmp ("tidemark-fuzz-XXXXXX", NULL);
    g_assert_true (folder != NULL && atexit (remove_folder) == 0);
  }
  return folder;
}

void
fuzz_write (const char *path, const char *text)
{
  if (text == NULL)
    (void) g_remove (path);
  else
    g_assert_true (g_file_set_contents_full (path, text, -1, G_FILE_SET_CONTENTS_NONE, 0600, NULL));
}

int
LLVMFuzzerInitialize (int *argc, char ***argv)
{
  (void) argc;
  (void) argv;
  bundle_set_environment ();
  g_log_set_always_fatal (G_LOG_LEVEL_CRITICAL | G_LOG_LEVEL_WARNING);
  return 0;
}

int
LLVMFuzzerTestOneInput (const uint8_t *data, size_t size)
{
  if (!g_utf8_validate_len ((const char *) data, size, NULL))
    return -1;

  g_autofree char *text = g_strndup ((const char *) data, size);
  fuzz_text (text);
  return 0;
}
