/* Small string helpers that several layers share. */
#pragma once

#include <glib.h>

/* Equality without regard to ASCII case; NULL equals only NULL. */
gboolean text_same (const char *a, const char *b);

/* Whether `word` is one of the space-separated `words`, in any case. */
gboolean text_among (const char *word, const char *words);

/* The position of `word` in an array of strings, in any case, or -1. `list` may be NULL. */
int text_index (const GPtrArray *list, const char *word);

char *text_join (const GPtrArray *list, const char *separator);

/* Starts the next item of a list: adds `separator` unless `out` is empty. Returns `out`. */
GString *text_next (GString *out, const char *separator);

/* "did you mean `x`?" if one of `choices` is near `word`, or else a list of them. */
char *text_suggest (const char *word, const GPtrArray *choices);

/* 1234567 as "1,234,567". */
char *text_number (gint64 number);

/* "1 row", "1,024 rows". */
char *text_count (gint64 number, const char *noun);

/* 63 bits that depend on the text alone, the same in every release. */
gint64 text_hash (const char *text);

#define ITEM(array, index) g_ptr_array_index ((array), (index))
