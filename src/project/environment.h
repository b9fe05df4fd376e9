/* Turns a loaded project into an environment of it: one that writes to schemas and a ledger of its
 * own. Both steps come before any session. */
#pragma once

#include "project/project.h"

/* Gives each connection the environment's ledger, and silences alerts. Every query is borrowed. */
gboolean environment_enter (Project *project, const char *name, GError **error);

/* Moves the queries that `takes` marks, by index, into the environment, and points their readers
 * there. A file's units move together, and a query with an obstacle stays. */
gboolean environment_take (Project *project, const gboolean *takes, GError **error);

/* Why the query cannot run in an environment, or NULL. */
const char *environment_obstacle (const Query *query);

/* What stands for production's `schema`, where NULL is the default one. Outside an environment
 * that is a copy of `schema`. */
char *environment_schema (const Project *project, const Connection *connection, const char *schema);

/* The absolute folder that holds its files. */
char *environment_folder (const Project *project);

/* Makes a query's SQL read this table in the input's place. */
void input_redirect (Input *input, const Connection *connection, const char *schema,
                     const char *table);
