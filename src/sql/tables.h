/* Finds the tables that SQL reads and writes, from its tokens alone. */
#pragma once

#include "sql/template.h"

/* Returns TableRefs. Fails on unbalanced brackets, or an @ that does not follow a table. */
GArray *tables_find (const Template *template, GError **error);

/* The words that end a FROM clause. */
#define CLAUSE_WORDS                                                                   \
  "where group having order limit offset fetch window qualify union intersect except " \
  "returning set select values when"
