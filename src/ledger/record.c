#include "ledger/record.h"

#include "base/text.h"

#include <string.h>

#define CAPTURED "captured "
#define TO_FILES " to files"

static const char *
intern_folded (const char *text)
{
  g_autofree char *folded = g_ascii_strdown (text != NULL ? text : "", -1);
  return g_intern_string (folded);
}

Shape
shape_of (const Query *query)
{
  gboolean captures = query_fetches_present (query) && query->strategy != STRATEGY_REPLACE
                      && query->strategy != STRATEGY_SCRIPT;
  gboolean is_sync = query->strategy == STRATEGY_SYNC;
  g_autofree char *strategy =
      g_strconcat (captures ? CAPTURED : "", strategy_names[query->strategy],
                   query->to != NULL ? TO_FILES : "", NULL);
  g_autofree char *every = is_sync
                               ? g_ascii_strdown (query->step != NULL ? query->step : "default", -1)
                               : calendar_describe (&query->calendar);
  g_autoptr (GPtrArray) key = g_ptr_array_new ();

  for (guint i = 0; query->key != NULL && i < query->key->len; i++)
    g_ptr_array_add (key, (char *) intern_folded (ITEM (query->key, i)));
  g_ptr_array_sort_values (key, (GCompareFunc) strcmp);
  g_autofree char *key_text = text_join (key, ", ");

  return (Shape){
    .strategy = g_intern_string (strategy),
    .every = g_intern_string (every),
    .zone = g_intern_string (zone_name (query->calendar.zone)),
    .period_column = intern_folded (query->period_column),
    .key = g_intern_string (key_text),
  };
}

gboolean
shape_has_table (const Shape *shape)
{
  return !g_str_equal (shape->strategy, "script") && !g_str_has_suffix (shape->strategy, TO_FILES);
}

gboolean
shape_is_irreplaceable (const Shape *shape)
{
  return g_str_has_prefix (shape->strategy, CAPTURED)
         || g_str_has_prefix (shape->strategy, "snapshot")
         || g_str_equal (shape->strategy, "history");
}

QueryRecord *
record_new (const char *name)
{
  QueryRecord *record = g_new0 (QueryRecord, 1);
  record->name = g_strdup (name);
  record->periods = g_array_new (FALSE, FALSE, sizeof (PeriodRecord));
  record->reads = g_array_new (FALSE, FALSE, sizeof (ReadRecord));
  return record;
}

void
record_free (QueryRecord *record)
{
  g_array_unref (record->periods);
  g_array_unref (record->reads);
  g_free (record->name);
  g_free (record->failure);
  g_free (record);
}

void
record_clear (QueryRecord *record)
{
  record->state = (QueryState){ 0 };
  g_clear_pointer (&record->failure, g_free);
  g_array_set_size (record->periods, 0);
  g_array_set_size (record->reads, 0);
}

/* Both kinds of record begin with their period's start, so one set of helpers serves both. */
G_STATIC_ASSERT (offsetof (PeriodRecord, period.start) == 0 && offsetof (ReadRecord, start) == 0);

static Instant
start_at (const GArray *records, guint index)
{
  return G_STRUCT_MEMBER (Instant, records->data,
                          (gsize) index * g_array_get_element_size ((GArray *) records));
}

guint
records_lower_bound (const GArray *records, Instant start)
{
  guint low = 0, high = records->len;

  while (low < high) {
    guint middle = low + (high - low) / 2;
    if (start_at (records, middle) < start)
      low = middle + 1;
    else
      high = middle;
  }
  return low;
}

static void
sort_if_needed (GArray *records)
{
  for (guint i = 1; i < records->len; i++)
    if (start_at (records, i - 1) > start_at (records, i)) {
      g_array_sort (records, instant_compare);
      return;
    }
}

void
record_sort (QueryRecord *record)
{
  sort_if_needed (record->periods);
  sort_if_needed (record->reads);
}

static void
replace_records (GArray *records, const Change *change, const GArray *added)
{
  gsize size = g_array_get_element_size (records);
  guint kept = 0;

  for (guint i = 0; i < records->len && !change->forget_others; i++) {
    guint at = records_lower_bound (change->periods, start_at (records, i));
    if (at == change->periods->len || start_at (change->periods, at) != start_at (records, i))
      memmove (records->data + kept++ * size, records->data + i * size, size);
  }
  g_array_set_size (records, kept);
  g_array_append_vals (records, added->data, added->len);
}

void
record_apply (QueryRecord *record, const Change *change)
{
  record->state = change->state;
  replace_records (record->periods, change, change->periods);
  replace_records (record->reads, change, change->reads);
  record_sort (record);
}

void
record_calendar (const QueryRecord *record, Calendar *calendar)
{
  const Zone *zone = record->state.exists ? zone_find (record->state.shape.zone, NULL) : NULL;

  if (zone == NULL)
    return;
  calendar->zone = zone;
  calendar->week_start = 0;
  calendar_parse_every (calendar, record->state.shape.every, NULL);
}

const PeriodRecord *
record_period (const QueryRecord *record, guint index)
{
  return &g_array_index (record->periods, PeriodRecord, index);
}

guint
record_search (const QueryRecord *record, Instant start)
{
  return records_lower_bound (record->periods, start);
}

const PeriodRecord *
record_find (const QueryRecord *record, Instant start)
{
  guint at = record_search (record, start);
  gboolean found = at < record->periods->len && start_at (record->periods, at) == start;
  return found ? record_period (record, at) : NULL;
}

const PeriodRecord *
record_built_before (const QueryRecord *record, Instant limit)
{
  for (guint at = record_search (record, limit); at > 0; at--)
    if (record_period (record, at - 1)->marks & MARK_BUILT)
      return record_period (record, at - 1);
  return NULL;
}

const ReadRecord *
record_reads (const QueryRecord *record, Instant start, guint *count)
{
  guint first = records_lower_bound (record->reads, start);

  for (*count = 0; first + *count < record->reads->len; (*count)++)
    if (start_at (record->reads, first + *count) != start)
      break;
  return *count > 0 ? &g_array_index (record->reads, ReadRecord, first) : NULL;
}

const ReadRecord *
record_find_read (const QueryRecord *record, Instant start, const Input *input)
{
  guint count;
  const ReadRecord *reads = record_reads (record, start, &count);

  for (guint i = 0; i < count; i++)
    if (reads[i].kind == input->kind && g_str_equal (reads[i].source, input->name))
      return &reads[i];
  return NULL;
}

Change *
change_new (const QueryRecord *record)
{
  Change *change = g_new0 (Change, 1);

  change->state = record->state;
  change->state.revision++;
  change->periods = g_array_new (FALSE, FALSE, sizeof (PeriodRecord));
  change->reads = g_array_new (FALSE, FALSE, sizeof (ReadRecord));
  change->arrivals = g_array_new (FALSE, FALSE, sizeof (Arrival));
  return change;
}

void
change_free (Change *change)
{
  g_array_unref (change->periods);
  g_array_unref (change->reads);
  g_array_unref (change->arrivals);
  g_free (change);
}

void
change_sort (Change *change)
{
  sort_if_needed (change->periods);
  sort_if_needed (change->reads);
}

void
change_remark (Change *change, const QueryRecord *record, PeriodRecord period)
{
  guint count;
  const ReadRecord *reads = record_reads (record, period.period.start, &count);

  g_array_append_val (change->periods, period);
  g_array_append_vals (change->reads, reads, count);
}
