#include "web/server.h"

#include "base/text.h"
#include "web/api.h"

#include <sys/socket.h>

enum { MOST_CONNECTIONS = 128, LARGEST_HEAD = 32 * 1024, LARGEST_BODY = 4096 };

/* To send a whole request, or to take in a whole reply. libmicrohttpd's own timeout starts again
 * with every byte. */
#define LONGEST_TRANSFER (10 * SECOND)

typedef struct {
  int socket;
  gint64 deadline; /* monotonic */
} Client;

struct Server {
  struct MHD_Daemon *daemon;
  const Guard *guard;
  Api api;
  GThread *reaper;

  GMutex lock; /* guards what follows */
  GCond stopping;
  gboolean is_stopping;
  GPtrArray *clients;
};

static gpointer
reap_slow_clients (gpointer data)
{
  Server *server = data;

  G_MUTEX_AUTO_LOCK (&server->lock, locker);
  while (!server->is_stopping) {
    gint64 now = g_get_monotonic_time ();
    for (guint i = 0; i < server->clients->len; i++) {
      const Client *client = ITEM (server->clients, i);
      if (client->deadline < now)
        shutdown (client->socket, SHUT_RDWR);
    }
    g_cond_wait_until (&server->stopping, &server->lock, now + SECOND);
  }
  return NULL;
}

/* libmicrohttpd reports a connection's end before it closes the socket. */
static void
track_client (void *data, struct MHD_Connection *connection, void **context,
              enum MHD_ConnectionNotificationCode code)
{
  Server *server = data;

  G_MUTEX_AUTO_LOCK (&server->lock, locker);
  if (code == MHD_CONNECTION_NOTIFY_CLOSED) {
    g_ptr_array_remove_fast (server->clients, *context);
    return;
  }
  Client *client = g_new (Client, 1);
  client->socket =
      MHD_get_connection_info (connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
  client->deadline = g_get_monotonic_time () + LONGEST_TRANSFER;
  g_ptr_array_add (server->clients, client);
  *context = client;
}

static void
set_deadline (Server *server, struct MHD_Connection *connection, gint64 deadline)
{
  Client *client =
      MHD_get_connection_info (connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;

  G_MUTEX_AUTO_LOCK (&server->lock, locker);
  client->deadline = deadline;
}

/* All that can be refused before the body is read. */
static Reply
admit (const Server *server, Call *call, const char *method)
{
  const char *length = call_header (call, "Content-Length");

  if (!call->is_post && !text_among (method, "GET HEAD"))
    return reply_refusal (MHD_HTTP_METHOD_NOT_ALLOWED, "only GET, HEAD and POST are answered");
  if (call_header (call, "Transfer-Encoding") != NULL)
    return reply_refusal (MHD_HTTP_LENGTH_REQUIRED, "a body needs a Content-Length");
  if (length != NULL && !g_ascii_string_to_unsigned (length, 10, 0, LARGEST_BODY, NULL, NULL))
    return reply_refusal (MHD_HTTP_CONTENT_TOO_LARGE, "the body is over 4,096 bytes");
  return guard_check (server->guard, call, api_is_public (call));
}

static Reply
answer (Server *server, Call *call, const GString *body)
{
  json_auto_t *document = body->len > 0
                              ? json_loadb (body->str, body->len, JSON_REJECT_DUPLICATES, NULL)
                              : json_object ();

  if (!json_is_object (document))
    return reply_refusal (MHD_HTTP_BAD_REQUEST, "the body is not a JSON object");
  call->body = document;
  set_deadline (server, call->connection, G_MAXINT64);
  Reply reply = api_answer (&server->api, call);
  set_deadline (server, call->connection, g_get_monotonic_time () + LONGEST_TRANSFER);
  return reply;
}

typedef struct {
  Call call;
  GString *body;
} Exchange;

/* It is called for the head, for each piece of the body, and once more at the end. */
static enum MHD_Result
handle (void *data, struct MHD_Connection *connection, const char *path, const char *method,
        const char *version, const char *piece, size_t *size, void **context)
{
  Exchange *exchange = *context;

  (void) version;
  if (exchange == NULL) {
    *context = exchange = g_new (Exchange, 1);
    *exchange = (Exchange){
      { .connection = connection, .path = path, .is_post = g_str_equal (method, "POST") },
      g_string_new (NULL)
    };
    Reply refusal = admit (data, &exchange->call, method);
    return refusal.status != 0 ? reply_send (connection, refusal) : MHD_YES;
  }
  if (*size == 0)
    return reply_send (connection, answer (data, &exchange->call, exchange->body));
  g_string_append_len (exchange->body, piece, (gssize) *size);
  *size = 0;
  return MHD_YES;
}

static void
end_exchange (void *data, struct MHD_Connection *connection, void **context,
              enum MHD_RequestTerminationCode code)
{
  Exchange *exchange = g_steal_pointer (context);

  (void) data;
  (void) connection;
  (void) code;
  if (exchange != NULL)
    g_string_free (exchange->body, TRUE);
  g_free (exchange);
}

Server *
server_start (Listener *listener, const Guard *guard, Scheduler *scheduler, GError **error)
{
  g_autoptr (Server) server = g_new0 (Server, 1);

  server->guard = guard;
  server->api = (Api){ scheduler, history_new (scheduler) };
  server->clients = g_ptr_array_new_with_free_func (g_free);
  g_mutex_init (&server->lock);
  g_cond_init (&server->stopping);
  server->reaper = g_thread_new ("reaper", reap_slow_clients, server);
  server->daemon = MHD_start_daemon (
      MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_THREAD_PER_CONNECTION | MHD_USE_ITC, 0, NULL, NULL,
      handle, server, MHD_OPTION_LISTEN_SOCKET, listener->socket, MHD_OPTION_CONNECTION_LIMIT,
      (unsigned) MOST_CONNECTIONS, MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t) LARGEST_HEAD,
      MHD_OPTION_NOTIFY_CONNECTION, track_client, server, MHD_OPTION_NOTIFY_COMPLETED, end_exchange,
      NULL, MHD_OPTION_END);
  listener->socket = -1;
  if (server->daemon != NULL)
    return g_steal_pointer (&server);
  fail (error, ERROR_ENGINE, "the web server cannot start" FIX "check the limit on open files");
  return NULL;
}

void
server_stop (Server *server)
{
  g_clear_pointer (&server->daemon, MHD_stop_daemon);
  g_mutex_lock (&server->lock);
  server->is_stopping = TRUE;
  g_cond_signal (&server->stopping);
  g_mutex_unlock (&server->lock);
  g_thread_join (server->reaper);
  g_ptr_array_unref (server->clients);
  history_free (server->api.history);
  g_cond_clear (&server->stopping);
  g_mutex_clear (&server->lock);
  g_free (server);
}
