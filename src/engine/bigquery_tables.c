/* Datasets and tables, as BigQuery's metadata has them. None of this scans a table. */
#include "base/text.h"
#include "engine/bigquery.h"
#include "sql/quote.h"

#include <stdio.h>
#include <string.h>

enum { MOST_ACCESS_TRIES = 5 };

/* Leaves `*table` NULL if the relation is not a table's name, such as a wildcard or a subquery. */
static gboolean
get_table (BigQuery *self, const char *relation, json_t **table, GError **error)
{
  g_auto (GStrv) name = remote_split_name (&self->remote, relation);

  if (name == NULL || strchr (name[2], '*') != NULL || text_same (name[1], "INFORMATION_SCHEMA"))
    return TRUE;
  g_autofree char *url = bigquery_url (self, "%s/datasets/%s/tables/%s", name[0], name[1], name[2]);
  *table = bigquery_request (self, "GET", url, NULL, NULL, error);
  return *table != NULL;
}

gboolean
bigquery_describe (Engine *engine, const char *relation, Columns *columns, GError **error)
{
  BigQuery *self = (BigQuery *) engine;
  g_autofree char *select = sql_format ("select * from %s", relation);
  json_auto_t *described = NULL;

  if (!get_table (self, relation, &described, error))
    return FALSE;

  /* A view's stored schema is the one that it had when it was made. */
  if (!text_same (json_text_at (described, "type"), "TABLE")) {
    json_decref (described);
    described = bigquery_dry_run (self, select, error);
  }
  bigquery_add_columns (json_at (described, "schema.fields"), columns);
  return described != NULL;
}

static const char *
partitioned_by (const json_t *table)
{
  const char *field = json_text_at (table, "timePartitioning.field");
  return field != NULL || json_at (table, "timePartitioning") == NULL ? field : "_PARTITIONTIME";
}

gboolean
bigquery_partition_column (Engine *engine, const char *relation, char **column, GError **error)
{
  json_auto_t *table = NULL;
  gboolean ok = get_table ((BigQuery *) engine, relation, &table, error);

  *column = g_strdup (partitioned_by (table));
  return ok;
}

static gint64
stamp_of (const char *id, gint64 rows, gint64 modified)
{
  /* A delete may leave the time as it was. */
  g_autofree char *text = sql_format ("%s %D %D", id, rows, modified);
  return text_hash (text);
}

static int
digits_at (const char *id, gsize at, gsize count, int otherwise)
{
  g_autofree char *digits = strlen (id) >= at + count ? g_strndup (id + at, count) : NULL;
  return digits != NULL ? (int) g_ascii_strtoll (digits, NULL, 10) : otherwise;
}

/* An id is YYYY, YYYYMM, YYYYMMDD or YYYYMMDDHH. The others hold rows without a time, or rows that
 * were streamed in and have yet to reach their partition. */
static void
add_partition (const Cell *row, gpointer data)
{
  Inventory *survey = data;
  const char *id = row[0].text != NULL ? row[0].text : "";
  Piece piece = { TIME_MIN, TIME_MAX, stamp_of (id, row[1].number, row[2].number), row[1].number };
  Date date = { digits_at (id, 0, 4, 1), digits_at (id, 4, 2, 1), digits_at (id, 6, 2, 1) };
  gsize length = strlen (id);

  if (g_ascii_isdigit (*id)) {
    piece.from = wall_from_date (date) + digits_at (id, 8, 2, 0) * HOUR;
    date.month += length == 4 ? 12 : 1;
    piece.to = length <= 6 ? wall_from_date (date) : piece.from + (length == 8 ? DAY : HOUR);
  }
  survey->null_rows += g_str_equal (id, "__NULL__") ? piece.rows : 0;
  g_array_append_vals (survey->pieces, &piece, piece.rows > 0);
}

gboolean
bigquery_survey (Engine *engine, const TableScan *scan, Inventory *result, GError **error)
{
  json_auto_t *table = NULL;

  if (!get_table ((BigQuery *) engine, scan->relation, &table, error))
    return FALSE;
  const char *column = partitioned_by (table);
  gboolean by_time = scan->time != NULL && column != NULL
                     && (text_same (column, scan->time->name)
                         || (text_same (column, "_PARTITIONTIME")
                             && text_same (scan->time->name, "_PARTITIONDATE")));

  result->is_known =
      text_same (json_text_at (table, "type"), "TABLE") && (by_time || scan->time == NULL);
  if (!result->is_known)
    return TRUE;
  if (!by_time) {
    gint64 rows = json_number_at (table, "numRows");
    Piece whole = { TIME_MIN, TIME_MAX,
                    stamp_of ("", rows, json_number_at (table, "lastModifiedTime")), rows };
    g_array_append_val (result->pieces, whole);
    return TRUE;
  }
  g_autofree char *sql =
      sql_format ("select partition_id, total_rows, unix_micros(last_modified_time)"
                  " from %N.%N.INFORMATION_SCHEMA.PARTITIONS where table_name = %L",
                  json_text_at (table, "tableReference.projectId"),
                  json_text_at (table, "tableReference.datasetId"),
                  json_text_at (table, "tableReference.tableId"));
  return engine_query (engine, sql, add_partition, result, error);
}

gboolean
bigquery_list (Remote *remote, const char *schema, RowFunc on_row, gpointer data, GError **error)
{
  BigQuery *self = (BigQuery *) remote;
  g_autofree char *token = NULL;

  do {
    g_autofree char *url =
        bigquery_url (self,
                      token != NULL ? "%s/datasets/%s/tables?maxResults=1000&pageToken=%s"
                                    : "%s/datasets/%s/tables?maxResults=1000",
                      remote->connection->catalog, schema, token);
    gboolean missing = *schema == '\0';
    json_auto_t *page = missing ? NULL : bigquery_request (self, "GET", url, NULL, &missing, error);
    const json_t *tables = json_at (page, "tables");
    if (page == NULL)
      return missing;

    for (size_t i = 0; i < json_array_size (tables); i++) {
      const char *type = json_text_at (json_array_get (tables, i), "type");
      Cell row[] = {
        { .text = json_text_at (json_array_get (tables, i), "tableReference.tableId") },
        { .number = text_same (type, "VIEW")                ? RELATION_VIEW
                    : text_same (type, "MATERIALIZED_VIEW") ? RELATION_MATERIALIZED_VIEW
                                                            : RELATION_TABLE }
      };
      if (row[0].text != NULL)
        on_row (row, data);
    }
    g_set_str (&token, json_text_at (page, "nextPageToken"));
  } while (token != NULL);
  return TRUE;
}

gboolean
bigquery_create_schema (Remote *remote, const char *schema, GError **error)
{
  BigQuery *self = (BigQuery *) remote;
  const char *project = remote->connection->catalog;
  g_autofree char *own = bigquery_url (self, "%s/datasets/%s", project, schema);
  g_autofree char *all = bigquery_url (self, "%s/datasets", project);
  gboolean missing = FALSE;
  json_auto_t *found = bigquery_request (self, "GET", own, NULL, &missing, error);
  json_auto_t *wanted = json_pack ("{s{ss ss} ss*}", "datasetReference", "projectId", project,
                                   "datasetId", schema, "location", self->location);
  g_autofree char *body = json_dumps (wanted, JSON_COMPACT);
  g_auto (Answer) answer = { 0 };

  if (!missing)
    return found != NULL;
  return bigquery_call (self, (Call){ "POST", all, .body = body }, &answer, error)
         && (answer.status == 200 || answer.status == 409
             || bigquery_refuse (self, &answer, error));
}

void
bigquery_drop_scratch (Remote *remote, const char *name)
{
  BigQuery *self = (BigQuery *) remote;
  g_autofree char *url = bigquery_url (self, "%s/datasets/%s/tables/%s",
                                       remote->connection->catalog, remote->ledger, name);
  g_auto (Answer) answer = { 0 };

  bigquery_call (self, (Call){ "DELETE", url, .hurried = TRUE }, &answer, NULL);
}

/* Returns whether the list changed. */
static gboolean
edit_access (json_t *access, json_t *view, gboolean grants)
{
  for (size_t i = 0; i < json_array_size (access); i++)
    if (json_equal (json_at (json_array_get (access, i), "view"), view))
      return grants || json_array_remove (access, i) == 0;
  return grants && json_array_append_new (access, json_pack ("{sO}", "view", view)) == 0;
}

/* The whole list is sent back, so it must still be the one that was read. A view that was replaced
 * needs the list sent again even if it is in it. */
gboolean
bigquery_authorize (Engine *engine, const char *view, const char *schema, gboolean grants,
                    GError **error)
{
  BigQuery *self = (BigQuery *) engine;
  g_auto (GStrv) name = remote_split_name (&self->remote, view);
  const char *dot = strrchr (schema, '.');
  g_autofree char *project =
      dot != NULL ? g_strndup (schema, (gsize) (dot - schema)) : g_strdup (name[0]);
  g_autofree char *url = bigquery_url (self, "%s/datasets/%s?accessPolicyVersion=3", project,
                                       dot != NULL ? dot + 1 : schema);
  json_auto_t *entry =
      json_pack ("{ss ss ss}", "projectId", name[0], "datasetId", name[1], "tableId", name[2]);

  for (int tries = 1;; tries++) {
    gboolean missing = FALSE;
    json_auto_t *dataset =
        bigquery_request (self, "GET", url, NULL, grants ? NULL : &missing, error);
    if (dataset == NULL)
      return missing;
    json_t *stored = json_at (dataset, "access");
    json_auto_t *patch =
        json_pack ("{so}", "access", stored != NULL ? json_incref (stored) : json_array ());
    if (!edit_access (json_at (patch, "access"), entry, grants))
      return TRUE;

    g_autofree char *body = json_dumps (patch, JSON_COMPACT);
    g_autoptr (GPtrArray) headers = g_ptr_array_new_with_free_func (g_free);
    g_auto (Answer) answer = { 0 };
    g_ptr_array_add (headers, g_strconcat ("If-Match: ", json_text_at (dataset, "etag"), NULL));
    if (!bigquery_call (self, (Call){ "PATCH", url, headers, .body = body }, &answer, error))
      return FALSE;
    if (answer.status != 412 || tries == MOST_ACCESS_TRIES)
      return answer.status == 200 || bigquery_refuse (self, &answer, error);
  }
}
