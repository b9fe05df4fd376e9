/* What an engine can tell of a table without reading its rows. */
#pragma once

#include "calendar/axis.h"

/* A partition, file or row group. */
typedef struct {
  Position from, to; /* hold its rows' times; TIME_MIN and TIME_MAX if some may have none */
  gint64 stamp;      /* changes whenever its rows do */
  gint64 rows;
} Piece;

typedef struct {
  GArray *before;    /* Piece, as an earlier survey found them; or NULL */
  GArray *pieces;    /* Piece, to be filled */
  gint64 null_rows;  /* that have no time, on an engine that bills */
  gboolean is_known; /* FALSE if the metadata cannot vouch for the rows, as with a view */
} Inventory;
