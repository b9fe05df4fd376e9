#include "project/environment.h"

#include "base/text.h"
#include "project/internal.h"
#include "sql/quote.h"

#include <string.h>

/* No name holds it, so a schema's ending tells its environment. */
#define SEPARATOR "__"

enum { LONGEST_ENVIRONMENT = 30 };

static gboolean
check_name (const char *name, GError **error)
{
  if (text_among (name, "prod production"))
    return fail (error, ERROR_USAGE,
                 "`%s` would be a copy, not production itself" FIX
                 "production is what you get without --env",
                 name);
  return (g_regex_match_simple ("^[a-z](_?[a-z0-9])*\\z", name, 0, 0)
          && strlen (name) <= LONGEST_ENVIRONMENT)
         || fail (error, ERROR_USAGE,
                  "`%s` cannot name an environment" FIX
                  "begin with a letter, and use up to %d letters, digits and single underscores, "
                  "as in pr_123",
                  name, LONGEST_ENVIRONMENT);
}

static gboolean
check_apart (const Project *project, const char *schema, Location where, GError **error)
{
  g_autofree char *ending = g_strconcat (SEPARATOR, project->environment, NULL);

  return schema == NULL || !g_str_has_suffix (schema, ending)
         || fail_at (error, where,
                     "production's schema `%s` is named like one of the environment `%s`" FIX
                     "give the environment another name",
                     schema, project->environment);
}

gboolean
environment_enter (Project *project, const char *name, GError **error)
{
  g_autofree char *folded = g_ascii_strdown (name, -1);

  if (!check_name (folded, error))
    return FALSE;
  project->environment = g_intern_string (folded);
  g_ptr_array_set_size (project->channels, 0);
  for (guint i = 0; i < project->connections->len; i++) {
    Connection *connection = ITEM (project->connections, i);
    g_autofree char *ledger = g_strconcat (connection->ledger, SEPARATOR, folded, NULL);
    connection->production = g_memdup2 (connection, sizeof *connection);
    connection->ledger = g_intern_string (ledger);
  }
  for (guint i = 0; i < project->queries->len; i++) {
    Query *query = ITEM (project->queries, i);
    query->is_borrowed = TRUE;
    if (!check_apart (project, query->schema ? query->schema : query->connection->default_schema,
                      (Location){ query->file, 0 }, error))
      return FALSE;
  }
  return TRUE;
}

const char *
environment_obstacle (const Query *query)
{
  if (query->strategy == STRATEGY_SCRIPT)
    return "a `script` could write to production";
  if (query->to != NULL && !g_path_is_absolute (query->to))
    return "its `to` is production's bucket";
  return NULL;
}

char *
environment_schema (const Project *project, const Connection *connection, const char *schema)
{
  if (project->environment == NULL)
    return g_strdup (schema);
  schema = schema != NULL ? schema : connection->default_schema;
  return g_strconcat (*schema != '\0' ? schema : "default", SEPARATOR, project->environment, NULL);
}

char *
environment_folder (const Project *project)
{
  g_autofree char *folder = g_strconcat (".tidemark-env-", project->environment, NULL);
  return g_canonicalize_filename (folder, NULL);
}

static void
move_path (char **path, const char *from, const char *to)
{
  const char *rest = *path != NULL && g_str_has_prefix (*path, from) ? *path + strlen (from) : NULL;

  if (rest == NULL || (*rest != '\0' && *rest != '/'))
    return;
  g_autofree char *moved = g_strconcat (to, rest, NULL);
  g_set_str (path, moved);
}

/* The files go far from production's, where no glob over those can find them. */
static void
move_files (Project *project, const Query *query)
{
  g_autofree char *root = environment_folder (project);
  g_autofree char *to = g_build_filename (root, query->group, NULL);
  g_autofree char *from =
      query->unit.column != NULL ? g_path_get_dirname (query->to) : g_strdup (query->to);

  for (guint i = 0; i < query->units->len; i++)
    move_path (&((Query *) ITEM (query->units, i))->to, from, to);
  for (guint i = 0; i < project->sources->len; i++) {
    Source *source = ITEM (project->sources, i);
    /* A `to` of the project's own folder holds other sources too, and the environment. */
    if (!g_str_has_prefix (root, from) || g_str_equal (source->name, query->group)
        || root[strlen (from)] != '/')
      move_path (&source->file, from, to);
  }
}

static gboolean
move_file_of (Project *project, const Query *query, GError **error)
{
  g_autofree char *schema = environment_schema (project, query->connection, query->schema);

  /* PostgreSQL would cut the environment's name off. */
  if (strlen (schema) > LONGEST_NAME)
    return fail_at (error, (Location){ query->file, 0 },
                    "the schema `%s` is over %d bytes" FIX "give the environment a shorter name",
                    schema, LONGEST_NAME);
  if (query->to != NULL)
    move_files (project, query);
  for (guint i = 0; i < query->units->len; i++) {
    Query *unit = ITEM (query->units, i);
    g_set_str (&unit->schema, schema);
    unit->is_borrowed = unit->adopt = FALSE;
    g_clear_pointer (&unit->authorize, g_ptr_array_unref);
  }
  return TRUE;
}

void
input_redirect (Input *input, const Connection *connection, const char *schema, const char *table)
{
  g_free (input->relation);
  input->relation = connection->flavor == FLAVOR_COMMON
                        ? sql_table (schema, table)
                        : sql_format ("%N.%N.%N", connection->catalog, schema, table);
  input->is_renamed = TRUE;
}

static void
follow_producers (Query *query)
{
  g_autoptr (GPtrArray) inputs = query_inputs (query);

  for (guint i = 0; i < inputs->len; i++) {
    Input *input = ITEM (inputs, i);
    if (input->producer == NULL || input->producer->is_borrowed)
      continue;
    input_redirect (input, query->from, input->producer->schema, input->producer->table);
    /* Other strategies see by their fingerprints that they now read another table. */
    if (query->strategy == STRATEGY_VIEW)
      query->sql_hash = (query->sql_hash >> 1) ^ text_hash (input->relation);
  }
}

gboolean
environment_take (Project *project, const gboolean *takes, GError **error)
{
  for (guint i = 0; i < project->queries->len; i++) {
    const Query *query = ITEM (project->queries, i);
    if (takes[i] && query->is_borrowed && environment_obstacle (query) == NULL
        && !move_file_of (project, query, error))
      return FALSE;
  }
  for (guint i = 0; i < project->queries->len; i++)
    follow_producers (ITEM (project->queries, i));
  return TRUE;
}
