/* Time zones, and instants as people write them. */
#pragma once

#include "calendar/instant.h"

/* Zones are shared and never freed, so two are equal when their pointers are. */
typedef struct Zone Zone;

/* Takes an IANA name in any letter case, or a whole-hour offset such as "-08:00" or "UTC-8". */
const Zone *zone_find (const char *name, GError **error);
const Zone *zone_utc (void);

/* The IANA name, which every engine knows. */
const char *zone_name (const Zone *zone);

gint64 zone_offset (const Zone *zone, Instant instant);
Wall zone_wall (const Zone *zone, Instant instant);

/* The first instant at which the clock reads `wall` or later. */
Instant zone_instant (const Zone *zone, Wall wall);

/* The clock change in (from, to]. The offsets at the two must differ. */
Instant zone_transition (const Zone *zone, Instant from, Instant to);

/* Reads a year-first date with an optional time and offset. Without an offset it is in `zone`. */
gboolean instant_parse (const char *text, const Zone *zone, Instant *instant, GError **error);

/* ISO 8601 with the zone's offset. */
char *instant_format (Instant instant, const Zone *zone);
