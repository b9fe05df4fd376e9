#include "run/scans.h"

#include "base/text.h"
#include "sql/analyze.h"
#include "sql/quote.h"

static void
free_file (gpointer data)
{
  g_free (((Source *) data)->file);
  g_free (data);
}

Scans
scans_new (void)
{
  return (Scans){ g_array_new (FALSE, FALSE, sizeof (TableScan)),
                  g_ptr_array_new_with_free_func ((GDestroyNotify) g_ptr_array_unref),
                  g_ptr_array_new_with_free_func (free_file) };
}

void
scans_clear (Scans *scans)
{
  g_array_unref (scans->items);
  g_ptr_array_unref (scans->columns);
  g_ptr_array_unref (scans->files);
}

gboolean
scans_are_needed (const Engine *engine)
{
  return engine->ops->read_file != NULL;
}

void
scans_add (Scans *scans, const Template *template, gboolean every_column, TableScan table,
           Axis axis, const Period *spans, guint count)
{
  Columns *read = columns_new ();

  for (guint i = 0; i < table.columns->len; i++) {
    const Column *column = ITEM (table.columns, i);
    if (every_column || column == table.time || analyze_mentions (template, column->name))
      columns_add (read, column->name, column->type);
  }
  g_ptr_array_add (scans->columns, read);
  table.columns = read;
  for (guint i = 0; i < (table.time != NULL ? count : 1); i++) {
    table.from = table.time != NULL ? axis_position (axis, spans[i].start) : TIME_MIN;
    table.to = table.time != NULL ? axis_position (axis, spans[i].end) : TIME_MAX;
    g_array_append_val (scans->items, table);
  }
}

gboolean
scans_add_files (Scans *scans, Engine *engine, const Template *template, GError **error)
{
  for (guint i = 0; i < template->tables->len; i++) {
    const TableRef *ref = template_table (template, i);
    const Token *path = template_token (template, ref->span.first);
    Source file = { 0 };

    if (path->kind != TOKEN_STRING)
      path = template_token (template, ref->span.end + 1);
    if (!ref->opaque || *path->text != '\'')
      continue;
    g_autofree char *name = g_strndup (path->text + 1, path->length - 2);
    if (!format_from_name (name, &file.format))
      continue;

    /* A text file is read whole, whatever its columns. */
    g_autofree char *relation = sql_format ("read_parquet(%L)", name);
    g_autoptr (Columns) columns =
        file.format == FORMAT_PARQUET ? engine_describe (engine, relation, error) : columns_new ();
    if (columns == NULL)
      return FALSE;
    file.file = g_steal_pointer (&name);
    Source *kept = g_memdup2 (&file, sizeof file);
    g_ptr_array_add (scans->files, kept);
    scans_add (scans, template, analyze_reads_every_column (template, ref),
               (TableScan){ .source = kept, .columns = columns }, (Axis){ 0 }, NULL, 0);
  }
  return TRUE;
}

gboolean
scans_estimate (const Scans *scans, Engine *engine, const char *sql, gint64 *bytes, GError **error)
{
  Workload work = { sql, (const TableScan *) (gconstpointer) scans->items->data,
                    scans->items->len };
  return engine_estimate (engine, &work, bytes, error);
}
