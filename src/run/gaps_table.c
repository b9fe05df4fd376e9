/* The gaps of any table, from one GROUP BY. */
#include "base/text.h"
#include "run/gaps_internal.h"
#include "sql/quote.h"

#include <string.h>

/* The rows of one value of the `by` column. */
typedef struct {
  char *name, *sort_key;
  GArray *positions; /* one from each bucket that has rows */
  gint64 null_times;
} Group;

typedef struct {
  GPtrArray *groups;
  GHashTable *by_name;
  Group *nameless;
  Position first, last;
} Scan;

static void
group_free (gpointer data)
{
  Group *group = data;
  g_array_unref (group->positions);
  g_free (group->sort_key);
  g_free (group->name);
  g_free (group);
}

static void
scan_clear (Scan *scan)
{
  g_clear_pointer (&scan->by_name, g_hash_table_unref);
  g_clear_pointer (&scan->groups, g_ptr_array_unref);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Scan, scan_clear)

static Group *
scan_group (Scan *scan, const char *name)
{
  Group *group = name != NULL ? g_hash_table_lookup (scan->by_name, name) : scan->nameless;
  if (group != NULL)
    return group;

  group = g_new0 (Group, 1);
  group->positions = g_array_new (FALSE, FALSE, sizeof (Position));
  g_ptr_array_add (scan->groups, group);
  if (name == NULL)
    return scan->nameless = group;

  /* This order puts store 9 before store 10. */
  g_autofree char *valid = g_utf8_make_valid (name, -1);
  group->sort_key = g_utf8_collate_key_for_filename (valid, -1);
  group->name = g_strdup (name);
  g_hash_table_insert (scan->by_name, group->name, group);
  return group;
}

/* Infinity, 0001-01-01 and 9999-12-31 stand for no time, as NULL does. */
static void
add_bucket (const Cell *row, gpointer data)
{
  Scan *scan = data;
  Group *group = scan_group (scan, row[2].is_null ? NULL : row[2].text);
  Position position = row[0].number;

  if (row[0].is_null || position <= TIME_MIN || position >= TIME_MAX) {
    group->null_times += row[1].number;
    return;
  }
  g_array_append_val (group->positions, position);
  scan->first = MIN (scan->first, position);
  scan->last = MAX (scan->last, position);
}

static gboolean
scan_buckets (const Subject *subject, gint64 grain, Scan *scan, GError **error)
{
  const Dialect *dialect = subject->engine->dialect;
  const Axis axis = subject->axis;
  g_autofree char *time = sql_name (subject->time->name);
  g_autofree char *least = sql_format ("min(%s)", time);
  g_autofree char *first = dialect_position (dialect, axis.kind, least);
  g_autofree char *by = subject->by != NULL ? dialect_value (dialect, "", subject->by) : NULL;
  g_autoptr (GString) sql = g_string_new (NULL);

  sql_append (sql, "select %s, count(*), cast(%s as text) from %s", first, by != NULL ? by : "null",
              subject->relation);
  if (subject->range.start > TIME_MIN || subject->range.end < TIME_MAX) {
    sql_append (sql, " where %s is null or ", time);
    sql_append_range (sql, subject->time->name, axis.kind,
                      axis_position (axis, subject->range.start),
                      axis_position (axis, subject->range.end));
  }
  g_string_append (sql, " group by ");
  if (axis.kind == AXIS_DATE)
    g_string_append (sql, time);
  else
    dialect->bucket (sql, time, axis.kind, grain);
  if (by != NULL)
    sql_append (sql, ", %s", by);

  scan_clear (scan);
  *scan = (Scan){ g_ptr_array_new_with_free_func (group_free),
                  g_hash_table_new (g_str_hash, g_str_equal), NULL, TIME_MAX, TIME_MIN };
  if (by == NULL)
    scan_group (scan, NULL);
  return engine_query (subject->engine, sql->str, add_bucket, scan, error);
}

/* Buckets must fit the zone's offsets over the rows' span, which only the scan tells. They are cut
 * for recent years, and cut again in the rare case that older rows need finer ones. */
static gboolean
scan_table (const Subject *subject, Instant now, Scan *scan, GError **error)
{
  const Axis axis = subject->axis;
  gint64 grain = axis_grain (axis, &subject->calendar, (Period){ now - 3650 * DAY, now }, DAY);

  if (!scan_buckets (subject, grain, scan, error))
    return FALSE;
  if (scan->first > scan->last)
    return TRUE;

  Period span = { axis_instant (axis, scan->first), axis_instant (axis, scan->last + grain) };
  if ((span.end - span.start) / calendar_typical_length (&subject->calendar) > MOST_PERIODS) {
    g_autofree char *label = calendar_label_span (&subject->calendar, span);
    return fail (error, ERROR_USAGE,
                 "`%s` runs from %s, which is too many periods" FIX
                 "leave out stray times with --from and --to, or give a longer --every",
                 subject->time->name, label);
  }
  gint64 needed = axis_grain (axis, &subject->calendar, span, grain);
  return needed == grain || scan_buckets (subject, needed, scan, error);
}

/* A period, and where it begins on the time column. */
typedef struct {
  Position position;
  Period period;
} Slot;

/* Without a zone, the first pass of a repeated hour can hold no row, so it gets no slot. */
static GArray *
list_slots (const Subject *subject, const Scan *scan)
{
  const Calendar *calendar = &subject->calendar;
  GArray *slots = g_array_new (FALSE, FALSE, sizeof (Slot));
  Instant start = calendar_floor (calendar, axis_instant (subject->axis, scan->first) - 1);

  for (Position position = axis_position (subject->axis, start); position <= scan->last;) {
    Slot slot = { position, { start, calendar_next (calendar, start) } };
    start = slot.period.end;
    position = axis_position (subject->axis, start);
    if (position > slot.position)
      g_array_append_val (slots, slot);
  }
  return slots;
}

static int
by_position (gconstpointer a, gconstpointer b)
{
  Position left = *(const Position *) a, right = *(const Position *) b;
  return (left > right) - (left < right);
}

static void
fill_series (Series *series, Group *group, const GArray *slots)
{
  guint next = 0;

  series->tally.null_times = group->null_times;
  g_array_sort (group->positions, by_position);
  for (guint i = 0; i < group->positions->len; i++) {
    guint at = records_lower_bound (slots, g_array_index (group->positions, Position, i) + 1) - 1;
    if (i > 0 && at > next)
      series_extend (series,
                     (Period){ g_array_index (slots, Slot, next).period.start,
                               g_array_index (slots, Slot, at - 1).period.end },
                     at - next, FALSE);
    if (at >= next)
      series_extend (series, g_array_index (slots, Slot, at).period, 1, TRUE);
    next = at + 1;
  }
}

static int
by_name (gconstpointer a, gconstpointer b)
{
  const Group *left = a, *right = b;
  int order = g_strcmp0 (left->sort_key, right->sort_key);
  return order != 0 ? order : g_strcmp0 (left->name, right->name);
}

GapReport *
gaps_of_table (const Project *project, const GapTable *table, Cycle cycle, Instant now,
               const Patience *patience, GError **error)
{
  g_auto (Subject) subject = { .asked = table, .project = project };
  g_auto (Scan) scan = { 0 };

  /* The cycle is checked first, so that a mistake in it costs no scan. */
  if (!subject_identify (&subject, error) || !cycle_check (cycle, &subject.calendar, error)
      || !subject_open (&subject, patience, error) || !scan_table (&subject, now, &scan, error))
    return NULL;

  g_autoptr (GapReport) report = report_new ();
  g_autoptr (GArray) slots = list_slots (&subject, &scan);
  report->grouped = subject.by != NULL;
  g_ptr_array_sort_values (scan.groups, by_name);
  for (guint i = 0; i < scan.groups->len; i++) {
    Group *group = ITEM (scan.groups, i);
    fill_series (report_add (report, group->name, &subject.calendar), group, slots);
  }
  return report_finish (report, cycle, error) ? g_steal_pointer (&report) : NULL;
}
