/* A progress bar on standard error, which appears once work has taken a while. Off a terminal it
 * is a plain line now and then. Any thread may call these. */
#pragma once

#include "project/project.h"

void progress_update (const Query *query, guint done, guint total);
void progress_finish (const Query *query);

/* Between these, the bar is off the screen and no other thread prints. */
void progress_pause (void);
void progress_resume (void);

void progress_stop (void);
