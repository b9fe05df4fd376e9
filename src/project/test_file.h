/* A file under tests/: rows that come and go in a query's sources, and what its table then holds.
 */
#pragma once

#include "project/project.h"

#define TEST_FOLDER "tests"

/* Rows are compared with each other, and sent as literals. */
enum { MOST_TEST_ROWS = 10000 };

typedef struct {
  const char *column;
  const char *text; /* NULL for NULL */
  gboolean is_text; /* whatever it looks like */
} Field;

typedef struct {
  Location where;
  GArray *fields; /* Field */
} Row;

typedef struct {
  Location where;
  const char *file; /* that has yet to be read into `rows`, or NULL */
  GArray *rows;     /* Row; NULL if the key was left out */
} Rows;

/* A table for which the test has rows. */
typedef struct {
  Source given; /* its name, its `columns`, and how to read its files */

  /* These are set by sandbox_enter. */
  const Connection *connection;
  const Source *source; /* the project's, or NULL */
  const char *time;     /* or NULL */
  const char *relation;
} Fixture;

/* In the order in which a step makes them. */
typedef enum { EDIT_DELETE, EDIT_UPDATE, EDIT_INSERT } EditKind;

typedef struct {
  EditKind kind;
  Fixture *fixture;
  Rows rows; /* to insert; otherwise each picks the rows that have its values */
  Rows set;  /* an update's one row */
} Edit;

typedef struct {
  Location where;
  const Node *now;
  GArray *edits; /* Edit */
  Rows expected;
  const char *fails; /* a part of the error that the run must give, or NULL */
} TestStep;

typedef struct {
  const char *file;
  char *query;
  Location query_where;
  GPtrArray *assignments; /* its `params`, as --set takes them */
  const Node *start;      /* or NULL */
  GPtrArray *fixtures;    /* Fixture */
  GArray *steps;          /* TestStep */
  Node *root;
  GStringChunk *texts; /* of rows from files */
} TestFile;

/* The paths of the project's test files, sorted. */
GPtrArray *test_files_find (GError **error);

/* The query that a file tests unless it names one: tests/sales/daily.late.yaml tests sales.daily.
 */
char *test_file_default_query (const char *path);

TestFile *test_file_load (const char *path, GError **error);
void test_file_free (TestFile *test);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (TestFile, test_file_free)

/* Adds an empty row. */
Row *rows_add (Rows *rows, Location where);

/* NULL if the row leaves the column out. */
const Field *row_find (const Row *row, const char *column);

#define ROW(list, index) (&g_array_index ((list)->rows, Row, (index)))
#define FIELD(row, index) (&g_array_index ((row)->fields, Field, (index)))
#define TEST_STEP(test, index) (&g_array_index ((test)->steps, TestStep, (index)))
#define EDIT(step, index) (&g_array_index ((step)->edits, Edit, (index)))
