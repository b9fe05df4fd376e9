/* Puts what was done, and what was found, into words. */
#include "base/text.h"
#include "run/job.h"

Outcome *
outcome_new (const Query *query)
{
  Outcome *outcome = g_new0 (Outcome, 1);

  outcome->query = query;
  outcome->cost = outcome->spent = UNKNOWN_COST;
  outcome->steps = g_array_new (FALSE, FALSE, sizeof (Step));
  outcome->changed = g_array_new (FALSE, FALSE, sizeof (Period));
  outcome->unlogged = g_array_new (FALSE, FALSE, sizeof (RunEntry));
  outcome->notes = g_ptr_array_new_with_free_func (g_free);
  outcome->texts = g_string_chunk_new (256);
  return outcome;
}

void
outcome_free (Outcome *outcome)
{
  g_array_unref (outcome->steps);
  g_array_unref (outcome->changed);
  g_array_unref (outcome->unlogged);
  g_ptr_array_unref (outcome->notes);
  g_string_chunk_free (outcome->texts);
  g_clear_error (&outcome->error);
  g_free (outcome);
}

void
outcome_note (Outcome *outcome, const char *format, ...)
{
  va_list args;
  va_start (args, format);
  g_autofree char *note = g_strdup_vprintf (format, args);
  va_end (args);

  if (text_index (outcome->notes, note) < 0)
    g_ptr_array_add (outcome->notes, g_steal_pointer (&note));
}

void
steps_add (GArray *steps, const Task *tasks, guint count)
{
  for (const Task *task = tasks; task < tasks + count; task++) {
    Step step = { task->why,        task->period, 1, task->cause != NULL ? task->cause->name : NULL,
                  task->row_change, NULL };
    Step *last = steps->len > 0 ? &g_array_index (steps, Step, steps->len - 1) : NULL;

    /* Each repair stays a step of its own, to show its own change in rows. */
    if (last == NULL || last->why != step.why || last->span.end != step.span.start
        || step.why == WHY_REPAIR || last->source != step.source) {
      g_array_append_val (steps, step);
      continue;
    }
    last->span.end = step.span.end;
    last->periods++;
  }
}

static char *
describe_row_change (gint64 change)
{
  g_autofree char *rows = text_count (ABS (change), "row");
  return change == 0 ? g_strdup ("changed")
                     : g_strdup_printf ("%c%s", change > 0 ? '+' : '-', rows);
}

char *
steps_describe (const Query *query, const GArray *steps, guint most)
{
  GString *text = g_string_new (NULL);

  for (guint i = 0; i < MIN (steps->len, most); i++) {
    const Step *step = &g_array_index (steps, Step, i);
    g_autofree char *span = step->label != NULL ? g_strdup (step->label)
                            : step->span.start == TIME_MIN && step->periods == 1
                                ? g_strdup ("base")
                                : calendar_label_span (&query->calendar, step->span);
    g_autofree char *change = describe_row_change (step->row_change);

    g_string_append_printf (text_next (text, "; "), "%s %s", why_names[step->why], span);
    if (step->source != NULL)
      g_string_append_printf (text, " (%s %s)", step->source, change);
  }
  if (steps->len > most)
    g_string_append_printf (text, "; and %u more", steps->len - most);
  return g_string_free (text, FALSE);
}

static char *
format_boundary (const Query *query, Instant instant)
{
  const Zone *zone = query->calendar.zone;
  Wall wall = zone_wall (zone, instant);
  return wall % DAY == 0 && zone_instant (zone, wall) == instant ? wall_format (wall, "%F")
                                                                 : instant_format (instant, zone);
}

char *
backfill_command (const Query *query, Period span)
{
  g_autofree char *from = format_boundary (query, span.start);
  g_autofree char *to = span.end < TIME_MAX ? format_boundary (query, span.end) : NULL;
  return g_strdup_printf ("tidemark backfill %s --from %s%s%s", query->word, from,
                          to != NULL ? " --to " : "", to != NULL ? to : "");
}

static char *
describe_finding (const Query *query, const Finding *finding, const char *periods)
{
  const char *subject = finding->subject, *name = query->word;
  g_autofree char *change = describe_row_change (finding->row_change);
  g_autofree char *command = backfill_command (query, finding->span);
  g_autofree char *remedy = query->strategy == STRATEGY_APPEND
                                ? g_strdup_printf ("; `%s` takes it in", command)
                                : g_strdup ("");

  switch (finding->kind) {
  case FINDING_WAITING:
    return subject != NULL
               ? g_strdup_printf ("waiting for `%s` to be final: %s", subject, periods)
               : g_strdup_printf ("waiting for the source to be whole again: %s", periods);
  case FINDING_GAP:
    return g_strdup_printf ("left as a gap, because %s has expired: %s", subject, periods);
  case FINDING_EXPIRED:
    return g_strdup_printf ("kept as built, and closed to repairs, because %s has expired: %s",
                            subject, periods);
  case FINDING_HELD:
    return g_strdup_printf (
        "held: %s lost many rows (%s) in %s. That looks like a purge or a reload under way, "
        "so they keep their old numbers",
        subject, change, periods);
  case FINDING_LATE:
    return g_strdup_printf ("late data (%s %s) was not written to %s%s", subject, change, periods,
                            remedy);
  case FINDING_STUCK:
    return g_strdup_printf (
        "the totals are kept: correcting them for %s needs periods that have expired", periods);
  case FINDING_STALE:
    return g_strdup_printf (
        "stale, because %s changed: %s; `tidemark backfill %s --stale` redoes them", subject,
        periods, name);
  case FINDING_OLDER_SQL:
    return g_strdup_printf (
        "stale, because the SQL changed: %s; `tidemark backfill %s --stale` redoes them", periods,
        name);
  case FINDING_MISSED:
    return g_strdup_printf ("missed for good, and left as a gap: %s", periods);
  case FINDING_DROPPED:
    return g_strdup_printf ("left out, since `start` and `end` no longer cover them: %s", periods);
  case FINDING_GIVEN_UP:
    return g_strdup_printf ("removed by hand, and now recorded as gaps: %s", periods);
  default:
    return g_strdup_printf (
        "rows were removed from the table by hand, and cannot be computed again: %s", periods);
  }
}

/* What to do about a finding that leaves the request undone, or NULL if it does not. */
static const char *
find_fix (const Request *request, FindingKind kind)
{
  if (kind == FINDING_HELD)
    return "run again once the source is whole; or declare its `retention`, if old rows are "
           "purged; or pass --accept-loss to follow it";
  if (kind == FINDING_LOST)
    return "restore the table from a backup, or pass --accept-loss to record them as gaps";
  if (request->command != COMMAND_BACKFILL || request->stale)
    return NULL;
  if (kind == FINDING_WAITING)
    return "build that first";
  return kind == FINDING_GAP || kind == FINDING_EXPIRED || kind == FINDING_STUCK
             ? "pass --accept-loss to build them from what the source still has"
             : NULL;
}

static void
note_late_snapshot (Outcome *outcome, Instant now, Period period)
{
  gint64 days = (now - strategy_run_time (outcome->query, period)) / DAY;
  g_autofree char *label = calendar_label (&outcome->query->calendar, period.start);
  g_autofree char *delay = text_count (days, "day");

  if (days > 0)
    outcome_note (outcome, "%s is taken %s late, so it shows the source as it is now", label,
                  delay);
}

gboolean
outcome_report (Outcome *outcome, const Request *request, const Plan *plan, GError **error)
{
  if (outcome->query->strategy == STRATEGY_SNAPSHOT && plan->tasks->len > 0)
    note_late_snapshot (outcome, request->now, plan_task (plan, 0)->period);
  for (guint i = 0; i < plan->findings->len; i++) {
    const Finding *finding = &g_array_index (plan->findings, Finding, i);
    g_autofree char *span = finding->span.start == TIME_MIN && finding->periods == 1
                                ? g_strdup ("base")
                                : calendar_label_span (&outcome->query->calendar, finding->span);
    g_autofree char *periods = finding->periods == 1
                                   ? g_strdup (span)
                                   : g_strdup_printf ("%u periods, %s", finding->periods, span);
    g_autofree char *text = describe_finding (outcome->query, finding, periods);
    const char *fix = find_fix (request, finding->kind);

    if (finding->kind == FINDING_WAITING)
      outcome->status = OUTCOME_WAITING;
    if (fix != NULL && *error == NULL)
      fail (error, ERROR_REFUSED, "%s" FIX "%s", text, fix);
    else
      outcome_note (outcome, "%s", text);
  }
  return *error == NULL;
}
