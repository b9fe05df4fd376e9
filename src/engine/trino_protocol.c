/* One statement: POST it, and follow nextUri until there is none. */
#include "base/text.h"
#include "engine/trino.h"
#include "sql/quote.h"

#include <string.h>

/* Trino's names for faults of the cluster, or of two writers meeting, rather than of the SQL. */
#define PASSING_ERRORS                                                                             \
  "NO_NODES_AVAILABLE SERVER_STARTING_UP SERVER_SHUTTING_DOWN REMOTE_TASK_ERROR REMOTE_HOST_GONE " \
  "REMOTE_TASK_MISMATCH PAGE_TRANSPORT_ERROR PAGE_TRANSPORT_TIMEOUT TOO_MANY_REQUESTS_FAILED "     \
  "QUERY_QUEUE_FULL CLUSTER_OUT_OF_MEMORY TRANSACTION_CONFLICT ICEBERG_COMMIT_ERROR "              \
  "ABANDONED_QUERY ADMINISTRATIVELY_PREEMPTED"

static gboolean
fail_statement (Trino *self, const json_t *fault, GError **error)
{
  const char *message = json_text_at (fault, "message"), *name = json_text_at (fault, "errorName");
  const char *kind = json_text_at (fault, "failureInfo.type");
  gboolean is_conflict = kind != NULL
                         && (g_str_has_suffix (kind, ".ValidationException")
                             || g_str_has_suffix (kind, ".CommitFailedException"));
  gboolean passes = is_conflict || (name != NULL && text_among (name, PASSING_ERRORS));

  self->is_shaky = !text_same (json_text_at (fault, "errorType"), "USER_ERROR");
  self->remote.engine.error_line = (int) json_number_at (fault, "errorLocation.lineNumber");

  /* Its position is in the statement as it was sent, not in the user's file. */
  if (message != NULL && g_str_has_prefix (message, "line ") && strstr (message, ": ") != NULL)
    message = strstr (message, ": ") + 2;
  return fail (error, passes ? ERROR_TRANSIENT : ERROR_SQL, "%s",
               message != NULL ? message : "Trino gave no reason");
}

static char *
cell_text (const json_t *value)
{
  char number[G_ASCII_DTOSTR_BUF_SIZE];

  if (json_is_string (value) || json_is_null (value))
    return g_strdup (json_string_value (value));
  if (json_is_real (value)) {
    g_ascii_formatd (number, sizeof number, "%.15g", json_real_value (value));
    if (g_ascii_strtod (number, NULL) != json_real_value (value))
      g_ascii_dtostr (number, sizeof number, json_real_value (value));
    return g_strdup (number);
  }
  return json_dumps (value, JSON_COMPACT | JSON_ENCODE_ANY);
}

static gboolean
take_page (Trino *self, const json_t *page, Reply *reply, GError **error)
{
  const json_t *columns = json_object_get (page, "columns"), *rows = json_object_get (page, "data");
  const char *next = json_text_at (page, "nextUri");

  /* The credentials go only to the configured server, whatever host it calls itself. */
  const char *path = next != NULL ? strstr (next, "/v1/statement") : NULL;
  g_free (reply->next);
  reply->next = path != NULL ? g_strconcat (self->origin, path, NULL) : NULL;
  if (json_object_get (page, "error") != NULL)
    return fail_statement (self, json_object_get (page, "error"), error);
  if (next != NULL && path == NULL)
    return fail (error, ERROR_ENGINE, "Trino sent a link that is not part of its protocol");

  for (size_t i = reply->columns->len; i < json_array_size (columns); i++) {
    const char *name = json_text_at (json_array_get (columns, i), "name");
    const char *type = json_text_at (json_array_get (columns, i), "type");
    columns_add (reply->columns, name != NULL ? name : "", type != NULL ? type : "");
  }
  for (size_t row = 0; row < json_array_size (rows); row++)
    for (guint i = 0; i < reply->columns->len; i++)
      g_ptr_array_add (reply->cells, cell_text (json_array_get (json_array_get (rows, row), i)));

  if (json_object_get (page, "updateCount") != NULL)
    self->remote.engine.rows_changed = json_number_at (page, "updateCount");
  if (next == NULL)
    self->remote.engine.bytes_read += json_number_at (page, "stats.physicalInputBytes");
  return TRUE;
}

static gboolean
exchange (Trino *self, const Call *call, Reply *reply, GError **error)
{
  g_auto (Answer) answer = { 0 };

  self->is_shaky = TRUE;
  if (!rest_call (self->remote.rest, call, &answer, error))
    return FALSE;
  if (answer.status == 200 && json_is_object (answer.json))
    return take_page (self, answer.json, reply, error);

  gboolean is_refused = answer.status == 401 || answer.status == 403;
  gboolean passes = answer.status == 429 || answer.status >= 500 || call->body == NULL;
  return fail (error, passes && !is_refused ? ERROR_TRANSIENT : ERROR_ENGINE,
               "Trino answered with HTTP %ld: %s" FIX "%s", answer.status,
               answer.text != NULL ? answer.text : "",
               is_refused ? "check the connection's user, password or access_token"
                          : "check that the connection names a Trino coordinator");
}

void
trino_abandon (Remote *remote, Reply *reply)
{
  g_auto (Answer) answer = { 0 };
  Call call = { "DELETE", reply->next, ((Trino *) remote)->login, .hurried = TRUE };

  rest_call (remote->rest, &call, &answer, NULL);
  g_clear_pointer (&reply->next, g_free);
}

gboolean
trino_next_page (Remote *remote, Reply *reply, GError **error)
{
  Trino *self = (Trino *) remote;

  while (reply->next != NULL && reply->cells->len == 0) {
    g_autofree char *url = g_strdup (reply->next);
    if (remote_is_cancelled (remote)) {
      self->is_shaky = TRUE;
      trino_abandon (remote, reply);
      return fail (error, ERROR_CANCELLED, "cancelled");
    }
    if (!exchange (self, &(Call){ "GET", url, .headers = self->login }, reply, error))
      return FALSE;
  }
  return TRUE;
}

gboolean
trino_start (Remote *remote, const char *sql, gboolean is_users, Reply *reply, GError **error)
{
  Trino *self = (Trino *) remote;
  const Zone *zone = remote->engine.zone != NULL ? remote->engine.zone : zone_utc ();
  g_autoptr (GPtrArray) headers =
      g_ptr_array_copy (self->login, (GCopyFunc) (gpointer) g_strdup, NULL);
  g_autofree char *url = g_strconcat (self->origin, "/v1/statement", NULL);

  (void) is_users;
  g_ptr_array_add (headers, sql_format ("X-Trino-Source: tidemark %s", remote->id));
  g_ptr_array_add (headers, sql_format ("X-Trino-Catalog: %s", remote->connection->catalog));
  g_ptr_array_add (headers, sql_format ("X-Trino-Schema: %s", remote->connection->default_schema));
  g_ptr_array_add (headers, sql_format ("X-Trino-Time-Zone: %s", zone_name (zone)));
  /* Without this, timestamps arrive cut to milliseconds. */
  g_ptr_array_add (headers, g_strdup ("X-Trino-Client-Capabilities: PARAMETRIC_DATETIME"));
  g_ptr_array_add (headers, g_strdup ("Content-Type: text/plain; charset=utf-8"));
  return exchange (self, &(Call){ "POST", url, headers, sql, .once = TRUE }, reply, error)
         && trino_next_page (remote, reply, error);
}

gboolean
trino_ask (Remote *remote, RowFunc on_row, gpointer data, GError **error, const char *format, ...)
{
  g_autoptr (GString) sql = g_string_new (NULL);
  va_list args;

  va_start (args, format);
  sql_append_valist (sql, format, args);
  va_end (args);
  g_autofree char *spelt = remote_spell (remote, sql->str);
  return remote_send (remote, spelt, FALSE, on_row, data, error);
}
