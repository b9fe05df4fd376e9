/* Stops engines' calls, on a signal or a timeout. What callers use of it is in engine.h. */
#pragma once

#include "engine/engine.h"

/* Every open engine is on a list. The first returns `engine`, which may be NULL. */
Engine *interrupt_enlist (Engine *engine);
void interrupt_discharge (Engine *engine);

/* These surround a call that may be cancelled. The second takes the call's own error, if any. */
gboolean interrupt_begin_call (Engine *engine, GError **error);
gboolean interrupt_end_call (Engine *engine, GError **cause, GError **error);
