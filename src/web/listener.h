/* The socket that --listen names. */
#pragma once

#include <glib.h>

typedef struct {
  int socket; /* -1 once the server has taken it */
  char *host; /* as typed, without brackets */
  guint port; /* as bound */
  gboolean is_loopback;
} Listener;

/* Takes "HOST:PORT", "[IPV6]:PORT", or a port alone for loopback. Port 0 is any that is free. An
 * address beyond loopback is refused unless `has_token`. */
gboolean listener_open (Listener *listener, const char *text, gboolean has_token, GError **error);
void listener_clear (Listener *listener);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Listener, listener_clear)

char *listener_url (const Listener *listener);
