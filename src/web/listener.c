#include "web/listener.h"

#include "base/error.h"

#include <arpa/inet.h>
#include <errno.h>
#include <netdb.h>
#include <string.h>
#include <unistd.h>

typedef struct addrinfo AddressInfo;
G_DEFINE_AUTOPTR_CLEANUP_FUNC (AddressInfo, freeaddrinfo)

typedef union {
  struct sockaddr any;
  struct sockaddr_in v4;
  struct sockaddr_in6 v6;
} Address;

static gboolean
is_loopback (const Address *address)
{
  return address->any.sa_family == AF_INET6
             ? IN6_IS_ADDR_LOOPBACK (&address->v6.sin6_addr)
             : ntohl (address->v4.sin_addr.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
}

static gboolean
resolve (Listener *listener, const char *text, Address *address, socklen_t *size, GError **error)
{
  const char *colon = strrchr (text, ':'), *port = colon != NULL ? colon + 1 : text;
  gboolean has_brackets = colon != NULL && *text == '[' && colon[-1] == ']';
  g_autoptr (AddressInfo) found = NULL;

  listener->host = colon == NULL || colon == text ? g_strdup ("127.0.0.1")
                   : has_brackets                 ? g_strndup (text + 1, (gsize) (colon - text - 2))
                                                  : g_strndup (text, (gsize) (colon - text));
  if (!g_ascii_string_to_unsigned (port, 10, 0, G_MAXUINT16, NULL, NULL)
      || strchr (listener->host, '/') != NULL)
    return fail (error, ERROR_USAGE,
                 "--listen: `%s` is not an address" FIX "write HOST:PORT, as in 127.0.0.1:8765",
                 text);

  int code =
      getaddrinfo (listener->host, port, &(AddressInfo){ .ai_socktype = SOCK_STREAM }, &found);
  if (code != 0)
    return fail (error, ERROR_USAGE, "--listen: %s: %s" FIX "name an address of this machine",
                 listener->host, gai_strerror (code));
  *size = found->ai_addrlen;
  memcpy (address, found->ai_addr, *size);
  return TRUE;
}

gboolean
listener_open (Listener *listener, const char *text, gboolean has_token, GError **error)
{
  Address address = { 0 };
  socklen_t size = 0;

  *listener = (Listener){ .socket = -1 };
  if (!resolve (listener, text, &address, &size, error))
    return FALSE;
  listener->is_loopback = is_loopback (&address);
  if (!listener->is_loopback && !has_token)
    return fail (error, ERROR_USAGE,
                 "--listen: other machines can reach %s, so it needs a token" FIX
                 "set TIDEMARK_TOKEN, for instance to what `openssl rand -hex 24` prints",
                 listener->host);

  listener->socket = socket (address.any.sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
  if (listener->socket < 0
      || setsockopt (listener->socket, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof (int)) != 0
      || bind (listener->socket, &address.any, size) != 0
      || listen (listener->socket, SOMAXCONN) != 0
      || getsockname (listener->socket, &address.any, &size) != 0)
    return fail (error, ERROR_USAGE, "cannot listen on %s: %s" FIX "%s", text, g_strerror (errno),
                 errno == EADDRINUSE ? "stop what listens there, or give --listen another port"
                                     : "give --listen another address");
  listener->port =
      ntohs (address.any.sa_family == AF_INET6 ? address.v6.sin6_port : address.v4.sin_port);
  return TRUE;
}

void
listener_clear (Listener *listener)
{
  if (listener->socket >= 0)
    close (listener->socket);
  g_free (listener->host);
}

char *
listener_url (const Listener *listener)
{
  gboolean is_v6 = strchr (listener->host, ':') != NULL;
  return g_strdup_printf ("http://%s%s%s:%u/", is_v6 ? "[" : "", listener->host, is_v6 ? "]" : "",
                          listener->port);
}
