#include "project/import.h"

#include "base/text.h"
#include "project/draft.h"
#include "project/project.h"

#include <errno.h>
#include <glib/gstdio.h>
#include <string.h>

#define CONFIG "tidemark.yaml"
#define DISABLED ".disabled"

const char *const import_status_names[] = { "written", "disabled", "present", "skipped" };

static void
imported_free (Imported *imported)
{
  g_ptr_array_unref (imported->notes);
  g_free (imported->title);
  g_free (imported->file);
  g_free (imported);
}

void
import_free (Import *import)
{
  g_ptr_array_unref (import->queries);
  g_ptr_array_unref (import->notes);
  g_free (import);
}

/* Fails if the file exists. */
static gboolean
create_file (const char *path, const char *text, GError **error)
{
  g_autofree char *folder = g_path_get_dirname (path);
  FILE *file = g_mkdir_with_parents (folder, 0777) == 0 ? fopen (path, "wxe") : NULL;

  if (file == NULL)
    return fail (error, ERROR_USAGE, "cannot create %s: %s", path, g_strerror (errno));
  gboolean written = fputs (text, file) >= 0;
  if (fclose (file) == 0 && written)
    return TRUE;
  fail (error, ERROR_USAGE, "cannot write %s: %s", path, g_strerror (errno));
  g_unlink (path);
  return FALSE;
}

static gboolean
is_number (const char *text)
{
  return text[strspn (text, G_CSET_DIGITS)] == '\0';
}

static gboolean
is_plain (const char *text)
{
  return text != NULL && g_regex_match_simple ("\\A[-\\w.:]+\\z", text, G_REGEX_RAW, 0);
}

/* From the first config, and the first dataset that any of them writes to. */
static char *
derive_url (const GPtrArray *configs)
{
  const ScheduledQuery *first = ITEM (configs, 0);
  const char *dataset = NULL;

  for (guint i = 0; i < configs->len && !is_plain (dataset); i++)
    dataset = ((const ScheduledQuery *) ITEM (configs, i))->dataset;
  if (!is_plain (first->project))
    return NULL;

  GString *url = g_string_append (g_string_new ("bigquery://"), first->project);
  if (is_plain (dataset))
    g_string_append_printf (url, "/%s", dataset);
  if (is_plain (first->location))
    g_string_append_printf (url, "?location=%s", first->location);
  return g_string_free (url, FALSE);
}

static gboolean
write_config (Import *import, const GPtrArray *configs, const char *asked, GError **error)
{
  g_autofree char *url = asked != NULL ? g_strdup (asked) : derive_url (configs);

  if (url == NULL || !g_str_has_prefix (url, "bigquery://") || strpbrk (url, "\"\\\r\n") != NULL)
    return fail (error, ERROR_USAGE,
                 "there is no " CONFIG ", and nothing names a BigQuery project" FIX
                 "pass --connection bigquery://PROJECT/DATASET");

  Connection *connection = connection_new ("default", url, error);
  if (connection == NULL)
    return FALSE;
  if (is_number (connection->catalog))
    g_ptr_array_add (import->notes,
                     g_strdup ("the configs give their project by number: put its id in " CONFIG
                               ", so that `PROJECT.DATASET.TABLE` is known for a query's table"));
  connection_free (connection);

  /* Queries that are there already keep the default connection. */
  g_autofree char *text = g_strdup_printf ("connections:\n  %s: \"%s\"\n",
                                           project_exists () ? "bigquery" : "default", url);
  import->wrote_config = TRUE;
  return create_file (CONFIG, text, error);
}

static const Connection *
choose_connection (const Project *project, const char *asked, GError **error)
{
  if (asked != NULL && strchr (asked, ':') == NULL)
    return project_find_connection (project, asked, error);

  for (guint i = 0; i < project->connections->len; i++) {
    const Connection *connection = ITEM (project->connections, i);
    if (asked != NULL ? g_str_equal (connection->address, asked)
                      : connection->kind == CONNECTION_BIGQUERY)
      return connection;
  }
  fail (error, ERROR_USAGE,
        CONFIG " has no %s connection" FIX
               "add `connections: { cloud: bigquery://PROJECT/DATASET }`, or name another with "
               "--connection NAME",
        asked != NULL ? "such" : "BigQuery");
  return NULL;
}

/* Where the queries go. */
typedef struct {
  const Connection *connection;
  const char *connection_name; /* NULL for the default one */
  const char *project;         /* as the first config gives it, or NULL */
} Home;

/* A table of the same name in another project is not the one to adopt. */
static void
check_project (Draft *draft, const Home *home)
{
  const char *own = draft->config->project, *catalog = home->connection->catalog;

  if (own == NULL || home->connection->kind != CONNECTION_BIGQUERY)
    return;
  const char *expected = is_number (own) == is_number (catalog) ? catalog : home->project;
  if (expected != NULL && !g_str_equal (own, expected))
    draft_disable (draft, "it belongs to the project %s, not %s; give it a `connection`", own,
                   expected);
}

static gboolean
begins_with (const char *path, const char *line)
{
  g_autofree char *text = text_file_read (path, NULL);
  return text != NULL && g_str_has_prefix (text, line) && g_ascii_isspace (text[strlen (line)]);
}

/* A free name, or else the file that an earlier import wrote for this config. */
static char *
choose_path (Draft *draft, gboolean *present)
{
  g_autofree char *stem = g_build_filename ("queries", draft->dataset != NULL ? draft->dataset : "",
                                            draft->table, NULL);
  g_autofree char *line = draft_first_line (draft);

  for (int number = 1;; number++) {
    g_autofree char *path = number == 1 ? g_strconcat (stem, ".sql", NULL)
                                        : g_strdup_printf ("%s_%d.sql", stem, number);
    g_autofree char *parked = g_strconcat (path, DISABLED, NULL);

    *present = begins_with (path, line) || begins_with (parked, line);
    if (*present)
      return g_strdup (begins_with (path, line) ? path : parked);
    if (g_file_test (path, G_FILE_TEST_EXISTS) || g_file_test (parked, G_FILE_TEST_EXISTS))
      continue;
    if (number > 1)
      draft_disable (draft, "%s.sql is taken, and a name belongs to one query", stem);
    return g_steal_pointer (&path);
  }
}

/* The project is loaded with each new file, and one that it rejects is disabled. */
static gboolean
write_draft (Draft *draft, const Home *home, Imported *imported, GError **error)
{
  g_autofree char *text = draft_text (draft, home->connection_name);
  g_autofree char *parked = g_strconcat (imported->file, DISABLED, NULL);
  g_autoptr (GError) cause = NULL;

  if (draft->disabled) {
    g_set_str (&imported->file, parked);
    return create_file (parked, text, error);
  }
  if (!create_file (imported->file, text, error))
    return FALSE;

  g_autoptr (Project) project = project_load (NULL, &cause);
  if (project != NULL)
    return TRUE;
  g_unlink (imported->file);
  draft_disable (draft, "%s", cause->message);
  return write_draft (draft, home, imported, error);
}

static gboolean
import_config (ScheduledQuery *config, const Home *home, Instant now, Imported *imported,
               GError **error)
{
  *imported = (Imported){ .status = IMPORT_SKIPPED,
                          .title = g_strdup (config->title),
                          .first_run = TIME_MAX,
                          .notes = g_ptr_array_ref (config->notes) };
  if (config->sql == NULL)
    return TRUE;

  config->in_default_dataset = g_strcmp0 (config->dataset, home->connection->default_schema) == 0;
  g_autoptr (Draft) draft = draft_new (config, now);
  gboolean present;

  check_project (draft, home);
  imported->file = choose_path (draft, &present);
  g_ptr_array_unref (imported->notes);
  imported->notes = present ? g_ptr_array_new () : g_ptr_array_ref (draft->notes);
  imported->status = IMPORT_PRESENT;
  if (present)
    return TRUE;
  if (!write_draft (draft, home, imported, error))
    return FALSE;
  imported->status = draft->disabled ? IMPORT_DISABLED : IMPORT_WRITTEN;
  imported->strategy = draft->strategy;
  imported->first_run = draft->disabled ? TIME_MAX : draft->timing.first;
  return TRUE;
}

Import *
import_files (char *const *paths, const char *connection, Instant now, GError **error)
{
  g_autoptr (GPtrArray) configs = g_ptr_array_new_with_free_func ((GDestroyNotify) scheduled_free);
  g_autoptr (Import) import = g_new0 (Import, 1);

  import->notes = g_ptr_array_new_with_free_func (g_free);
  import->queries = g_ptr_array_new_with_free_func ((GDestroyNotify) imported_free);
  for (; *paths != NULL; paths++)
    if (!scheduled_read (*paths, configs, error))
      return NULL;
  if (configs->len == 0)
    return g_steal_pointer (&import);

  gboolean has_config = g_file_test (CONFIG, G_FILE_TEST_EXISTS);
  g_autoptr (Project) before = project_exists () && !has_config ? project_load (NULL, error) : NULL;
  if (*error != NULL || (!has_config && !write_config (import, configs, connection, error)))
    return NULL;

  g_autoptr (Project) project = project_load (NULL, error);
  Home home = { .project = ((const ScheduledQuery *) ITEM (configs, 0))->project };
  home.connection = project != NULL ? choose_connection (project, connection, error) : NULL;
  if (home.connection == NULL)
    return NULL;
  if (home.connection != ITEM (project->connections, 0))
    home.connection_name = home.connection->name;
  if (home.connection->kind != CONNECTION_BIGQUERY)
    g_ptr_array_add (import->notes, g_strdup ("the SQL stays GoogleSQL: it is not translated"));

  for (guint i = 0; i < configs->len; i++) {
    Imported *imported = g_new0 (Imported, 1);
    g_ptr_array_add (import->queries, imported);
    if (!import_config (ITEM (configs, i), &home, now, imported, error))
      return NULL;
  }
  return g_steal_pointer (&import);
}
