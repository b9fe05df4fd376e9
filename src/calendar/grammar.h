/* The two ways to write a schedule. Both take its words in lower case. */
#pragma once

#include "calendar/cron.h"

gboolean crontab_parse (char *const *words, Pattern *pattern, GError **error);
gboolean phrase_parse (char *const *words, Pattern *pattern, GError **error);

extern const char *const weekday_names[];

/* These take a whole name or at least three letters of it, and give -1 for anything else. Sunday is
 * 0, and January 1. */
int weekday_number (const char *name);
int month_number (const char *name);

/* Plain digits, from `least` to `most`; otherwise -1. */
int bounded_number (const char *text, int least, int most);
