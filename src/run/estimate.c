#include "run/estimate.h"

#include "base/text.h"
#include "run/scans.h"
#include "sql/quote.h"

enum {
  BILLED_CHUNK = 100, /* periods; also the most that one dry run unites */
  MOST_BILLED_CHUNKS = 8,
  MOST_GROUPED_AT_ONCE = 2000,
  MOST_RUNS = 16, /* scattered periods past this many are read as one span */
};

/* 1900 to 2200: wider than any data, yet safe for a query's own arithmetic on dates. */
#define ALL_TIME ((Period){ -25567 * DAY, 84006 * DAY })

guint
estimate_chunk (guint count)
{
  return MAX (BILLED_CHUNK, (count + MOST_BILLED_CHUNKS - 1) / MOST_BILLED_CHUNKS);
}

gboolean
job_bind_previous (Job *job, Period period, char **previous, GError **error)
{
  const PeriodRecord *before = record_built_before (job->record, period.start);
  Write write = { .context = &job->context,
                  .has_previous = before != NULL,
                  .previous_start = before != NULL ? before->period.start : 0 };

  if (!job->traits.carries)
    return TRUE;
  if (job_target (job, TRUE, &write.side, error))
    *previous = carry_previous (&write, error);
  target_clear (&write.side);
  job->context.table_param = *previous;
  return *previous != NULL;
}

/* Until totals are stored, only `base` can give their columns' types. */
static gboolean
bind_typed_previous (Job *job, Period period, char **previous, GError **error)
{
  const Query *query = job->query;

  if (!job->traits.carries || query->base == NULL
      || record_built_before (job->record, period.start) != NULL)
    return job_bind_previous (job, period, previous, error);
  g_autofree char *base =
      select_period (&job->context, query->base, 0, (Period){ TIME_MIN, query->start });
  job->context.table_param = *previous = sql_format ("(select * from (%s) as b limit 0)", base);
  return TRUE;
}

static gboolean
list_scans (Job *job, const Body *body, Periods spans, Scans *scans, GError **error)
{
  g_autofree Period *read = g_new (Period, spans.count);

  for (guint i = 0; i < body->inputs->len; i++) {
    const Input *input = ITEM (body->inputs, i);
    const Binding *binding = g_hash_table_lookup (job->context.bindings, input);
    const SourceTable *table = source_table_get (job->store, job->engine, input, error);
    gboolean is_bounded = binding != NULL && input->kind != READ_WHOLE;

    if (table == NULL)
      return FALSE;
    for (guint s = 0; s < spans.count; s++)
      read[s] = input->kind == READ_PERIOD ? query_reach (job->query, spans.items[s])
                                           : (Period){ TIME_MIN, spans.items[s].end };
    TableScan scan = { .relation = table->relation,
                       .source = input->source,
                       .columns = table->columns,
                       .time = is_bounded ? table->time : NULL };
    scans_add (scans, body->template, input->every_column, scan,
               is_bounded ? binding->axis : (Axis){ 0 }, read, spans.count);
  }
  return scans_add_files (scans, job->engine, body->template, error);
}

static gboolean
add_statement (Job *job, const Body *body, const Scans *scans, const char *sql, gint64 *total,
               GError **error)
{
  gint64 bytes = 0;

  if (!scans_estimate (scans, job->engine, sql, &bytes, error))
    return FALSE;
  *total += job->engine->dialect->bills ? cost_billed (bytes, body->inputs->len) : bytes;
  return TRUE;
}

/* A script's statement may need what an earlier one makes, so those that fail are left out. */
static gboolean
add_script (Job *job, const Body *body, const Scans *scans, Period span, gint64 *total,
            GError **error)
{
  guint count = scans_are_needed (job->engine) ? 1 : body->template->statements->len, failures = 0;

  for (guint i = 0; i < count; i++) {
    g_autofree char *sql = select_period (&job->context, body, i, span);
    g_autoptr (GError) cause = NULL;
    if (!add_statement (job, body, scans, sql, total, &cause)
        && (cause->code != ERROR_SQL || ++failures == count))
      return error_move (error, &cause);
  }
  return TRUE;
}

/* Adds what one pass over `spans` reads, each of which the SQL takes for one period. */
static gboolean
add_pass (Job *job, Periods spans, gint64 *total, GError **error)
{
  const Body *body = query_body (job->query, spans.items[0].start);
  g_auto (Scans) scans = scans_new ();

  if (job->query->download != NULL && job->engine->dialect->defers)
    return fail (error, ERROR_DATA, "the server has yet to be given the download");
  if (scans_are_needed (job->engine) && !list_scans (job, body, spans, &scans, error))
    return FALSE;
  if (job->query->strategy == STRATEGY_SCRIPT)
    return add_script (job, body, &scans,
                       (Period){ spans.items[0].start, spans.items[spans.count - 1].end }, total,
                       error);
  g_autofree char *sql = spans.count > 1 ? select_union (&job->context, body, spans)
                                         : select_period (&job->context, body, 0, spans.items[0]);
  return add_statement (job, body, &scans, sql, total, error);
}

/* The very statement that would run. */
static gboolean
add_grouped (Job *job, Periods periods, gint64 *total, GError **error)
{
  g_auto (Scans) none = scans_new ();
  g_autofree char *sql = select_grouped (&job->context, job->query->body, periods);
  return add_statement (job, job->query->body, &none, sql, total, error);
}

/* Only @ is sure to mean the same for a long span as for its periods: `day = @start_date` is not.
 */
static gboolean
add_chunk (Job *job, Periods periods, gint64 *total, GError **error)
{
  gboolean bills = job->engine->dialect->bills;
  gboolean joins = !bills || job->query->body->period_params == 0 || job->traits.one_by_one;
  gboolean joins_all = !bills && periods_count_runs (periods) > MOST_RUNS;
  g_autofree Period *spans = g_new (Period, periods.count);
  gboolean omits_empty;
  guint count = 0;

  if (!joins && periods.count > 1 && periods.count <= MOST_GROUPED_AT_ONCE
      && select_can_group (&job->context, job->query->body, &omits_empty))
    return add_grouped (job, periods, total, error);
  for (guint i = 0; i < periods.count; i++)
    if (count > 0 && (joins_all || (joins && spans[count - 1].end == periods.items[i].start)))
      spans[count - 1].end = periods.items[i].end;
    else
      spans[count++] = periods.items[i];
  for (guint done = 0; done < count; done += BILLED_CHUNK)
    if (!add_pass (job, (Periods){ spans + done, MIN (BILLED_CHUNK, count - done) }, total, error))
      return FALSE;
  return TRUE;
}

static gboolean
add_periods (Job *job, Periods periods, gint64 *total, GError **error)
{
  gboolean bills = job->engine->dialect->bills;
  guint chunk = bills ? estimate_chunk (periods.count) : periods.count;
  gint64 together = 0, newest = 0;

  for (guint done = 0; done < periods.count; done += chunk)
    if (!add_chunk (job, (Periods){ periods.items + done, MIN (chunk, periods.count - done) },
                    &together, error))
      return FALSE;

  /* Periods that cannot share a statement each pay for whole tables, and for the minimum. */
  if (bills && job->traits.one_by_one && periods.count > 1
      && !add_pass (job, (Periods){ periods.items + periods.count - 1, 1 }, &newest, error))
    return FALSE;
  *total += MAX (together, newest * periods.count);
  return TRUE;
}

gboolean
estimate_periods (Job *job, Periods periods, gint64 *bytes, GError **error)
{
  guint bases = periods.count > 0 && periods.items[0].start == TIME_MIN;
  g_autofree char *previous = NULL;

  *bytes = 0;
  if (periods.count == 0 || (job->query->strategy == STRATEGY_VIEW && !job->query->materialized))
    return TRUE;
  gboolean ok =
      bind_typed_previous (job, periods.items[0], &previous, error)
      && (bases == 0 || add_pass (job, (Periods){ periods.items, 1 }, bytes, error))
      && add_periods (job, (Periods){ periods.items + bases, periods.count - bases }, bytes, error);
  job->context.table_param = NULL;
  return ok;
}

gint64
estimate_full_scan (Job *job, Period newest)
{
  g_autoptr (GError) ignored = NULL;
  g_autofree char *previous = NULL;
  gint64 bytes = 0;

  gboolean ok = (job->query->strategy != STRATEGY_VIEW || job->query->materialized)
                && bind_typed_previous (job, newest, &previous, &ignored)
                && add_pass (job, (Periods){ &ALL_TIME, 1 }, &bytes, &ignored);
  job->context.table_param = NULL;
  return ok ? bytes : BYTES_UNKNOWN;
}
