#include "engine/http.h"

#include "engine/engine.h"

#define CONNECT_TIMEOUT_MS 30000L

static int
stop_if_interrupted (void *data, curl_off_t to_get, curl_off_t got, curl_off_t to_send,
                     curl_off_t sent)
{
  (void) data;
  (void) to_get;
  (void) got;
  (void) to_send;
  (void) sent;
  return !engine_check_interrupt (NULL);
}

CURL *
http_new (const char *protocols, gint64 timeout, char *reason)
{
  CURL *curl = curl_easy_init ();
  const char *authorities = g_getenv ("SSL_CERT_FILE");
  const char *more_authorities = g_getenv ("SSL_CERT_DIR");

  *reason = '\0';
  curl_easy_setopt (curl, CURLOPT_ERRORBUFFER, reason);
  curl_easy_setopt (curl, CURLOPT_PROTOCOLS_STR, protocols);
  curl_easy_setopt (curl, CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt (curl, CURLOPT_USERAGENT, "tidemark/" VERSION);
  curl_easy_setopt (curl, CURLOPT_CONNECTTIMEOUT_MS, CONNECT_TIMEOUT_MS);
  curl_easy_setopt (curl, CURLOPT_TIMEOUT_MS, (long) MAX (timeout / 1000, 1));
  curl_easy_setopt (curl, CURLOPT_XFERINFOFUNCTION, stop_if_interrupted);
  curl_easy_setopt (curl, CURLOPT_NOPROGRESS, 0L);
  if (authorities != NULL)
    curl_easy_setopt (curl, CURLOPT_CAINFO, authorities);
  if (more_authorities != NULL)
    curl_easy_setopt (curl, CURLOPT_CAPATH, more_authorities);
  return curl;
}

char *
url_part (CURLU *url, CURLUPart part)
{
  char *value = NULL;

  curl_url_get (url, part, &value, CURLU_DEFAULT_PORT);
  char *copy = g_strdup (value != NULL ? value : "");
  curl_free (value);
  return copy;
}

const char *
reply_header (CURL *curl, const char *name, size_t index)
{
  struct curl_header *header;
  return curl_easy_header (curl, name, index, CURLH_HEADER, -1, &header) == CURLHE_OK
             ? header->value
             : NULL;
}
