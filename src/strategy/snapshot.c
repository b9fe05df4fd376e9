/* `snapshot`: one copy of the result for each period, which nothing ever replaces. */
#include "strategy/internal.h"

Instant
snapshot_due (const Query *query, Period label)
{
  const Calendar *calendar = &query->calendar;
  Period taken_in = query->label_previous ? calendar_period (calendar, label.end) : label;

  if (query->on_day == 1)
    return taken_in.start;
  Wall first_day = floor_to (zone_wall (calendar->zone, taken_in.start), DAY);
  Wall last_day = floor_to (zone_wall (calendar->zone, taken_in.end - 1), DAY);
  return zone_instant (calendar->zone, MIN (first_day + (query->on_day - 1) * DAY, last_day));
}

gboolean
snapshot_check_loss (const Write *write, GError **error)
{
  if (write->accept_loss || !write->has_previous || write->staged_rows * 2 >= write->previous_rows)
    return TRUE;

  g_autofree char *now = text_count (write->staged_rows, "row");
  g_autofree char *before = text_number (write->previous_rows);
  return fail (error, ERROR_REFUSED,
               "held: the snapshot would have %s, and the last one had %s. That looks like a purge "
               "or a reload under way" FIX
               "run again once the source is whole, or pass --accept-loss",
               now, before);
}

gboolean
snapshot_write (const Write *write, Statements *out, GError **error)
{
  const Query *query = write->context->query;
  g_auto (Output) output = output_begin (write);
  const Column *column = columns_find (output.columns, query->period_column);
  const Column *stored = columns_find (write->table.columns, column->name);
  Axis axis = { AXIS_DATE, query->calendar.zone };

  g_autoptr (GString) within = g_string_new (NULL);
  g_autofree char *own = table_own_rows (write);

  column_axis_kind (column, &axis.kind);
  select_append_within (within, query, write->periods, 0,
                        stored != NULL ? stored->name : column->name, axis, TRUE);
  sql_append (within, " and %s", own);
  if (stored != NULL && !write->fresh)
    statements_forbid (out, query_location (query, "adopt"),
                       "the table already has rows for this period",
                       "set `start` to the first period that it lacks", "select * from %s where %s",
                       write->table.name, within->str);

  Swap swap = { .filter = within->str, .only_adds = TRUE, .from = write->stage };
  if (!output_finish (&output, write, error)
      || !table_write (write, &write->table, &output, swap, write->fresh, out, error))
    return FALSE;
  table_index (write, &write->table, column->name, out);
  return TRUE;
}
