/* Temporary copies of the source rows that a batch reads, which a Binding's `slice` names. */
#pragma once

#include "run/commit.h"

/* Copies what the periods read of the input, in time order, so that each finds its own rows fast.
 */
gboolean slice_input (Job *job, const Input *input, Periods periods, const char *name,
                      GError **error);

/* Makes one copy of each source that does not prune, and of which several commits read the same few
 * rows. Adds the tables to `names`, which the caller has to drop. */
gboolean slice_shared (const Commit *commits, guint count, GPtrArray *names, GError **error);
