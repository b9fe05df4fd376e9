/* Decides what an environment holds, and what it borrows from production. */
#pragma once

#include "engine/engine.h"

typedef struct {
  const char *name;
  const GPtrArray *wanted; /* Query: those that the command is about; it reads their upstream too */
  gboolean builds;         /* they are the environment's, even if it has not built them yet */
  Duration last;           /* zero for all history */
  Instant now;
  Patience patience;
} EnvironmentRequest;

/* A query that is not about to be built is the environment's if its ledger knows it. */
gboolean environment_open (Project *project, const EnvironmentRequest *request, GError **error);
