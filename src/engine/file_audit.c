/* Walks a CSV file's records, to put a line number on a row or on a fault. */
#include "base/text.h"
#include "engine/file_lines.h"

typedef struct {
  const Part *part;
  const char *path;
  Splitter splitter;
  gint64 filled, rows; /* so far: records that are not blank, and those below the header */
  gint64 wanted_row, wanted_line;
  GError *fault; /* the first */
} Walk;

static void
walk_clear (Walk *walk)
{
  splitter_clear (&walk->splitter);
  g_clear_error (&walk->fault);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Walk, walk_clear)

static void
report_quote (Walk *walk, const CsvRecord *record, guint column, const char *cause)
{
  const Part *part = walk->part;
  g_autofree char *name =
      column <= part->width
          ? g_strdup_printf ("`%s`", ((const Slot *) ITEM (part->slots, column - 1))->field->name)
          : g_strdup_printf ("%u", column);

  fail (&walk->fault, ERROR_DATA,
        "%s:%" G_GINT64_FORMAT ": the value in column %s %s" FIX
        "put the whole value in quotes, and double each quote inside it",
        file_label (walk->path), record->line, name, cause);
}

static void
check_record (Walk *walk, const CsvRecord *record)
{
  const Part *part = walk->part;
  const char *path = file_label (walk->path);

  if (record->misquoted != 0)
    report_quote (walk, record, record->misquoted, "goes on after its closing quote");
  else if (record->reach > part->width)
    fail (&walk->fault, ERROR_DATA,
          "%s:%" G_GINT64_FORMAT ": the row has a value in column %u, but the table has %u" FIX
          "quote any value that holds a `%c`, or set the source's `header` or `delimiter`",
          path, record->line, record->reach, part->width, part->delimiter);
  else if (record->fields->len < part->least_width)
    fail (&walk->fault, ERROR_DATA,
          "%s:%" G_GINT64_FORMAT ": the row ends before column `%s`" FIX
          "complete or remove the row; the file may have been cut short",
          path, record->line,
          ((const Slot *) ITEM (part->slots, record->fields->len))->field->name);
}

static void
walk_line (const char *line, gpointer data)
{
  Walk *walk = data;

  g_autoptr (CsvRecord) record = walk->fault == NULL ? splitter_feed (&walk->splitter, line) : NULL;
  if (record == NULL || record->filled == 0 || ++walk->filled <= walk->part->filled_above)
    return;
  if (++walk->rows == walk->wanted_row)
    walk->wanted_line = record->line;
  check_record (walk, record);
}

static gboolean
walk_file (const FileSet *set, const Part *part, const char *path, Walk *walk, GError **error)
{
  walk->part = part;
  walk->path = path;
  walk->splitter.delimiter = part->delimiter;
  if (!file_read_lines (set, path, walk_line, walk, error))
    return FALSE;

  const CsvRecord *open = walk->splitter.open;
  if (walk->fault == NULL && open != NULL)
    report_quote (walk, open, open->fields->len + 1, "opens a quote that is never closed");
  return walk->fault == NULL || error_move (error, &walk->fault);
}

gint64
csv_find_line (const FileSet *set, const Part *part, const char *path, gint64 row)
{
  g_auto (Walk) walk = { .wanted_row = row };
  walk_file (set, part, path, &walk, NULL);
  return walk.wanted_line;
}

gboolean
csv_audit (const FileSet *set, Part *part, GError **error)
{
  for (guint i = 0; i < part->paths->len; i++) {
    g_auto (Walk) walk = { 0 };
    if (!walk_file (set, part, ITEM (part->paths, i), &walk, error))
      return FALSE;
    part->audited_rows += walk.rows;
  }
  part->is_untidy = TRUE;
  return TRUE;
}

gboolean
csv_check_empty (const FileSet *set, const char *path, GError **error)
{
  Part nothing = { .delimiter = ',' };
  g_auto (Walk) walk = { 0 };
  g_autoptr (GError) cause = NULL;

  if (walk_file (set, &nothing, path, &walk, &cause))
    return TRUE;
  if (cause->code != ERROR_DATA)
    return error_move (error, &cause);
  return fail (
      error, ERROR_DATA,
      "%s: no line near the top names the columns" FIX
      "close any quote left open there, or set the source's `header` to that line's number",
      file_label (path));
}
