/* Numbers that change when a project's files do. They come from the file system, not the text. */
#pragma once

#include <glib.h>

guint64 project_stamp_file (const char *path);
guint64 project_stamp_config (void);

/* Of tidemark.yaml and every query's file. */
guint64 project_stamp (void);
