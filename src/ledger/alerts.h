/* Open incidents, and the alerts that are still to be sent. */
#pragma once

#include "ledger/ledger.h"

/* These bits are stored. */
enum { INCIDENT_FAILED = 1, INCIDENT_OVERDUE = 2 };

/* Maps each query with an open incident to the kinds that were announced. */
GHashTable *ledger_load_incidents (Engine *engine, GError **error);

/* Maps each query whose last run failed to its error. */
GHashTable *ledger_load_failures (Engine *engine, GError **error);

/* No `kinds` closes it. */
gboolean ledger_set_incident (Engine *engine, const char *query, int kinds, GError **error);

typedef struct {
  Instant queued_at; /* with `channel`, tells it from the others */
  char *channel, *subject, *body;
} Letter;

gboolean ledger_queue_letter (Engine *engine, const Letter *letter, GError **error);

/* Letters, oldest first. */
GArray *ledger_load_letters (Engine *engine, GError **error);
gboolean ledger_drop_letter (Engine *engine, const Letter *letter, GError **error);
