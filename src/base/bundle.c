#include "base/bundle.h"

#include <glib.h>

const char *
bundle_path (const char *name, const char *otherwise)
{
  g_autofree char *program = g_file_read_link ("/proc/self/exe", NULL);
  if (program == NULL)
    return otherwise;

  g_autofree char *relative = g_build_filename ("../../lib/tidemark", name, NULL);
  g_autofree char *path = g_canonicalize_filename (relative, program);
  return g_file_test (path, G_FILE_TEST_EXISTS) ? g_intern_string (path) : otherwise;
}

void
bundle_set_environment (void)
{
  const char *authorities = bundle_path ("cacert.pem", NULL);

  g_setenv ("TZDIR", bundle_path ("zoneinfo", ZONEINFO_DIR), FALSE);
  if (authorities != NULL && g_getenv ("SSL_CERT_FILE") == NULL) {
    g_setenv ("SSL_CERT_FILE", authorities, TRUE);
    /* A company's own authorities are kept here. */
    g_setenv ("SSL_CERT_DIR", "/etc/ssl/certs", FALSE);
  }
}
