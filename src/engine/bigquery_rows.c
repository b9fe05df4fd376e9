/* BigQuery's schemas and rows, as columns and text. */
#include "base/text.h"
#include "engine/bigquery.h"
#include "sql/quote.h"

#include <string.h>

/* In tidemark's spelling, which `spell` turns back. */
static char *
field_type (const json_t *field)
{
  static const struct {
    const char *names, *type;
  } types[] = {
    { "STRING", "text" },
    { "INTEGER INT64", "bigint" },
    { "FLOAT FLOAT64", "double precision" },
    { "BOOLEAN BOOL", "boolean" },
    { "BYTES", "bytea" },
    { "TIMESTAMP", "timestamp with time zone" },
    { "DATETIME", "timestamp" },
    { "NUMERIC", "decimal(38,9)" },
    { "BIGNUMERIC", "decimal(76,38)" },
  };
  const char *name = json_text_at (field, "type");
  const json_t *members = json_at (field, "fields");
  GString *type = g_string_ascii_down (g_string_new (name));

  for (gsize i = 0; i < G_N_ELEMENTS (types); i++)
    if (text_among (type->str, types[i].names))
      g_string_assign (type, types[i].type);
  for (size_t i = 0; i < json_array_size (members); i++) {
    const json_t *member = json_array_get (members, i);
    g_autofree char *inner = field_type (member);
    sql_append (i == 0 ? g_string_assign (type, "struct<") : g_string_append (type, ", "),
                "%N %s%s", json_text_at (member, "name"), inner,
                i + 1 == json_array_size (members) ? " >" : "");
  }
  if (text_same (json_text_at (field, "mode"), "REPEATED"))
    g_string_append (g_string_prepend (type, "array<"), ">");
  return g_string_free (type, FALSE);
}

void
bigquery_add_columns (const json_t *fields, Columns *columns)
{
  for (size_t i = 0; i < json_array_size (fields); i++) {
    const char *name = json_text_at (json_array_get (fields, i), "name");
    g_autofree char *type = field_type (json_array_get (fields, i));
    columns_add (columns, name != NULL ? name : "", type);
  }
}

static char *
scalar_text (const json_t *field, const json_t *value)
{
  const char *text = json_string_value (value), *type = json_text_at (field, "type");

  if (text != NULL && text_same (type, "TIMESTAMP")) {
    g_autofree char *literal = sql_position (AXIS_INSTANT, g_ascii_strtoll (text, NULL, 10));
    const char *opening = strchr (literal, '\'');
    return g_strndup (opening + 1, strlen (opening) - 2);
  }
  return text != NULL && text_same (type, "DATETIME") ? g_strdelimit (g_strdup (text), "T", ' ')
                                                      : g_strdup (text);
}

/* An array is [{"v": ...}] and a struct {"f": [{"v": ...}]}; this gives plain JSON. */
static json_t *
plain_json (const json_t *field, const json_t *value)
{
  const json_t *members = json_at (field, "fields");
  json_t *plain = json_is_array (value)    ? json_array ()
                  : json_is_object (value) ? json_object ()
                                           : NULL;

  for (size_t i = 0; i < json_array_size (value); i++)
    json_array_append_new (plain, plain_json (field, json_at (json_array_get (value, i), "v")));
  for (size_t i = 0; json_is_object (value) && i < json_array_size (members); i++)
    json_object_set_new (plain, json_text_at (json_array_get (members, i), "name"),
                         plain_json (json_array_get (members, i),
                                     json_at (json_array_get (json_at (value, "f"), i), "v")));
  if (plain != NULL)
    return plain;

  g_autofree char *text = scalar_text (field, value);
  const char *type = json_text_at (field, "type");
  if (text != NULL && type != NULL && text_among (type, "INTEGER INT64 FLOAT FLOAT64 BOOLEAN BOOL"))
    plain = json_loads (text, JSON_DECODE_ANY, NULL);
  return plain != NULL ? plain : text != NULL ? json_string (text) : json_null ();
}

static char *
cell_text (const json_t *field, const json_t *value)
{
  if (!json_is_array (value) && !json_is_object (value))
    return scalar_text (field, value);
  json_auto_t *plain = plain_json (field, value);
  return json_dumps (plain, JSON_COMPACT);
}

gboolean
bigquery_next_page (Remote *remote, Reply *reply, GError **error)
{
  BigQuery *self = (BigQuery *) remote;
  g_autofree char *url = bigquery_url (
      self,
      reply->next != NULL
          ? "%s/queries/%s?formatOptions.useInt64Timestamp=true&location=%s&pageToken=%s"
          : "%s/queries/%s?formatOptions.useInt64Timestamp=true&location=%s",
      remote->connection->catalog, reply->job, self->location, reply->next);

  if (remote_is_cancelled (remote))
    return fail (error, ERROR_CANCELLED, "cancelled");
  json_auto_t *page = bigquery_request (self, "GET", url, NULL, NULL, error);
  const json_t *fields = json_at (page, "schema.fields"), *rows = json_at (page, "rows");
  if (page == NULL)
    return FALSE;
  if (json_is_false (json_at (page, "jobComplete")))
    return fail (error, ERROR_TRANSIENT, "BigQuery has no result yet for a job that has ended");

  if (reply->columns->len == 0)
    bigquery_add_columns (fields, reply->columns);
  for (size_t row = 0; row < json_array_size (rows); row++) {
    const json_t *cells = json_object_get (json_array_get (rows, row), "f");
    for (guint i = 0; i < reply->columns->len; i++)
      g_ptr_array_add (reply->cells, cell_text (json_array_get (fields, i),
                                                json_object_get (json_array_get (cells, i), "v")));
  }
  g_set_str (&reply->next, json_text_at (page, "pageToken"));
  return TRUE;
}

gboolean
bigquery_start (Remote *remote, const char *sql, gboolean is_users, Reply *reply, GError **error)
{
  json_auto_t *job = bigquery_run ((BigQuery *) remote, sql, is_users, error);
  const char *kind = json_text_at (job, "statistics.query.statementType");

  if (job == NULL)
    return FALSE;
  reply->job = g_strdup (json_text_at (job, "jobReference.jobId"));
  return (kind != NULL && !text_among (kind, "SELECT SCRIPT"))
         || bigquery_next_page (remote, reply, error);
}
