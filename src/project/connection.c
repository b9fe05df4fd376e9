/* The `connections` key. */
#include "base/secret.h"
#include "base/text.h"
#include "project/internal.h"
#include "project/keys.h"

#include <string.h>

static gboolean
read_duckdb (Connection *connection, const char *path)
{
  path += g_str_has_prefix (path, "//") ? 2 : 0;
  connection->kind = CONNECTION_DUCKDB;
  connection->address = g_canonicalize_filename (path, NULL);
  connection->catalog = g_path_get_basename (path);
  connection->catalog[strcspn (connection->catalog, ".")] = '\0';
  connection->default_schema = "main";
  return *path != '\0' && *path != ':';
}

static gboolean
read_adbc (Connection *connection, const char *url)
{
  connection->kind = CONNECTION_ADBC;
  connection->address = g_strdup (url);
  connection->default_schema = "";
  return strchr ("?", url[strlen ("adbc:")]) == NULL;
}

static gboolean
read_postgres (Connection *connection, const char *url)
{
  const char *options = g_getenv ("PGOPTIONS");
  gboolean moves_default = strstr (url, "search_path") != NULL
                           || (options != NULL && strstr (options, "search_path") != NULL);

  connection->kind = CONNECTION_POSTGRES;
  connection->address = g_strdup (url);
  connection->default_schema = moves_default ? "" : "public";
  return TRUE;
}

/* SCHEME://AUTHORITY/PATH?OPTIONS, split into its authority and the folders of its path. */
static GStrv
split_url (const char *url)
{
  const char *rest = strstr (url, "://") + strlen ("://");
  g_autofree char *path = g_strndup (rest, strcspn (rest, "?"));
  return g_strsplit (path, "/", -1);
}

static gboolean
read_bigquery (Connection *connection, const char *url)
{
  g_auto (GStrv) parts = split_url (url);
  guint count = g_strv_length (parts);

  connection->kind = CONNECTION_BIGQUERY;
  connection->flavor = FLAVOR_GOOGLE;
  connection->refreshes_views = TRUE;
  connection->address = g_strdup (url);
  connection->catalog = g_strdup (parts[0]);
  connection->default_schema = g_intern_string (count == 2 ? parts[1] : "");
  return count >= 1 && count <= 2 && *parts[0] != '\0';
}

static gboolean
read_trino (Connection *connection, const char *url)
{
  g_auto (GStrv) parts = split_url (url);
  guint count = g_strv_length (parts);

  connection->kind = CONNECTION_TRINO;
  connection->flavor = FLAVOR_TRINO;
  connection->address = g_strdup (url);
  connection->catalog = count >= 2 ? g_strdup (parts[1]) : NULL;
  connection->default_schema =
      count == 3 && *parts[2] != '\0' ? g_intern_string (parts[2]) : "default";
  return count >= 2 && count <= 3 && *parts[1] != '\0';
}

Connection *
connection_new (const char *name, const char *url, GError **error)
{
  Connection *connection = g_new0 (Connection, 1);

  connection->name = g_strdup (name);
  connection->ledger = "_tidemark";
  secret_register_url (url);
  if ((g_str_has_prefix (url, "duckdb:") && read_duckdb (connection, url + strlen ("duckdb:")))
      || (g_str_has_prefix (url, "adbc:") && read_adbc (connection, url))
      || (g_str_has_prefix (url, "bigquery://") && read_bigquery (connection, url))
      || (g_str_has_prefix (url, "trino://") && read_trino (connection, url))
      || ((g_str_has_prefix (url, "postgresql://") || g_str_has_prefix (url, "postgres://"))
          && read_postgres (connection, url)))
    return connection;

  fail (error, ERROR_PROJECT,
        "connection `%s` names no database" FIX
        "write duckdb:FILE, postgresql://USER@HOST/DATABASE, bigquery://PROJECT/DATASET, "
        "trino://USER@HOST/CATALOG or adbc:DRIVER",
        name);
  connection_free (connection);
  return NULL;
}

void
connection_free (Connection *connection)
{
  g_free (connection->name);
  g_free (connection->address);
  g_free (connection->catalog);
  g_free (connection->production);
  g_free (connection);
}

char *
connection_ledger_schema (const Connection *connection)
{
  return g_strconcat (connection->flavor != FLAVOR_COMMON ? connection->default_schema : "",
                      connection->ledger, NULL);
}

GHashTable *
connection_options (const Connection *connection, const char *known, GError **error)
{
  const char *mark = strchr (connection->address, '?');
  g_autoptr (GHashTable) options = g_uri_parse_params (mark != NULL ? mark + 1 : "", -1, "&",
                                                       G_URI_PARAMS_CASE_INSENSITIVE, NULL);
  g_autoptr (GPtrArray) names =
      options != NULL ? g_hash_table_get_keys_as_ptr_array (options) : NULL;
  const char *unknown = options == NULL ? "" : NULL;

  for (guint i = 0; options != NULL && i < names->len; i++)
    unknown = text_among (ITEM (names, i), known) ? unknown : ITEM (names, i);
  if (unknown == NULL)
    return g_steal_pointer (&options);
  fail (error, ERROR_PROJECT,
        "connection `%s` has an unknown or malformed option %s" FIX
        "write ?NAME=VALUE&NAME=VALUE, with names among: %s",
        connection->name, unknown, known);
  return NULL;
}

gboolean
read_connections (const Node *node, gpointer field, GError **error)
{
  GPtrArray *connections = *(GPtrArray **) field;

  if (!node_expect_map (node, "default", error))
    return FALSE;
  for (guint i = 0; i < node->children->len; i++) {
    const Node *entry = ITEM (node->children, i);
    const char *url = node_text (entry, error);
    Connection *connection = url != NULL ? connection_new (entry->key, url, error) : NULL;
    if (connection == NULL)
      return node_blame (entry, error);

    gboolean is_default = text_same (entry->key, "default");
    if (is_default)
      g_ptr_array_remove_index (connections, 0);
    g_ptr_array_insert (connections, is_default ? 0 : -1, connection);
  }
  return TRUE;
}

static gboolean
same_database (gconstpointer a, gconstpointer b)
{
  return g_str_equal (((const Connection *) a)->address, ((const Connection *) b)->address);
}

const Connection *
project_find_connection (const Project *project, const char *name, GError **error)
{
  g_autoptr (GPtrArray) names = g_ptr_array_new ();

  for (guint i = 0; i < project->connections->len; i++) {
    Connection *connection = ITEM (project->connections, i);
    g_ptr_array_add (names, connection->name);
    if (text_same (connection->name, name)) {
      /* Two names for one database must share its lock, ledger and dependencies. */
      guint first = i;
      g_ptr_array_find_with_equal_func (project->connections, connection, same_database, &first);
      return ITEM (project->connections, first);
    }
  }
  g_autofree char *advice = text_suggest (name, names);
  fail (error, ERROR_PROJECT, "unknown connection `%s`" FIX "%s", name, advice);
  return NULL;
}
