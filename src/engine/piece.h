/* What the surveys of different engines share. */
#pragma once

#include "engine/engine.h"

/* A stamp to its Piece. `pieces` may be NULL. */
GHashTable *pieces_by_stamp (GArray *pieces);

/* A SELECT list that aggregates rows to their extent in time, which piece_from_row reads. */
char *piece_select_extent (const Dialect *dialect, const Column *time);
Piece piece_from_row (const Cell *extent, gint64 stamp);
