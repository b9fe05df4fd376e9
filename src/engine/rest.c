#include "engine/rest.h"

#include "base/text.h"
#include "engine/engine.h"

#include <string.h>

/* The pauses between that many tries add up to about a minute. */
enum { MOST_TRIES = 10, MOST_TRIES_TO_CONNECT = 2, LONGEST_TEXT = 300, LARGEST_ANSWER = 1 << 30 };

#define REQUEST_TIMEOUT (5 * MINUTE)
#define FIRST_PAUSE (100 * G_TIME_SPAN_MILLISECOND)
#define LONGEST_PAUSE (30 * SECOND)

struct Rest {
  CURL *curl;
  char reason[CURL_ERROR_SIZE];
  gboolean was_reached;
};

Rest *
rest_new (void)
{
  Rest *rest = g_new0 (Rest, 1);

  rest->curl = http_new ("http,https", REQUEST_TIMEOUT, rest->reason);
  /* After Ctrl-C the server must still be told to cancel. Polls are short, so they need no abort.
   */
  curl_easy_setopt (rest->curl, CURLOPT_NOPROGRESS, 1L);
  curl_easy_setopt (rest->curl, CURLOPT_ACCEPT_ENCODING, "");
  return rest;
}

void
rest_free (Rest *rest)
{
  curl_easy_cleanup (rest->curl);
  g_free (rest);
}

static size_t
collect (char *bytes, size_t size, size_t count, void *data)
{
  GString *body = g_string_append_len (data, bytes, (gssize) (size * count));
  return body->len <= LARGEST_ANSWER ? size * count : 0;
}

static CURLcode
perform (Rest *rest, const Call *call, Answer *answer)
{
  g_autoptr (CurlList) headers = curl_slist_append (NULL, "Expect:");
  g_autoptr (GString) body = g_string_new (NULL);
  CURL *curl = rest->curl;

  for (guint i = 0; call->headers != NULL && i < call->headers->len; i++)
    headers = curl_slist_append (headers, ITEM (call->headers, i));
  curl_easy_setopt (curl, CURLOPT_HTTPGET, 1L);
  if (call->body != NULL) {
    curl_easy_setopt (curl, CURLOPT_POSTFIELDSIZE_LARGE,
                      (curl_off_t) (call->length > 0 ? call->length : strlen (call->body)));
    curl_easy_setopt (curl, CURLOPT_POSTFIELDS, call->body);
  }
  curl_easy_setopt (curl, CURLOPT_CUSTOMREQUEST, call->method);
  curl_easy_setopt (curl, CURLOPT_URL, call->url);
  curl_easy_setopt (curl, CURLOPT_HTTPHEADER, headers);
  curl_easy_setopt (curl, CURLOPT_WRITEFUNCTION, collect);
  curl_easy_setopt (curl, CURLOPT_WRITEDATA, body);

  answer_clear (answer);
  *rest->reason = '\0';
  CURLcode code = curl_easy_perform (curl);
  if (code != CURLE_OK)
    return code;
  rest->was_reached = TRUE;
  curl_easy_getinfo (curl, CURLINFO_RESPONSE_CODE, &answer->status);
  answer->json = json_loadb (body->str, body->len, JSON_ALLOW_NUL, NULL);
  if (answer->json == NULL)
    answer->text =
        g_strstrip (g_utf8_make_valid (body->str, (gssize) MIN (body->len, LONGEST_TEXT)));
  return code;
}

static gboolean
is_passing (const Call *call, const Answer *answer)
{
  long status = answer->status;

  return status == 429 || (status >= 502 && status <= 504) || (status == 500 && !call->once)
         || (status >= 400 && call->passes != NULL && call->passes (answer->json));
}

gboolean
rest_call (Rest *rest, const Call *call, Answer *answer, GError **error)
{
  gint64 pause = FIRST_PAUSE;

  for (int tries = 1;; tries++, pause = MIN (pause * 2, LONGEST_PAUSE)) {
    CURLcode code = perform (rest, call, answer);
    gboolean is_unsent = code == CURLE_COULDNT_CONNECT || code == CURLE_COULDNT_RESOLVE_HOST
                         || code == CURLE_SSL_CONNECT_ERROR
                         || code == CURLE_PEER_FAILED_VERIFICATION;
    gboolean is_last =
        call->hurried
        || tries >= (is_unsent && !rest->was_reached ? MOST_TRIES_TO_CONNECT : MOST_TRIES);
    curl_off_t asked = 0;

    if (code == CURLE_OK && (is_last || !is_passing (call, answer)))
      return TRUE;
    if (code != CURLE_OK && (is_last || (call->once && !is_unsent)))
      return fail (error, is_unsent && !rest->was_reached ? ERROR_ENGINE : ERROR_TRANSIENT,
                   "no answer from the server: %s" FIX
                   "check the connection's address, and that the server is up",
                   *rest->reason != '\0' ? rest->reason : curl_easy_strerror (code));
    curl_easy_getinfo (rest->curl, CURLINFO_RETRY_AFTER, &asked);
    if (!engine_pause (MAX ((gint64) ((double) pause * g_random_double_range (0.5, 1)),
                            MIN (asked, LONGEST_PAUSE / SECOND) * SECOND),
                       error))
      return FALSE;
  }
}

const char *
rest_header (Rest *rest, const char *name)
{
  return reply_header (rest->curl, name, 0);
}

void
answer_clear (Answer *answer)
{
  json_decref (answer->json);
  g_free (answer->text);
  *answer = (Answer){ 0 };
}

json_t *
json_at (const json_t *object, const char *path)
{
  for (;;) {
    gsize length = strcspn (path, ".");
    json_t *value = json_is_array (object)
                        ? json_array_get (object, g_ascii_strtoull (path, NULL, 10))
                        : json_object_getn (object, path, length);
    if (value == NULL || path[length] == '\0')
      return value;
    object = value;
    path += length + 1;
  }
}

const char *
json_text_at (const json_t *object, const char *path)
{
  return json_string_value (json_at (object, path));
}

gint64
json_number_at (const json_t *object, const char *path)
{
  const json_t *value = json_at (object, path);
  return json_is_string (value) ? g_ascii_strtoll (json_string_value (value), NULL, 10)
                                : json_integer_value (value);
}
