/* Makes sure that the fingerprints of a commit describe the very rows that it read. */
#include "base/text.h"
#include "run/job.h"

#include <string.h>

void
job_narrow_files (Job *job, Periods periods)
{
  for (guint i = 0; job->traits.watches && i < job->situation.readings->len; i++) {
    const Reading *reading = &g_array_index (job->situation.readings, Reading, i);
    SourceTable *table = g_hash_table_lookup (job->tables, reading->input);
    Binding *binding = g_hash_table_lookup (job->context.bindings, reading->input);
    if (reading->look == NULL || table->files == NULL || !input_is_sliceable (reading->input)
        || reading->of_base || !reading_applies (reading, periods.items[0]))
      continue;

    g_autoptr (GArray) spans = select_spans (job->query, periods, job->query->reach, reading->axis);
    g_free (binding->relation);
    binding->relation = source_narrow (table, job->engine, spans);
  }
}

static Look *
look_again (Job *job, const Reading *reading, const SourceTable *table, Periods periods,
            GError **error)
{
  g_autoptr (GPtrArray) column_sets = g_ptr_array_new ();
  g_autoptr (GString) filter = g_string_new (NULL);
  Period first = reading_span (job->query, reading, periods.items[0]);
  Period last = reading_span (job->query, reading, periods.items[periods.count - 1]);
  LookSpec spec = { reading->look->grain,
                    MAX (axis_position (reading->axis, first.start), reading->look->from),
                    axis_position (reading->axis, last.end), column_sets };

  if (reading->look->of_partitions) {
    Look *look = source_read_partitions (table, job->engine, reading->input, error);
    if (look == NULL && *error == NULL)
      fail (error, ERROR_TRANSIENT, "%s was replaced while it was being read" FIX "run again",
            reading->input->name);
    return look;
  }
  if (reading->hashed)
    spec_add_method (&spec, table, reading->method);
  if (input_is_sliceable (reading->input))
    select_append_within (filter, job->query, periods, job->query->reach, table->time->name,
                          reading->axis, FALSE);

  /* The files that the query read, which need not be all. */
  const Binding *binding = g_hash_table_lookup (job->context.bindings, reading->input);
  SourceTable read = source_through (table, binding->relation);
  return source_scan (&read, job->engine, &spec, filter->len > 0 ? filter->str : NULL, error);
}

static gboolean
record_reading (Job *job, const Reading *reading, Periods periods, Change *change, GError **error)
{
  const Input *input = reading->input;
  SourceTable *table = g_hash_table_lookup (job->tables, input);
  gboolean is_unchanged = FALSE;

  if (!source_is_unchanged (table, job->store, job->engine, input, reading->look, &is_unchanged,
                            error))
    return FALSE;

  g_autoptr (Look) look =
      is_unchanged ? look_ref (reading->look) : look_again (job, reading, table, periods, error);
  gboolean isolated = source_is_isolated (job->store, job->engine, input);
  ReadRecord read = { .source = g_intern_string (input->name),
                      .method = reading->method,
                      .kind = input->kind };

  for (guint i = 0; look != NULL && i < periods.count; i++) {
    Fingerprint planned = reading_measure (job->query, reading, reading->look, periods.items[i]);
    read.start = periods.items[i].start;
    read.fingerprint = reading_measure (job->query, reading, look, periods.items[i]);

    /* The plan's guards against loss went by the first look; and outside a snapshot, nothing says
     * which of two versions the query read. */
    gboolean shrank =
        input->kind != READ_WHOLE
        && (read.fingerprint.rows < planned.rows || read.fingerprint.first > planned.first);
    /* A partition's stamp never comes back, so the earlier one leads to a repair if it has moved.
     */
    if (look->of_partitions)
      read.fingerprint = planned;
    if (shrank || (!isolated && memcmp (&planned, &read.fingerprint, sizeof planned) != 0)) {
      source_forget_look (table);
      return fail (error, ERROR_TRANSIENT, "%s changed while it was being read" FIX "run again",
                   input->name);
    }
    g_array_append_vals (change->reads, &read, read.fingerprint.rows != ROWS_UNKNOWN);
  }
  return look != NULL;
}

gboolean
job_record_reads (Job *job, Periods periods, Change *change, GError **error)
{
  for (guint i = 0; job->traits.watches && i < job->situation.readings->len; i++) {
    const Reading *reading = &g_array_index (job->situation.readings, Reading, i);
    if (reading->look != NULL && reading_applies (reading, periods.items[0])
        && !record_reading (job, reading, periods, change, error))
      return FALSE;
  }
  return TRUE;
}
