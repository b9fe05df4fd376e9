#include "run/adhoc_range.h"

#include "base/error.h"

#define DEFAULT_LENGTH (3 * HOUR)
#define LEGACY_BUFFER HOUR
#define MILLISECOND G_TIME_SPAN_MILLISECOND

/* Over a hundred years. */
#define MOST_HOURS 1e6

/* Leaves `*micros` alone if there is no text. */
static gboolean
read_hours (const char *flag, const char *text, double least, double most, gint64 *micros,
            GError **error)
{
  char *end = NULL;

  if (text == NULL)
    return TRUE;
  double hours = g_ascii_strtod (text, &end);
  if (end == text || *end != '\0' || !(hours >= least && hours <= most))
    return fail (error, ERROR_USAGE,
                 "%s: `%s` is not a number of hours from %.0f to %.0f" FIX "write 3 or 1.5", flag,
                 text, least, most);
  *micros = (gint64) (hours * 3600000 + (hours < 0 ? -0.5 : 0.5)) * MILLISECOND;
  return TRUE;
}

/* dbq takes an empty date for none, so scripts pass unset variables. */
static const char *
unless_empty (const char *text)
{
  return text != NULL && *text != '\0' ? text : NULL;
}

static gboolean
check_apart (const char *flag, const char *text, const char *other, const char *other_text,
             GError **error)
{
  return text == NULL || other_text == NULL
         || fail (error, ERROR_USAGE, "%s and %s say the same thing" FIX "give one", flag, other);
}

/* dbq's dates are in UTC unless a flag says otherwise, whatever the project's zone. */
static gboolean
read_end (const AdhocRange *range, const char *flag, const char *text, const char *dbq_flag,
          const char *dbq_text, Instant *instant, GError **error)
{
  gboolean in_zone = range->names_zone || (text != NULL && !range->has_shift);

  if (text == NULL && dbq_text == NULL)
    return TRUE;
  if (!check_apart (flag, text, dbq_flag, dbq_text, error))
    return FALSE;
  if (!instant_parse (text != NULL ? text : dbq_text, in_zone ? range->zone : zone_utc (), instant,
                      error))
    return error_blame_flag (text != NULL ? flag : dbq_flag, error);
  *instant += range->shift;
  return TRUE;
}

static gboolean
count_back (const RangeFlags *flags, AdhocRange *range, GError **error)
{
  Duration length = { 0 };
  Period *span = &range->span;

  if (!read_hours ("--beforeHour", flags->before_hour, -MOST_HOURS, MOST_HOURS, &length.micros,
                   error))
    return FALSE;
  if (flags->last != NULL && !duration_parse (flags->last, &length, error))
    return error_blame_flag ("--last", error);
  if (flags->last == NULL && length.micros <= 0)
    length.micros = DEFAULT_LENGTH;
  span->start = MAX (instant_minus (span->end, length), TIME_MIN);
  return TRUE;
}

gboolean
adhoc_range_read (const RangeFlags *flags, const Zone *zone, Instant now, AdhocRange *range,
                  GError **error)
{
  const char *start_date = unless_empty (flags->start_date);
  const char *end_date = unless_empty (flags->end_date);
  const char *start = flags->from != NULL ? flags->from : start_date;

  *range = (AdhocRange){ .span = { TIME_MIN, start != NULL ? TIME_MAX : now },
                         .is_recent = start == NULL,
                         .has_end = flags->to != NULL || end_date != NULL,
                         .buffer = -1,
                         .zone = zone,
                         .names_zone = flags->timezone != NULL,
                         .has_shift = flags->tz != NULL };
  range->is_default =
      start == NULL && !range->has_end && flags->last == NULL && flags->before_hour == NULL;
  if (range->names_zone && (range->zone = zone_find (flags->timezone, error)) == NULL)
    return error_blame_flag ("--timezone", error);
  if (flags->last != NULL && start != NULL)
    return fail (error, ERROR_USAGE, "--last and %s both say where to begin" FIX "give one",
                 flags->from != NULL ? "--from" : "--startDate");

  return check_apart ("--timezone", flags->timezone, "--tz", flags->tz, error)
         && check_apart ("--last", flags->last, "--beforeHour", flags->before_hour, error)
         && read_hours ("--tz", flags->tz, -24, 24, &range->shift, error)
         && read_hours ("--buffer", flags->buffer, 0, MOST_HOURS, &range->buffer, error)
         && read_end (range, "--from", flags->from, "--startDate", start_date, &range->span.start,
                      error)
         && read_end (range, "--to", flags->to, "--endDate", end_date, &range->span.end, error)
         && (!range->is_recent || count_back (flags, range, error))
         && (range->span.start <= range->span.end
             || fail (error, ERROR_USAGE, "the range ends before it begins" FIX "swap its ends"));
}

Period
adhoc_range_span (const AdhocRange *range, gboolean is_legacy)
{
  gint64 buffer = range->buffer >= 0 ? range->buffer : is_legacy ? LEGACY_BUFFER : 0;

  return (Period){ MAX (range->span.start - (range->is_recent ? 0 : buffer), TIME_MIN),
                   MIN (range->span.end + (range->has_end ? buffer : 0), TIME_MAX) };
}

char *
adhoc_range_decorator (const AdhocRange *range)
{
  Period span = adhoc_range_span (range, TRUE);

  /* A negative time counts back from the server's clock, so one before 1970 cannot be said. */
  gint64 start = range->is_recent && !range->has_end ? span.start - span.end : MAX (span.start, 0);
  GString *text = g_string_new (NULL);
  g_string_printf (text, "%" G_GINT64_FORMAT "-", start / MILLISECOND);
  if (range->has_end)
    g_string_append_printf (text, "%" G_GINT64_FORMAT, MAX (span.end, 0) / MILLISECOND);
  return g_string_free (text, FALSE);
}
