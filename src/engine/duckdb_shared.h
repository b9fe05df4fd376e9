/* DuckDB files for a process that runs several sessions at once. Each file is opened once, and is
 * closed with its last connection. Its connections behave as a server's do: they take locks, and
 * assume that others write too. */
#pragma once

#include "engine/engine.h"

/* From now on files are shared. Those that the project's queries write are opened for writing,
 * whoever asks first. */
void duckdb_share (const Project *project);

/* duckdb_open, until duckdb_share has been called. */
Engine *duckdb_open_shared (const char *path, Access access, const Patience *patience,
                            GError **error);

/* Whether another process waits for a file that is open here. */
gboolean duckdb_shared_is_wanted (void);
