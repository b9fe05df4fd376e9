/* The URL of `fetch`, and its parameters. Nothing is downloaded. */
#include "fuzz.h"
#include "project/download.h"

#include <string.h>

void
fuzz_text (const char *text)
{
  g_autoptr (GPtrArray) none = g_ptr_array_new ();
  g_autoptr (GHashTable) params = params_new (NULL);
  Node node = { .kind = NODE_SCALAR, .where = ORIGIN, .text = (char *) text, .children = none };
  Download *download = NULL;
  GError *error = NULL;

  if (fuzz_check (read_download (&node, (gpointer) &download, &error), &error)) {
    fuzz_check (download_check (download, params, &error), &error);
    char *name = NULL;
    for (const char *at = download->url; (at = url_find_param (download->url, at, &name)); at++) {
      g_assert_true (*at == '@' && *name != '\0' && g_str_has_prefix (at + 1, name));
      /* No parameter can choose the host. */
      g_assert_true (at > download->url + strcspn (download->url, "/") + 1);
      g_free (name);
    }
  }
  download_free (download);
}
