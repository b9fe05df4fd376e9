/* Turns a loaded project into one that reads a test's rows alone, in an environment of its own. */
#pragma once

#include "project/test_file.h"

/* Returns the queries to run, in order: `query`, and those upstream of it for whose tables the test
 * has no rows. DuckDB's files move into `folder`. */
GPtrArray *sandbox_enter (Project *project, TestFile *test, const Query *query, const char *folder,
                          GError **error);
