/* Jobs. tidemark chooses each one's id, so a job whose reply was lost is found again, not repeated.
 */
#include "base/text.h"
#include "engine/bigquery.h"
#include "sql/quote.h"

#include <string.h>

/* Each statement is billed at least this for each table, so a lower cap would refuse them all. */
#define LEAST_BILLED (G_GINT64_CONSTANT (10) << 20)

/* A job that was just accepted may not be found for a while. */
#define LONGEST_UNSEEN (200 * SECOND)

#define LOST_MESSAGE "another run changed this query meanwhile"

json_t *
bigquery_new_job (BigQuery *self, const char *id, json_t *configuration)
{
  g_autofree char *fresh = sql_format ("tidemark_%s_%d", self->remote.id, (int) self->job_count++);

  json_object_set_new (configuration, "labels", json_pack ("{ss}", "tidemark", fresh));
  return json_pack ("{s{ss ss ss*} so}", "jobReference", "projectId",
                    self->remote.connection->catalog, "jobId", id != NULL ? id : fresh, "location",
                    self->location, "configuration", configuration);
}

static json_t *
json_digits (gint64 number)
{
  return json_sprintf ("%" G_GINT64_FORMAT, number);
}

json_t *
bigquery_configure (BigQuery *self, const char *sql, gboolean is_users)
{
  const Engine *engine = &self->remote.engine;
  const Connection *connection = self->remote.connection;
  g_autofree char *valid = g_utf8_make_valid (sql, -1);
  json_t *query =
      json_pack ("{ss sb}", "query", valid, "useLegacySql", is_users && engine->legacy_sql);
  json_t *configuration = json_pack ("{so}", "query", query);

  if (*connection->default_schema != '\0')
    json_object_set_new (query, "defaultDataset",
                         json_pack ("{ss ss}", "projectId", connection->catalog, "datasetId",
                                    connection->default_schema));
  if (engine->zone != NULL && engine->zone != zone_utc () && !engine->legacy_sql)
    json_object_set_new (
        query, "connectionProperties",
        json_pack ("[{ss ss}]", "key", "time_zone", "value", zone_name (engine->zone)));
  /* tidemark's own statements read small tables, but several. */
  if (engine->max_bytes > 0)
    json_object_set_new (query, "maximumBytesBilled",
                         json_digits (MAX (engine->max_bytes, LEAST_BILLED * (is_users ? 1 : 20))));
  /* So that the limit holds even if this process dies. */
  if (engine->timeout > 0)
    json_object_set_new (configuration, "jobTimeoutMs",
                         json_digits ((engine->timeout + MINUTE) / 1000));
  return configuration;
}

static char *
job_url (const BigQuery *self, const char *format, const char *id)
{
  return bigquery_url (self, format, self->remote.connection->catalog, id, self->location);
}

static json_t *
get_job (BigQuery *self, const char *id, gboolean *missing, GError **error)
{
  g_autofree char *url = job_url (self, "%s/jobs/%s?location=%s", id);
  return bigquery_request (self, "GET", url, NULL, missing, error);
}

static gboolean
is_done (const json_t *job)
{
  return text_same (json_text_at (job, "status.state"), "DONE");
}

/* `*taken` says that the id was in use, perhaps by an earlier try of this very request. */
static json_t *
insert_job (BigQuery *self, const json_t *job, gboolean *taken, GError **error)
{
  g_autofree char *url = bigquery_url (self, "%s/jobs", self->remote.connection->catalog);
  g_autofree char *body = json_dumps (job, JSON_COMPACT);
  g_auto (Answer) answer = { 0 };

  if (!bigquery_call (self, (Call){ "POST", url, .body = body }, &answer, error))
    return NULL;
  *taken = answer.status == 409;
  if (!*taken && (answer.status != 200 || !json_is_object (answer.json))) {
    bigquery_refuse (self, &answer, error);
    return NULL;
  }
  return *taken ? json_object () : json_incref (answer.json);
}

static json_t *
await (BigQuery *self, const char *id, gboolean is_ours, GError **error)
{
  gint64 started = g_get_monotonic_time ();
  gboolean has_cancelled = FALSE;

  for (;;) {
    gboolean missing = FALSE;
    gint64 waited = g_get_monotonic_time () - started;
    json_auto_t *job = get_job (self, id, waited < LONGEST_UNSEEN ? &missing : NULL, error);
    if (is_done (job) || (job == NULL && !missing))
      return json_incref (job);

    if (remote_is_cancelled (&self->remote) && (!is_ours || missing)) {
      fail (error, ERROR_CANCELLED, "cancelled");
      return NULL;
    }
    /* It may finish all the same, so the wait goes on. */
    if (remote_is_cancelled (&self->remote) && !has_cancelled) {
      g_autofree char *url = job_url (self, "%s/jobs/%s/cancel?location=%s", id);
      json_auto_t *nothing = json_object ();
      json_auto_t *reply = bigquery_request (self, "POST", url, nothing, NULL, NULL);
      has_cancelled = reply != NULL;
    }
    g_usleep ((gulong) CLAMP (waited / 5, 5 * G_TIME_SPAN_MILLISECOND, SECOND));
  }
}

json_t *
bigquery_await (BigQuery *self, const char *id, GError **error)
{
  return await (self, id, TRUE, error);
}

gboolean
bigquery_settle (BigQuery *self, const json_t *job, GError **error)
{
  const json_t *fault = json_at (job, "status.errorResult");

  self->remote.engine.bytes_read += json_number_at (job, "statistics.query.totalBytesBilled");
  self->remote.engine.rows_changed = json_number_at (job, "statistics.query.numDmlAffectedRows");
  return fault == NULL || bigquery_fail (self, fault, error);
}

json_t *
bigquery_run (BigQuery *self, const char *sql, gboolean is_users, GError **error)
{
  json_auto_t *request = bigquery_new_job (self, NULL, bigquery_configure (self, sql, is_users));
  gboolean taken = FALSE;
  json_auto_t *accepted = insert_job (self, request, &taken, error);

  if (accepted == NULL)
    return NULL;

  /* Without a dataset to go by, the server chooses each job's location. */
  gboolean is_unplaced = self->location == NULL;
  if (is_unplaced)
    self->location = g_strdup (json_text_at (accepted, "jobReference.location"));
  json_auto_t *job = is_done (accepted)
                         ? json_incref (accepted)
                         : await (self, json_text_at (request, "jobReference.jobId"), TRUE, error);
  return job != NULL && bigquery_settle (self, job, error) ? json_incref (job) : NULL;
}

json_t *
bigquery_dry_run (BigQuery *self, const char *sql, GError **error)
{
  g_autofree char *spelt = remote_spell (&self->remote, sql);
  json_t *configuration = bigquery_configure (self, spelt, TRUE);
  gboolean taken = FALSE;

  json_object_set_new (configuration, "dryRun", json_true ());
  json_object_del (json_at (configuration, "query"), "maximumBytesBilled");
  /* A cached result would make the estimate 0. */
  json_object_set_new (json_at (configuration, "query"), "useQueryCache", json_false ());
  json_auto_t *request = bigquery_new_job (self, NULL, configuration);
  json_auto_t *job = insert_job (self, request, &taken, error);
  const json_t *fault = json_at (job, "status.errorResult");

  if (job == NULL || (fault != NULL && !bigquery_fail (self, fault, error)))
    return NULL;
  json_t *statistics = json_at (job, "statistics.query");
  return statistics != NULL ? json_incref (statistics) : json_object ();
}

/* Whether a script's statement may not be part of a transaction. */
static gboolean
escapes_transaction (const char *sql)
{
  g_autoptr (GArray) tokens = lexer_run (sql, FLAVOR_GOOGLE, (Location){ "", 0 }, NULL);

  for (guint i = 0; tokens != NULL && i + 1 < tokens->len; i++) {
    const Token *token = &g_array_index (tokens, Token, i);
    if (i > 0 && !token_is (token - 1, "then else do loop repeat begin"))
      continue;
    const Token *kind = token + (i + 3 < tokens->len && token_is (token + 1, "or") ? 3 : 1);
    if (token_is (token, "alter call execute export load grant revoke drop")
        || (token_is (token, "create") && !token_is (kind, "temp temporary")))
      return TRUE;
  }
  return FALSE;
}

/* One job holds the whole commit, so it ends the same whether or not this process lives on.
 * `*is_atomic` is FALSE if some of a user's statements would survive its failure. */
static char *
write_script (Remote *remote, gboolean *is_atomic)
{
  const Claim *claim = &remote->engine.claim;
  g_autoptr (GString) users = g_string_new (NULL);
  g_autoptr (GString) schema = g_string_new (NULL);
  g_autoptr (GString) rows = g_string_new (NULL);
  g_autofree char *is_lost = claim->query != NULL ? remote_spell (remote, claim->is_lost) : NULL;
  g_autofree char *check = sql_format (
      is_lost != NULL ? "select if((%s) = 0, 0, error('" LOST_MESSAGE "'));\n" : "", is_lost);

  *is_atomic = TRUE;
  for (guint i = 0; i < remote->writes->len; i++) {
    const Deferred *write = &g_array_index (remote->writes, Deferred, i);
    sql_append (write->kind == WRITE_USERS    ? users
                : write->kind == WRITE_SCHEMA ? schema
                                              : rows,
                "%s;\n", write->sql);
    *is_atomic &= write->kind != WRITE_USERS || !escapes_transaction (write->sql);
  }
  /* A block of their own lets them declare variables. */
  if (users->len > 0)
    g_string_append (g_string_prepend (users, "begin\n"), "end;\n");
  g_string_prepend (*is_atomic ? rows : schema, users->str);
  return sql_format ("%s%sbegin transaction;\n%s%scommit transaction;",
                     schema->len > 0 ? check : "", schema->str, check, rows->str);
}

static char *
attempt_id (const Remote *remote, guint attempt)
{
  const Claim *claim = &remote->engine.claim;
  g_autofree char *subject = g_strconcat (remote->ledger, "\n", claim->query, NULL);

  return g_strdup_printf ("tidemark_commit_%016" G_GINT64_MODIFIER "x_%" G_GINT64_FORMAT "_%u",
                          text_hash (subject), claim->revision, attempt);
}

/* An attempt begins only once the one before has ended, so those that exist are the first few. */
static gboolean
find_last_attempt (BigQuery *self, guint *last, GError **error)
{
  for (guint stride = 1; stride > 0;) {
    g_autofree char *id = attempt_id (&self->remote, *last + stride);
    gboolean missing = FALSE;
    json_auto_t *job = get_job (self, id, &missing, error);
    if (job == NULL && !missing)
      return FALSE;
    *last += missing ? 0 : stride;
    stride = missing ? stride / 2 : stride * 2;
  }
  return TRUE;
}

static gboolean
check_claim (Remote *remote, GError **error)
{
  g_autofree char *is_lost = remote_spell (remote, remote->engine.claim.is_lost);
  gint64 lost = 0;

  return remote_send (remote, is_lost, FALSE, engine_keep_number, &lost, error)
         && (lost == 0 || fail (error, ERROR_TRANSIENT, LOST_MESSAGE));
}

/* Every run that would commit this revision asks for the same id, and BigQuery gives it to one. The
 * others wait for that job, even if its process has died, and try again only if it failed. */
static json_t *
run_once (BigQuery *self, const char *script, gboolean is_users, GError **error)
{
  for (guint attempt = 0;; attempt++) {
    g_autofree char *id = attempt_id (&self->remote, attempt);
    json_auto_t *request = bigquery_new_job (self, id, bigquery_configure (self, script, is_users));
    const char *label = json_text_at (request, "configuration.labels.tidemark");
    gboolean taken = FALSE, missing = FALSE;
    json_auto_t *accepted = insert_job (self, request, &taken, error);

    if (accepted == NULL || is_done (accepted))
      return json_incref (accepted);
    json_auto_t *holder = taken ? get_job (self, id, &missing, NULL) : NULL;
    gboolean is_ours =
        !taken || text_same (json_text_at (holder, "configuration.labels.tidemark"), label);
    if (!is_ours && !find_last_attempt (self, &attempt, error))
      return NULL;

    g_autofree char *awaited = attempt_id (&self->remote, attempt);
    json_auto_t *job = await (self, awaited, is_ours, error);
    if (job == NULL || is_ours
        || text_same (json_text_at (job, "configuration.labels.tidemark"), label))
      return json_incref (job);
    if (!check_claim (&self->remote, error))
      return NULL;
  }
}

gboolean
bigquery_commit (Remote *remote, GError **error)
{
  BigQuery *self = (BigQuery *) remote;
  gboolean is_atomic = TRUE,
           is_users = g_array_index (remote->writes, Deferred, 0).kind == WRITE_USERS;
  g_autofree char *script = write_script (remote, &is_atomic);
  g_autoptr (GError) cause = NULL;
  json_auto_t *job = remote->engine.claim.query != NULL
                         ? run_once (self, script, is_users, &cause)
                         : bigquery_run (self, script, FALSE, &cause);

  /* A job that could not be followed may still be reading them. */
  remote->keeps_scratch = job == NULL && strstr (cause->message, LOST_MESSAGE) == NULL;
  if (job != NULL && (remote->engine.claim.query == NULL || bigquery_settle (self, job, &cause)))
    return TRUE;
  remote->engine.error_line = 0;
  if (strstr (cause->message, LOST_MESSAGE) != NULL)
    return fail (error, ERROR_TRANSIENT, "another run changed `%s` meanwhile",
                 remote->engine.claim.query);
  if (!is_atomic && job != NULL && cause->code != ERROR_CANCELLED) {
    cause->code = ERROR_ENGINE;
    error_append (&cause, FIX "the script's earlier statements have taken effect, and the next run "
                              "repeats them: no transaction can hold DDL or CALL");
  }
  return error_move (error, &cause);
}
