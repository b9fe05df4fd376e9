/* `import`: BigQuery's scheduled queries become query files in the current folder. */
#pragma once

#include "calendar/instant.h"

typedef enum {
  IMPORT_WRITTEN,
  IMPORT_DISABLED, /* written under a name that the project does not load */
  IMPORT_PRESENT,  /* an earlier import wrote it */
  IMPORT_SKIPPED,  /* it is not a scheduled query */
} ImportStatus;

extern const char *const import_status_names[];

typedef struct {
  ImportStatus status;
  char *title;
  char *file;           /* NULL if skipped */
  const char *strategy; /* NULL unless written now */
  Instant first_run;    /* TIME_MAX unless it is written now, and enabled */
  GPtrArray *notes;
} Imported;

typedef struct {
  gboolean wrote_config; /* tidemark.yaml */
  GPtrArray *notes;      /* on the whole import */
  GPtrArray *queries;    /* Imported */
} Import;

/* `connection` is a name or a URL, or NULL. No file is written unless all of `paths` can be read,
 * and none is ever overwritten. */
Import *import_files (char *const *paths, const char *connection, Instant now, GError **error);
void import_free (Import *import);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (Import, import_free)
