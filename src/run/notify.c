#include "run/notify.h"

#include "base/text.h"
#include "calendar/instant.h"
#include "engine/http.h"

#include <jansson.h>
#include <string.h>

/* What keeps a mail's lines under 76 characters, once encoded. */
enum { SUBJECT_BYTES_PER_WORD = 42, BODY_BYTES_PER_LINE = 57 };

#define SEND_TIMEOUT (30 * SECOND)

static size_t
discard (char *bytes, size_t size, size_t count, void *data)
{
  (void) bytes;
  (void) data;
  return size * count;
}

static const char *
find_fix (CURLcode code)
{
  switch (code) {
  case CURLE_LOGIN_DENIED:
    return FIX "check the user and password in `smtp`, which are percent-encoded";
  case CURLE_PEER_FAILED_VERIFICATION:
  case CURLE_SSL_CACERT_BADFILE:
    return FIX "check the host's name, or set SSL_CERT_FILE to its certificate authority's file";
  case CURLE_USE_SSL_FAILED:
    return FIX "use a port that has TLS; `tls: off` sends the mail and any login unencrypted";
  default:
    return "";
  }
}

static gboolean
perform (CURL *curl, const char *reason, GError **error)
{
  curl_easy_setopt (curl, CURLOPT_WRITEFUNCTION, discard);
  CURLcode code = curl_easy_perform (curl);
  return code == CURLE_OK
         || fail (error, ERROR_UNAVAILABLE, "%s%s",
                  *reason != '\0' ? reason : curl_easy_strerror (code), find_fix (code));
}

/* Escaped, an error's text cannot mention a channel, make a link or leave its code block. */
static char *
slack_payload (const char *subject, const char *body)
{
  g_autoptr (GString) title = g_string_new (subject);
  g_autoptr (GString) block = g_string_new (body);
  GString *parts[] = { title, block };

  for (gsize i = 0; i < G_N_ELEMENTS (parts); i++) {
    g_string_replace (parts[i], "&", "&amp;", 0);
    g_string_replace (parts[i], "<", "&lt;", 0);
    g_string_replace (parts[i], ">", "&gt;", 0);
    g_string_replace (parts[i], "```", "'''", 0);
  }
  json_auto_t *payload =
      json_pack ("{so}", "text", json_sprintf ("*%s*\n```\n%s```", title->str, block->str));
  char *text = json_dumps (payload, JSON_COMPACT);
  char *copy = g_strdup (text);
  free (text);
  return copy;
}

static gboolean
post (const Channel *channel, const char *subject, const char *body, GError **error)
{
  char reason[CURL_ERROR_SIZE];
  g_autoptr (CURL) curl = http_new ("http,https", SEND_TIMEOUT, reason);
  g_autoptr (CurlList) headers = curl_slist_append (NULL, "Content-Type: application/json");
  g_autofree char *payload = slack_payload (subject, body);
  long status = 0;

  curl_easy_setopt (curl, CURLOPT_URL, channel->webhook);
  curl_easy_setopt (curl, CURLOPT_HTTPHEADER, headers);
  curl_easy_setopt (curl, CURLOPT_POSTFIELDS, payload);
  if (!perform (curl, reason, error))
    return FALSE;
  curl_easy_getinfo (curl, CURLINFO_RESPONSE_CODE, &status);
  return status / 100 == 2 || fail (error, ERROR_UNAVAILABLE, "the server answered %ld", status);
}

/* Encoded, no text can end a header or the message. */
static void
append_subject (GString *mail, const char *subject)
{
  g_string_append (mail, "Subject:");
  for (const char *at = subject; *at != '\0';) {
    const char *end = at;
    while (*end != '\0' && g_utf8_next_char (end) - at <= SUBJECT_BYTES_PER_WORD)
      end = g_utf8_next_char (end);
    g_autofree char *word = g_base64_encode ((const guchar *) at, (gsize) (end - at));
    g_string_append_printf (mail, " =?UTF-8?B?%s?=\r\n", word);
    at = end;
  }
}

static char *
compose (const Channel *channel, const char *subject, const char *body)
{
  GString *mail = g_string_new (NULL);
  g_autoptr (GString) text = g_string_new (body);
  g_autofree char *date = wall_format (g_get_real_time (), "%a, %d %b %Y %T +0000");
  g_autofree char *to = text_join (channel->email, ",\r\n ");
  g_autofree char *id = g_uuid_string_random ();

  g_string_printf (mail, "Date: %s\r\nFrom: tidemark <%s>\r\nTo: %s\r\nMessage-ID: <%s%s>\r\n",
                   date, channel->from, to, id, strchr (channel->from, '@'));
  append_subject (mail, subject);
  g_string_append (mail, "Auto-Submitted: auto-generated\r\nMIME-Version: 1.0\r\nContent-Type: "
                         "text/plain; charset=UTF-8\r\n"
                         "Content-Transfer-Encoding: base64\r\n\r\n");
  g_string_replace (text, "\n", "\r\n", 0);
  for (gsize at = 0; at < text->len; at += BODY_BYTES_PER_LINE) {
    g_autofree char *line = g_base64_encode ((const guchar *) text->str + at,
                                             MIN (BODY_BYTES_PER_LINE, text->len - at));
    g_string_append_printf (mail, "%s\r\n", line);
  }
  return g_string_free (mail, FALSE);
}

/* A relay on this machine that asks for no login has nothing to hide. */
static gboolean
needs_tls (const Channel *channel)
{
  g_autoptr (CURLU) url = curl_url ();

  curl_url_set (url, CURLUPART_URL, channel->smtp, 0);
  g_autofree char *host = url_part (url, CURLUPART_HOST);
  gboolean has_login = strchr (channel->smtp, '@') != NULL;
  return !channel->tls_off && (has_login || !text_among (host, "localhost 127.0.0.1 [::1]"));
}

static gboolean
mail (const Channel *channel, const char *subject, const char *body, GError **error)
{
  char reason[CURL_ERROR_SIZE];
  g_autoptr (CURL) curl = http_new ("smtp,smtps", SEND_TIMEOUT, reason);
  g_autoptr (CurlList) recipients = NULL;
  g_autofree char *message = compose (channel, subject, body);
  FILE *stream = fmemopen (message, strlen (message), "r");

  if (stream == NULL)
    return fail (error, ERROR_ENGINE, "out of memory");
  for (guint i = 0; i < channel->email->len; i++)
    recipients = curl_slist_append (recipients, ITEM (channel->email, i));
  curl_easy_setopt (curl, CURLOPT_URL, channel->smtp);
  curl_easy_setopt (curl, CURLOPT_USE_SSL,
                    (long) (needs_tls (channel) ? CURLUSESSL_ALL : CURLUSESSL_NONE));
  curl_easy_setopt (curl, CURLOPT_MAIL_FROM, channel->from);
  curl_easy_setopt (curl, CURLOPT_MAIL_RCPT, recipients);
  /* One closed mailbox must not keep the alert from the others. */
  curl_easy_setopt (curl, CURLOPT_MAIL_RCPT_ALLOWFAILS, 1L);
  curl_easy_setopt (curl, CURLOPT_READDATA, stream);
  curl_easy_setopt (curl, CURLOPT_UPLOAD, 1L);

  gboolean ok = perform (curl, reason, error);
  (void) fclose (stream);
  return ok;
}

gboolean
notify_send (const Channel *channel, const char *subject, const char *body, GError **error)
{
  return (channel->email != NULL ? mail : post) (channel, subject, body, error);
}
