/* --env and --last. */
#include "run/environment.h"
#include "base/text.h"
#include "cli/cli.h"

#include <string.h>

/* The queries whose tables `query` or `gaps --table` may name. */
static GPtrArray *
queries_of_connection (const Project *project, const Arguments *arguments, GError **error)
{
  const char *name = arguments->connection != NULL ? arguments->connection : "default";
  const Query *named = arguments->table != NULL && arguments->connection == NULL
                           ? project_find_query (project, arguments->table, NULL)
                           : NULL;

  if (strchr (name, ':') != NULL) {
    fail (error, ERROR_USAGE,
          "--env does not apply to a URL" FIX "name one of the project's connections");
    return NULL;
  }
  const Connection *connection =
      named != NULL ? named->connection : project_find_connection (project, name, error);
  GPtrArray *queries = connection != NULL ? g_ptr_array_new () : NULL;
  for (guint i = 0; queries != NULL && i < project->queries->len; i++)
    if (((const Query *) ITEM (project->queries, i))->connection == connection)
      g_ptr_array_add (queries, ITEM (project->queries, i));
  return queries;
}

static gboolean
read_last (const Invocation *invocation, Duration *last, GError **error)
{
  const Arguments *arguments = invocation->arguments;
  CommandFunc run = invocation->command->run;

  /* To these it is the range to show. */
  if (arguments->last == NULL || run == command_preview || run == command_query)
    return TRUE;
  if (arguments->env == NULL)
    return fail (error, ERROR_USAGE,
                 "--last needs --env, since production would lack the earlier periods" FIX
                 "add --env NAME, or move `start` in the query's header");
  return flag_duration ("--last", arguments->last, last, error)
         && (!duration_is_zero (*last)
             || fail (error, ERROR_USAGE, "--last cannot be zero" FIX "give --last \"7 days\""));
}

gboolean
invocation_enter_environment (const Invocation *invocation, Project *project, GError **error)
{
  const Arguments *arguments = invocation->arguments;
  const CommandSpec *command = invocation->command;
  EnvironmentRequest request = { .name = arguments->env,
                                 .builds = command->scope == SCOPE_BUILDS,
                                 .now = invocation->now };

  if (!read_last (invocation, &request.last, error))
    return FALSE;
  if (arguments->env == NULL || command->scope == SCOPE_NONE)
    return TRUE;
  if (project == NULL)
    return fail (error, ERROR_USAGE, "--env needs a project" FIX "name one with -C DIR");

  gboolean names_queries =
      text_among (command->operands, "NAME NAME... [NAME...]") && command->run != command_forget;
  g_autoptr (GPtrArray) wanted =
      command->run == command_query || arguments->table != NULL
          ? queries_of_connection (project, arguments, error)
          : project_select (project, names_queries ? arguments->names : NULL, error);
  request.wanted = wanted;
  return wanted != NULL && invocation_patience (invocation, &request.patience, error)
         && environment_open (project, &request, error);
}
