/* A report of gaps, and the cycles that they lost. */
#include "base/text.h"
#include "run/gaps_internal.h"

#include <string.h>

static void
series_free (gpointer data)
{
  Series *series = data;
  g_array_unref (series->gaps);
  g_free (series->name);
  g_free (series);
}

GapReport *
report_new (void)
{
  GapReport *report = g_new0 (GapReport, 1);

  report->series = g_ptr_array_new_with_free_func (series_free);
  report->gaps = g_ptr_array_new ();
  return report;
}

void
gap_report_free (GapReport *report)
{
  g_ptr_array_unref (report->gaps);
  g_ptr_array_unref (report->series);
  g_free (report);
}

Series *
report_add (GapReport *report, const char *name, const Calendar *calendar)
{
  Series *series = g_new0 (Series, 1);

  series->name = g_strdup (name);
  series->calendar = *calendar;
  series->gaps = g_array_new (FALSE, FALSE, sizeof (Gap));
  g_ptr_array_add (report->series, series);
  return series;
}

void
series_extend (Series *series, Period span, gint64 periods, gboolean loaded)
{
  Gap *last =
      series->gaps->len > 0 ? &g_array_index (series->gaps, Gap, series->gaps->len - 1) : NULL;
  gboolean in_gap = last != NULL && last->before == TIME_MAX;

  if (loaded && in_gap) {
    last->before = span.start;
  } else if (in_gap) {
    last->span.end = span.end;
    last->missed += periods;
  } else if (!loaded) {
    Instant after = series->tally.loads > 0
                        ? calendar_floor (&series->calendar, series->span.end - 1)
                        : TIME_MIN;
    Gap gap = { series, span, after, TIME_MAX, .missed = periods };
    g_array_append_val (series->gaps, gap);
  }
  if (series->tally.loads + series->tally.missed == 0)
    series->span.start = span.start;
  series->span.end = span.end;
  *(loaded ? &series->tally.loads : &series->tally.missed) += periods;
}

/* A cycle, as it falls on one calendar. */
typedef struct {
  const Calendar *calendar;
  Duration length;
  gint64 loads;   /* in one cycle; 0 if that varies, as the days of a month do */
  Instant anchor; /* TIME_MIN if there is none */
} Rhythm;

static gboolean
rhythm_init (Rhythm *rhythm, Cycle cycle, const Calendar *calendar, GError **error)
{
  Duration period = calendar_length (calendar), length = cycle.length;
  g_autofree char *every = calendar_describe (calendar);
  gboolean varies = length.months != 0 && length.micros == 0 && calendar->unit <= UNIT_DAY;

  *rhythm = (Rhythm){ calendar, length, 0, TIME_MIN };
  if (duration_is_zero (length))
    return TRUE;
  if (period.months != 0 && length.micros == 0 && length.months % period.months == 0)
    rhythm->loads = length.months / period.months;
  if (period.micros != 0 && length.months == 0 && length.micros % period.micros == 0)
    rhythm->loads = length.micros / period.micros;
  if (duration_is_zero (period) && !varies)
    return fail (error, ERROR_USAGE,
                 "--cycle counts loads, and those of `%s` come at uneven gaps" FIX "leave it out",
                 every);
  if (rhythm->loads == 0 && !varies)
    return fail (error, ERROR_USAGE,
                 "--cycle is not a whole number of loads, which come every %s" FIX
                 "give a multiple of that period",
                 every);
  if (cycle.anchor == NULL)
    return !varies
           || fail (error, ERROR_USAGE,
                    "--cycle: months differ in length, so their starts must be known" FIX
                    "add --anchor with the first day of one cycle");
  if (!instant_parse (cycle.anchor, calendar->zone, &rhythm->anchor, error)) {
    (*error)->code = ERROR_USAGE;
    g_prefix_error (error, "--anchor: ");
    return FALSE;
  }
  rhythm->anchor = calendar_floor (calendar, rhythm->anchor);
  return TRUE;
}

static gint64
floor_divide (gint64 value, gint64 step)
{
  return floor_to (value, step) / step;
}

/* An anchor's day that a month lacks means its last day. */
static gint64
whole_months (Wall from, Wall to)
{
  Date first = wall_date (from), last = wall_date (to);
  Wall last_day = wall_from_date ((Date){ last.year, last.month + 1, 1 }) - DAY;
  Wall turn = MIN (wall_from_date ((Date){ last.year, last.month, first.day }), last_day) + from
              - floor_to (from, DAY);
  return (last.year - first.year) * 12 + last.month - first.month - (to < turn);
}

/* The cycle of the period that holds `instant`; the anchor's is 0. Whole days go by the local
 * clock, so that a weekly cycle of hourly loads turns at the same hour all year. */
static gint64
cycle_number (const Rhythm *rhythm, Instant instant)
{
  const Calendar *calendar = rhythm->calendar;
  Instant start = calendar_floor (calendar, instant);
  Wall from = zone_wall (calendar->zone, rhythm->anchor), to = zone_wall (calendar->zone, start);

  /* A day can begin at 01:00, where the clock skips midnight. */
  if (!calendar_is_subdaily (calendar)) {
    from = floor_to (from, DAY);
    to = floor_to (to, DAY);
  }
  if (rhythm->length.months != 0)
    return floor_divide (whole_months (from, to), rhythm->length.months);
  if (rhythm->length.micros % DAY == 0)
    return floor_divide (to - from, rhythm->length.micros);
  return floor_divide (start - rhythm->anchor + calendar_length (calendar).micros / 2,
                       rhythm->length.micros);
}

/* A cycle is lost if it lies wholly within a gap. */
static void
count_cycles (Series *series, const Rhythm *rhythm)
{
  Tally *tally = &series->tally;
  gboolean exact = rhythm->anchor != TIME_MIN;

  if (tally->loads + tally->missed == 0)
    return;
  tally->cycles = exact ? cycle_number (rhythm, series->span.end - 1)
                              - cycle_number (rhythm, series->span.start) + 1
                        : (tally->loads + tally->missed + rhythm->loads - 1) / rhythm->loads;
  for (guint i = 0; i < series->gaps->len; i++) {
    Gap *gap = &g_array_index (series->gaps, Gap, i);
    gint64 least = exact ? cycle_number (rhythm, gap->span.end)
                               - cycle_number (rhythm, gap->span.start - 1) - 1
                         : (gap->missed + 1) / rhythm->loads - 1;
    gap->lost_min = MAX (least, 0);
    gap->lost_max = exact ? gap->lost_min : gap->missed / rhythm->loads;
    tally->lost_min += gap->lost_min;
    tally->lost_max += gap->lost_max;
  }
}

static int
by_length (gconstpointer a, gconstpointer b)
{
  const Gap *left = a, *right = b;

  if (left->missed != right->missed)
    return left->missed > right->missed ? -1 : 1;
  return (left->span.start > right->span.start) - (left->span.start < right->span.start);
}

static void
tally_add (Tally *sum, const Tally *part)
{
  sum->loads += part->loads;
  sum->missed += part->missed;
  sum->gaps += part->gaps;
  sum->null_times += part->null_times;
  sum->cycles += part->cycles;
  sum->lost_min += part->lost_min;
  sum->lost_max += part->lost_max;
}

gboolean
report_finish (GapReport *report, Cycle cycle, GError **error)
{
  report->has_cycles = !duration_is_zero (cycle.length);
  for (guint i = 0; i < report->series->len; i++) {
    Series *series = ITEM (report->series, i);
    Rhythm rhythm;

    if (!rhythm_init (&rhythm, cycle, &series->calendar, error)) {
      g_prefix_error (error, "%s: ", series->name);
      return FALSE;
    }
    if (report->has_cycles)
      count_cycles (series, &rhythm);
    series->tally.gaps = series->gaps->len;
    tally_add (&report->tally, &series->tally);
    for (guint g = 0; g < series->gaps->len; g++)
      g_ptr_array_add (report->gaps, &g_array_index (series->gaps, Gap, g));
  }
  g_ptr_array_sort_values (report->gaps, by_length);
  return TRUE;
}

gboolean
cycle_check (Cycle cycle, const Calendar *calendar, GError **error)
{
  Rhythm rhythm;
  return rhythm_init (&rhythm, cycle, calendar, error);
}
