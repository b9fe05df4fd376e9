/* PostgreSQL 14 or later, through libpq. */
#pragma once

#include "engine/engine.h"

#include <libpq-fe.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC (PGresult, PQclear)

typedef struct {
  Engine engine;
  const char *url; /* the Connection's */
  PGconn *connection;
  PGcancelConn *canceller;
  GArray *own_transactions; /* gint64; shared with its clones */
} Postgres;

extern const Dialect postgres_dialect;

Engine *postgres_open (const char *url, GError **error);

/* A COPY is begun, its data is sent or read, and then it is finished. */
gboolean postgres_begin_copy (Postgres *self, const char *sql, GError **error);
gboolean postgres_finish (Postgres *self, const char *sql, GError **error);

/* The estimate op. */
gboolean postgres_estimate (Engine *engine, const Workload *work, gint64 *bytes, GError **error);

/* The survey and count_foreign ops. Both need a transaction. */
gboolean postgres_survey (Engine *engine, const TableScan *scan, Inventory *result, GError **error);
gboolean postgres_count_foreign (Engine *engine, gint64 *count, GError **error);

/* The export and import ops. */
gboolean postgres_export (Engine *engine, const char *sql, const Wire *wires, guint count,
                          StreamFunc consume, gpointer data, GError **error);
gboolean postgres_import (Engine *engine, const char *table, const Wire *wires, guint count,
                          ArrowArrayStream *stream, GError **error);

/* The bytes of a value in a binary COPY, or -1 if they vary. */
int postgres_wire_width (WireKind kind);

/* What to add to a value, which PostgreSQL counts from 2000, for it to count from 1970. Infinity is
 * the largest value in both; minus infinity is the smallest here, and minus the largest in DuckDB.
 */
gint64 postgres_wire_epoch (WireKind kind);

/* Classifies the failure of `sql`. `result` may be NULL, if there is none. Returns FALSE. */
gboolean postgres_fail (Postgres *self, const PGresult *result, const char *sql, GError **error);
