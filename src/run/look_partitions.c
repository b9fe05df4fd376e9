/* A look that is made of partition metadata alone, for an engine that bills each scan. */
#include "run/source.h"

Look *
source_read_partitions (const SourceTable *table, Engine *engine, const Input *input,
                        GError **error)
{
  g_autoptr (GPtrArray) sets = g_ptr_array_new ();
  Inventory survey;

  if (!source_survey (table, engine, input, NULL, &survey, error) || !survey.is_known)
    return NULL;
  g_autoptr (GArray) pieces = survey.pieces;
  g_ptr_array_add (sets, (char *) g_intern_string (""));
  g_ptr_array_add (sets, (char *) g_intern_string (PARTITION_STAMPS));

  Look *look = look_new (HOUR, TIME_MIN, TIME_MAX, sets);
  look->of_partitions = TRUE;
  for (guint i = 0; i < pieces->len; i++) {
    const Piece *piece = &g_array_index (pieces, Piece, i);
    guint64 hashes[] = { 0, (guint64) piece->stamp };
    gboolean has_time = piece->from > TIME_MIN;
    look_add (look, has_time ? piece->from : NULL_POSITION, piece->rows, hashes);
    if (has_time) {
      g_array_index (look->buckets, Bucket, i).end = piece->to;
      look->widest = MAX (look->widest, piece->to - piece->from);
    }
  }
  look->null_rows = survey.null_rows;
  look_finish (look);
  return look;
}

gboolean
look_is_shared (const Look *look, const Calendar *calendar, Axis axis, Instant now)
{
  gint64 grain = axis_grain (axis, calendar, (Period){ now - 366 * DAY, now }, DAY);
  gboolean fits_months = calendar->unit == UNIT_MONTH && look->widest <= 31 * DAY * calendar->count;

  return look->widest > DAY ? grain < DAY || !fits_months
                            : look->widest > 0 && grain % look->widest != 0;
}
