/* Trino with Iceberg tables, over its HTTP protocol. */
#pragma once

#include "engine/remote.h"

typedef struct {
  Remote remote;
  char *origin;      /* scheme, host and port */
  GPtrArray *login;  /* the headers that say who asks */
  gboolean is_shaky; /* the last failure left it open whether the statement took effect */
} Trino;

extern const Dialect trino_dialect;

Engine *trino_open (const Connection *connection, GError **error);

/* trino_protocol.c: RemoteOps. */
gboolean trino_start (Remote *remote, const char *sql, gboolean is_users, Reply *reply,
                      GError **error);
gboolean trino_next_page (Remote *remote, Reply *reply, GError **error);
void trino_abandon (Remote *remote, Reply *reply);

/* Runs a statement of tidemark's at once, even in a transaction. The format is sql_format's. */
gboolean trino_ask (Remote *remote, RowFunc on_row, gpointer data, GError **error,
                    const char *format, ...);

/* trino_commit.c */
gboolean trino_commit (Remote *remote, GError **error);

/* As try_lock: finishes the commit that another run has left, unless that run is still at it. */
gboolean trino_recover (Engine *engine, const char *name, gboolean *is_free, GError **error);
