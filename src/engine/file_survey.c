/* Tells changed files by what the file system says, and finds the times in new ones. */
#include "base/text.h"
#include "engine/file_values.h"
#include "engine/piece.h"
#include "sql/quote.h"

#include <glib/gstdio.h>
#include <string.h>

/* A second write within one tick of the file system's clock would leave the same times. */
#define FINE_TICK (20 * G_TIME_SPAN_MILLISECOND)
#define COARSE_TICK (2 * SECOND)

/* No program can set a file's ctime, so it shows even a rewrite that keeps size and mtime. Returns
 * 0 for a URL, or a file that has only just changed. */
static gint64
stamp_file (const char *path, gint64 reading)
{
  GStatBuf status;

  if (g_stat (path, &status) != 0)
    return 0;
  gint64 changed = status.st_ctim.tv_sec * SECOND + status.st_ctim.tv_nsec / 1000;
  if (ABS (g_get_real_time () - changed) < (status.st_ctim.tv_nsec != 0 ? FINE_TICK : COARSE_TICK))
    return 0;
  g_autofree char *text = sql_format (
      "%s %D %D %D %D.%D %D", path, (gint64) status.st_ino, (gint64) status.st_size, changed,
      (gint64) status.st_mtim.tv_sec, (gint64) status.st_mtim.tv_nsec, reading);
  return text_hash (text);
}

gint64
file_set_sign (const FileSet *set)
{
  gint64 signature = 0;

  for (guint p = 0; p < set->parts->len; p++) {
    const Part *part = ITEM (set->parts, p);
    for (guint i = 0; i < part->paths->len; i++) {
      gint64 stamp = stamp_file (ITEM (part->paths, i), 0);
      if (stamp == 0)
        return 0;
      signature ^= stamp;
    }
  }
  return signature;
}

static void
free_subset (gpointer data)
{
  g_ptr_array_unref (((Part *) data)->paths);
  g_free (data);
}

/* The same layout, as yet without files. */
static Part *
add_subset (GPtrArray *subsets, const Part *part)
{
  Part *subset = g_memdup2 (part, sizeof *part);

  subset->paths = g_ptr_array_new ();
  g_ptr_array_add (subsets, subset);
  return subset;
}

/* Another file, or a setting, can change what the same bytes mean. */
static gint64
hash_reading (const FileSet *set, const Part *part)
{
  g_autoptr (GPtrArray) subsets = g_ptr_array_new_with_free_func (free_subset);
  g_autoptr (GString) sql = g_string_new (NULL);
  Part *sample = add_subset (subsets, part);

  g_ptr_array_add (sample->paths, "");
  part_append_select (sql, set, sample);
  return text_hash (sql->str);
}

static Columns *
describe_scan (const FileSet *set, Engine *engine, const Part *part)
{
  g_autoptr (GString) scan = g_string_new (NULL);

  set->reader->scan (scan, set, part, part->paths);
  return engine_describe (engine, scan->str, NULL);
}

/* DuckDB makes columns of folders named KEY=VALUE, and types them by the files that it is given. So
 * a subset that it would read differently becomes the whole part. */
static void
keep_faithful (const FileSet *set, Engine *engine, const Part *part, Part *subset)
{
  if (subset->paths->len == part->paths->len || strchr (ITEM (subset->paths, 0), '=') == NULL)
    return;

  g_autoptr (Columns) columns = describe_scan (set, engine, subset);
  gboolean same = columns != NULL && columns->len == part->scanned->len;
  for (guint i = 0; same && i < columns->len; i++)
    same = column_same_type (ITEM (columns, i), ITEM (part->scanned, i));
  if (!same) {
    g_ptr_array_set_size (subset->paths, 0);
    g_ptr_array_extend (subset->paths, part->paths, NULL, NULL);
  }
}

typedef struct {
  GHashTable *spans;
  Inventory *result;
  gint64 slack; /* for nanoseconds, which may have been rounded up */
} Bounding;

static void
bound_file (const Cell *row, gpointer data)
{
  const Bounding *bounding = data;
  Piece *piece = g_hash_table_lookup (bounding->spans, row[0].text);

  bounding->result->is_known &= piece != NULL;
  if (piece == NULL)
    return;
  *piece = piece_from_row (row + 1, piece->stamp);
  piece->from = MAX (piece->from - bounding->slack, TIME_MIN);
}

/* The time column itself is read, since a footer need not have statistics. */
static gboolean
bound_files (const FileSet *set, Engine *engine, const Part *part, const Slot *time,
             const Column *column, Inventory *result, GError **error)
{
  g_autofree char *rows = part_rows (set, part, NULL);
  g_autofree char *extent = piece_select_extent (engine->dialect, column);
  g_autoptr (GString) value = g_string_new (NULL);

  /* A file without rows gives no group. */
  for (guint i = 0; i < part->paths->len; i++) {
    Piece *piece = g_hash_table_lookup (set->spans, ITEM (part->paths, i));
    *piece = (Piece){ 0, 1, piece->stamp, 0 };
  }
  slot_append_value (value, set, time);
  g_autofree char *sql =
      sql_format ("select " FILE_COLUMN ", %s from (select " FILE_COLUMN ", %s as %N from %s)"
                  " group by 1",
                  extent, value->str, column->name, rows);
  return engine_query (engine, sql, bound_file, &(Bounding){ set->spans, result, column->size > 6 },
                       error);
}

static gboolean
survey_part (FileSet *set, Engine *engine, const Part *part, const Column *column,
             GHashTable *known, Inventory *result, GError **error)
{
  g_autoptr (GPtrArray) subsets = g_ptr_array_new_with_free_func (free_subset);
  const Slot *time =
      column != NULL ? part_find_slot (part, file_set_find (set, column->name)) : NULL;
  Part *fresh = add_subset (subsets, part);
  gint64 reading = hash_reading (set, part);

  for (guint i = 0; result->is_known && i < part->paths->len; i++) {
    Piece piece = { TIME_MIN, TIME_MAX, stamp_file (ITEM (part->paths, i), reading), 0 };
    const Piece *old = g_hash_table_lookup (known, &piece.stamp);
    result->is_known = piece.stamp != 0;
    g_hash_table_insert (set->spans, ITEM (part->paths, i),
                         g_memdup2 (old != NULL ? old : &piece, sizeof piece));
    if (old == NULL)
      g_ptr_array_add (fresh->paths, ITEM (part->paths, i));
  }
  /* To read one column of a text file is to read them all. */
  if (!result->is_known || fresh->paths->len == 0 || time == NULL || part->scanned == NULL)
    return TRUE;
  keep_faithful (set, engine, part, fresh);
  return bound_files (set, engine, fresh, time, column, result, error);
}

gboolean
file_set_survey (FileSet *set, Engine *engine, const Column *time, Inventory *result,
                 GError **error)
{
  g_autoptr (GHashTable) known = pieces_by_stamp (result->before);
  gboolean ok = TRUE;

  result->is_known = TRUE;
  for (guint i = 0; ok && i < set->parts->len; i++)
    ok = survey_part (set, engine, ITEM (set->parts, i), time, known, result, error);
  if (!ok || !result->is_known)
    g_hash_table_remove_all (set->spans);

  g_autoptr (GPtrArray) pieces = g_hash_table_get_values_as_ptr_array (set->spans);
  for (guint i = 0; i < pieces->len; i++)
    g_array_append_vals (result->pieces, ITEM (pieces, i), 1);
  return ok;
}

static gboolean
meets (const Piece *piece, const GArray *spans)
{
  guint low = 0, high = spans->len;

  while (low < high) {
    guint middle = low + (high - low) / 2;
    if (g_array_index (spans, Period, middle).end <= piece->from)
      low = middle + 1;
    else
      high = middle;
  }
  return low < spans->len && g_array_index (spans, Period, low).start < piece->to;
}

char *
file_set_narrow (const FileSet *set, Engine *engine, const GArray *spans)
{
  g_autoptr (GPtrArray) subsets = g_ptr_array_new_with_free_func (free_subset);

  for (guint p = 0; p < set->parts->len; p++) {
    const Part *part = ITEM (set->parts, p);
    Part *subset = NULL;
    for (guint i = 0; i < part->paths->len; i++) {
      const Piece *piece = g_hash_table_lookup (set->spans, ITEM (part->paths, i));
      if (piece != NULL && part->scanned != NULL && !meets (piece, spans))
        continue;
      subset = subset != NULL ? subset : add_subset (subsets, part);
      g_ptr_array_add (subset->paths, ITEM (part->paths, i));
    }
    if (subset != NULL)
      keep_faithful (set, engine, part, subset);
  }
  return parts_relation (set, subsets);
}
