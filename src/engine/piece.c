#include "engine/piece.h"

#include "sql/quote.h"

GHashTable *
pieces_by_stamp (GArray *pieces)
{
  GHashTable *known = g_hash_table_new (g_int64_hash, g_int64_equal);

  for (guint i = 0; pieces != NULL && i < pieces->len; i++) {
    Piece *piece = &g_array_index (pieces, Piece, i);
    g_hash_table_insert (known, &piece->stamp, piece);
  }
  return known;
}

char *
piece_select_extent (const Dialect *dialect, const Column *time)
{
  AxisKind kind = AXIS_INSTANT;
  g_autofree char *least = sql_format ("min(%N)", time->name);
  g_autofree char *most = sql_format ("max(%N)", time->name);

  column_axis_kind (time, &kind);
  g_autofree char *first = dialect_position (dialect, kind, least);
  g_autofree char *last = dialect_position (dialect, kind, most);
  return sql_format ("%s, %s, count(*), count(%N)", first, last, time->name);
}

/* An infinite time has no position. */
Piece
piece_from_row (const Cell *extent, gint64 stamp)
{
  gboolean is_bounded = !extent[0].is_null && !extent[1].is_null
                        && extent[2].number == extent[3].number && extent[0].number > TIME_MIN
                        && extent[1].number < TIME_MAX;

  return is_bounded ? (Piece){ extent[0].number, extent[1].number + 1, stamp, extent[2].number }
                    : (Piece){ TIME_MIN, TIME_MAX, stamp, extent[2].number };
}
