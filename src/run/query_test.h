/* Runs a test file: each of its steps is a real run, on its own rows. */
#pragma once

#include "run/expect.h"

typedef struct {
  guint steps;           /* that passed */
  Location where;        /* of the step that did not */
  Difference difference; /* zeroed unless that is why */
  GPtrArray *notes;      /* of that step's run; NULL if it had none */
  GError *error;         /* ERROR_DATA if the test failed; NULL if it passed */
  GError *leftover;      /* why its schemas could not be dropped, or NULL */
} TestResult;

/* `assignments` are those of --set, which may be NULL. `result` is zeroed. */
void query_test_run (TestFile *test, char *const *assignments, const Patience *patience,
                     TestResult *result);
void test_result_clear (TestResult *result);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (TestResult, test_result_clear)
