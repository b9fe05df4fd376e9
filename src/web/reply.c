#include "web/reply.h"

#include "base/error.h"
#include "report/json.h"

#include <string.h>

/* The page may load its own files and call its own API, and nothing can frame it or make markup of
 * a string. */
#define CONTENT_POLICY                                                                \
  "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "         \
  "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; " \
  "require-trusted-types-for 'script'"

static const char *const headers[][2] = {
  { "Content-Security-Policy", CONTENT_POLICY },
  { "X-Content-Type-Options", "nosniff" },
  { "Referrer-Policy", "same-origin" },
  { "Cross-Origin-Resource-Policy", "same-origin" },
  { "Cross-Origin-Opener-Policy", "same-origin" },
  { "Cache-Control", "no-store" },
};

const char *
call_header (const Call *call, const char *name)
{
  return MHD_lookup_connection_value (call->connection, MHD_HEADER_KIND, name);
}

const char *
call_argument (const Call *call, const char *name)
{
  return MHD_lookup_connection_value (call->connection, MHD_GET_ARGUMENT_KIND, name);
}

Reply
reply_text (const char *type, char *text)
{
  return (Reply){ MHD_HTTP_OK, type, g_bytes_new_take (text, strlen (text)) };
}

Reply
reply_json (guint status, json_t *document)
{
  Reply reply = reply_text ("application/json",
                            json_dumps (document, JSON_COMPACT | JSON_REAL_PRECISION (15)));

  json_decref (document);
  reply.status = status;
  return reply;
}

Reply
reply_refusal (guint status, const char *message)
{
  return reply_json (status, json_pack ("{so}", "error", json_message (message)));
}

Reply
reply_error (const GError *error)
{
  return reply_refusal (error->code == ERROR_USAGE ? MHD_HTTP_BAD_REQUEST
                                                   : MHD_HTTP_SERVICE_UNAVAILABLE,
                        error->message);
}

enum MHD_Result
reply_send (struct MHD_Connection *connection, Reply reply)
{
  g_autoptr (GBytes) body = reply.body;
  gsize size;
  const void *bytes = g_bytes_get_data (body, &size);
  struct MHD_Response *response =
      MHD_create_response_from_buffer (size, (void *) bytes, MHD_RESPMEM_MUST_COPY);

  if (response == NULL)
    return MHD_NO;
  MHD_add_response_header (response, "Content-Type", reply.type);
  for (gsize i = 0; i < G_N_ELEMENTS (headers); i++)
    MHD_add_response_header (response, headers[i][0], headers[i][1]);
  if (reply.status == MHD_HTTP_UNAUTHORIZED)
    MHD_add_response_header (response, "WWW-Authenticate", "Bearer");

  enum MHD_Result result = MHD_queue_response (connection, reply.status, response);
  MHD_destroy_response (response);
  return result;
}
