/* Runs many small queries in one transaction, where their ledger writes, their commits and their
 * reads of a shared source would otherwise cost more than their SQL. */
#pragma once

#include "run/session.h"

/* Whether the queries may share a transaction. One that does not fit with itself never does. */
gboolean joint_fits (const Session *session, const Query *first, const Query *other);

/* The queries do not depend on each other. It fills `outcomes` for those that it finishes, and
 * leaves no trace of the others: on any trouble, each is to be run alone, which reports it. */
void joint_run (Session *session, const GPtrArray *queries, Outcome **outcomes);
