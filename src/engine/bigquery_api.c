/* Authorized requests to BigQuery, and what its errors mean. */
#include "base/text.h"
#include "engine/bigquery.h"

#include <string.h>

#define PASSING_REQUESTS "rateLimitExceeded backendError internalError badGateway"
#define PASSING_JOBS PASSING_REQUESTS " jobBackendError jobInternalError jobRateLimitExceeded"

static gboolean
passes (const json_t *reply)
{
  const char *reason = json_text_at (reply, "error.errors.0.reason");
  return reason != NULL && text_among (reason, PASSING_REQUESTS);
}

gboolean
bigquery_call (BigQuery *self, Call call, Answer *answer, GError **error)
{
  const GPtrArray *given = call.headers;

  call.passes = passes;
  for (gboolean renews = FALSE;; renews = TRUE) {
    g_autoptr (GPtrArray) headers = g_ptr_array_new_with_free_func (g_free);
    for (guint i = 0; given != NULL && i < given->len; i++)
      g_ptr_array_add (headers, g_strdup (ITEM (given, i)));
    g_ptr_array_add (headers, g_strdup (call.length > 0 ? "Content-Type: application/octet-stream"
                                                        : "Content-Type: application/json"));
    call.headers = headers;
    if ((self->credentials != NULL
         && !credentials_sign (self->credentials, self->remote.rest, renews, headers, error))
        || !rest_call (self->remote.rest, &call, answer, error))
      return FALSE;
    if (answer->status != 401 || renews || self->credentials == NULL)
      return TRUE;
  }
}

/* A message ends in " at [line:column]", which counts in the statement as it was sent. */
static char *
take_position (const char *message, int *line)
{
  const char *at = g_strrstr (message, " at [");
  char *end = NULL;
  int number = at != NULL ? (int) g_ascii_strtoll (at + strlen (" at ["), &end, 10) : 0;

  *line = number > 0 && *end == ':' && strchr (end, ']') != NULL ? number : 0;
  return *line > 0
             ? g_strdup_printf ("%.*s%s", (int) (at - message), message, strchr (end, ']') + 1)
             : g_strdup (message);
}

gboolean
bigquery_fail (BigQuery *self, const json_t *fault, GError **error)
{
  const char *given = json_text_at (fault, "message"), *reason = json_text_at (fault, "reason");
  g_autofree char *message = take_position (given != NULL ? given : "BigQuery gave no reason",
                                            &self->remote.engine.error_line);

  reason = reason != NULL ? reason : "";
  if (text_among (reason, PASSING_JOBS) || strstr (message, "concurrent update") != NULL)
    return fail (error, ERROR_TRANSIENT, "%s", message);
  if (text_same (reason, "bytesBilledLimitExceeded"))
    return fail (error, ERROR_REFUSED,
                 "BigQuery refused it, and billed nothing: %s" FIX
                 "raise `max_bytes` or `max_cost`",
                 message);
  if (text_same (reason, "stopped"))
    return fail (error, remote_is_cancelled (&self->remote) ? ERROR_CANCELLED : ERROR_ENGINE, "%s",
                 message);
  if (text_among (reason,
                  "accessDenied quotaExceeded billingNotEnabled blocked authError required"))
    return fail (error, ERROR_ENGINE,
                 "%s" FIX "check the account's roles, and the project's quotas", message);
  return fail (error, ERROR_SQL, "%s", message);
}

gboolean
bigquery_refuse (BigQuery *self, const Answer *answer, GError **error)
{
  const json_t *fault = json_at (answer->json, "error.errors.0");
  const char *message = json_text_at (answer->json, "error.message");

  if (fault != NULL)
    return bigquery_fail (self, fault, error);
  return fail (error,
               answer->status == 429 || answer->status >= 500 ? ERROR_TRANSIENT : ERROR_ENGINE,
               "BigQuery answered with HTTP %ld: %s", answer->status,
               message != NULL        ? message
               : answer->text != NULL ? answer->text
                                      : "");
}

char *
bigquery_url (const BigQuery *self, const char *format, ...)
{
  GString *url = g_string_append (g_string_new (self->origin), "/bigquery/v2/projects/");
  va_list args;

  va_start (args, format);
  for (const char *mark; (mark = strstr (format, "%s")) != NULL; format = mark + 2) {
    const char *value = va_arg (args, const char *);
    g_string_append_len (url, format, mark - format);
    g_string_append_uri_escaped (url, value != NULL ? value : "", NULL, FALSE);
  }
  va_end (args);
  return g_string_free (g_string_append (url, format), FALSE);
}

json_t *
bigquery_request (BigQuery *self, const char *method, const char *url, const json_t *body,
                  gboolean *missing, GError **error)
{
  g_autofree char *text = body != NULL ? json_dumps (body, JSON_COMPACT) : NULL;
  g_auto (Answer) answer = { 0 };

  if (!bigquery_call (self, (Call){ method, url, .body = text }, &answer, error))
    return NULL;
  if (missing != NULL && (*missing = answer.status == 404))
    return NULL;
  if (answer.status == 204)
    return json_object ();
  if (answer.status == 200 && json_is_object (answer.json))
    return json_incref (answer.json);
  bigquery_refuse (self, &answer, error);
  return NULL;
}
