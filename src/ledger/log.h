/* The ledger's account of what happened: runs, and when late data arrived. */
#pragma once

#include "ledger/ledger.h"

/* One commit, or one failed try. */
typedef struct {
  const char *query;
  const char *command;
  const char *status; /* "ok" or "failed" */
  Instant started_at; /* by the real clock */
  Instant clock;      /* the run's own, which --now sets */
  gint64 micros;
  Period range; /* empty if it failed before it had one */
  gint64 periods, rows, try;
  const char *reason, *watermark, *error; /* or NULL */

  /* What the server counted since the query's entry before. A commit's own is added to it. */
  gboolean has_bytes, is_billed;
  gint64 bytes;
  double price_per_tib; /* to write it */
  double dollars;       /* as it is read */
} RunEntry;

/* The entry lasts until the function returns. */
typedef void (*RunFunc) (const RunEntry *entry, gpointer data);

gboolean log_write (Engine *engine, const RunEntry *entry, GError **error);
gboolean log_write_all (Engine *engine, const RunEntry *entries, guint count, GError **error);

/* Records that the query is failing or, if `message` is NULL, that it no longer is. */
gboolean log_set_failure (Engine *engine, QueryRecord *record, const char *message, Instant now,
                          GError **error);

/* The newest `limit` entries, newest first. `query` may be a group's name, or NULL for all. */
gboolean log_read (Engine *engine, const char *query, int limit, RunFunc on_entry, gpointer data,
                   GError **error);

/* Each query's newest entry. */
gboolean log_read_latest (Engine *engine, RunFunc on_entry, gpointer data, GError **error);

/* Appends the Arrivals that `query` saw in `source`. */
gboolean log_read_arrivals (Engine *engine, const char *query, const char *source, GArray *arrivals,
                            GError **error);
