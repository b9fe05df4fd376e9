/* What each path answers. */
#pragma once

#include "web/history.h"

typedef struct {
  Scheduler *scheduler;
  History *history;
} Api;

/* Whether the path tells nothing of the project, and so needs no token. */
gboolean api_is_public (const Call *call);

Reply api_answer (const Api *api, const Call *call);
