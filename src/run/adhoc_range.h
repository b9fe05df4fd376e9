/* The time that `query`'s flags, in dbq's spelling or the plain one, bound a statement to. */
#pragma once

#include "calendar/calendar.h"

/* As typed, or NULL. */
typedef struct {
  const char *before_hour, *start_date, *end_date, *tz, *buffer;
  const char *last, *from, *to, *timezone;
} RangeFlags;

typedef struct {
  Period span;         /* without the buffer; it ends at TIME_MAX if only its start was given */
  gboolean is_recent;  /* it counts back from its end */
  gboolean has_end;    /* a flag gave one */
  gboolean is_default; /* no flag gave anything */
  gint64 buffer;       /* negative if it was not given */
  const Zone *zone;    /* of dates, and of the session */
  gboolean names_zone; /* --timezone gave that */
  gint64 shift;        /* --tz, or 0 */
  gboolean has_shift;
} AdhocRange;

/* `zone` is the project's, or UTC. */
gboolean adhoc_range_read (const RangeFlags *flags, const Zone *zone, Instant now,
                           AdhocRange *range, GError **error);

/* With the buffer, whose default is an hour for a legacy decorator, and otherwise none. */
Period adhoc_range_span (const AdhocRange *range, gboolean is_legacy);

/* What follows the @ of a legacy decorator. */
char *adhoc_range_decorator (const AdhocRange *range);
