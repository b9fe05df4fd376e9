/* The HTTP server: a thread for each connection, within limits on their number, size and time. */
#pragma once

#include "run/scheduler.h"
#include "web/guard.h"

typedef struct Server Server;

/* Takes the listener's socket. The guard and the scheduler must outlast the server. */
Server *server_start (Listener *listener, const Guard *guard, Scheduler *scheduler, GError **error);

/* Waits for the requests under way. */
void server_stop (Server *server);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (Server, server_stop)
