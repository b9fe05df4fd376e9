/* What the libFuzzer targets share. Each defines fuzz_text, and aborts where a property fails. */
#pragma once

#include "base/error.h"

#define ORIGIN ((Location) { "fuzz", 1 })

/* `text` is valid UTF-8, as project files are once they have been read. */
void fuzz_text (const char *text);

/* An empty folder, which is removed at exit. */
const char *fuzz_folder (void);

/* Replaces a file, or removes it if `text` is NULL. */
void fuzz_write (const char *path, const char *text);

/* A parser gives either a result or a message, never both or neither. Clears the error, and
 * returns `succeeded`. */
static inline gboolean
fuzz_check (gboolean succeeded, GError **error)
{
  if (succeeded)
    g_assert_no_error (*error);
  else
    g_assert_true (*error != NULL && *(*error)->message != '\0');
  g_clear_error (error);
  return succeeded;
}
