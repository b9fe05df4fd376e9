/* What is wrong with a query after a run, and how an alert says it. */
#pragma once

#include "run/session.h"

/* The news of one run. Each item is a headline, and then lines of detail. */
typedef struct {
  GPtrArray *problems, *recoveries;
  Instant now;
  const Zone *zone;
} Bulletin;

Bulletin bulletin_new (const Session *session);
void bulletin_clear (Bulletin *bulletin);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Bulletin, bulletin_clear)

gboolean bulletin_is_empty (const Bulletin *bulletin);

/* Both are valid UTF-8, without secrets or control codes. The bulletin must not be empty. */
char *bulletin_subject (const Bulletin *bulletin);
char *bulletin_body (const Bulletin *bulletin);

/* Sets `*kinds` from the INCIDENT_ bits that were announced to those that now have been, and adds
 * any news to the bulletin. `failure` is the query's in the ledger, or NULL. */
gboolean incident_review (Session *session, const Outcome *outcome, const char *failure, int *kinds,
                          Bulletin *bulletin, GError **error);

/* Adds that the connection cannot be used, or without an `outage`, that it can again. */
void incident_of_connection (const Session *session, const Connection *connection,
                             const GError *outage, Bulletin *bulletin);
