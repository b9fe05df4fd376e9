/* Likely mistakes that show in a query's tokens. These are guesses, fit only for advice. */
#pragma once

#include "sql/template.h"

/* Each is about the token at `index`. */
gboolean lint_is_fixed_date (const Template *template, guint index);
gboolean lint_reads_clock (const Template *template, guint index);

/* It is @end or @end_date, and a comparison takes that very value in. */
gboolean lint_includes_end (const Template *template, guint index);

/* Whether a statement creates a table whose name ends in `name`. */
gboolean lint_creates_table (const Template *template, const char *name);

/* Whether a comment says `allow: RULE`, alone or in a list. */
gboolean lint_is_allowed (const Template *template, const char *rule);
