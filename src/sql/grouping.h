/* Whether a SELECT can serve many periods by grouping its rows by period as well. */
#pragma once

#include "sql/template.h"

typedef enum {
  GROUPING_NONE, /* it has no aggregate, as far as its words show */
  GROUPING_KEYS, /* it has a GROUP BY */
  GROUPING_ALL,  /* it aggregates all its rows, and so gives one even for a period that has none */
} GroupingKind;

typedef struct {
  GroupingKind kind;
  guint list_end; /* the token after the select list */
  guint keys;     /* the first key's token, or the one before which a GROUP BY belongs */
} Grouping;

/* FALSE unless it is a single SELECT in which no row depends on rows outside its own group, and the
 * first table keeps its rows in every join. */
gboolean grouping_find (const Template *template, Grouping *grouping);
