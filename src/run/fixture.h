/* A test's rows: read from their files, typed, and put into tables. */
#pragma once

#include "engine/engine.h"
#include "project/test_file.h"

/* Reads every file of rows that the test names. */
gboolean fixtures_read_files (TestFile *test, GError **error);

/* Its columns: those that are declared, and the others as all its values suggest. */
Columns *fixture_columns (const TestFile *test, const Fixture *fixture, GError **error);

gboolean fixture_create (Engine *engine, const Fixture *fixture, const Columns *columns,
                         const Calendar *calendar, GError **error);

/* A time without an offset is in `zone`, if its column holds instants. */
gboolean fixture_edit (Engine *engine, const Edit *edit, const Columns *columns, const Zone *zone,
                       GError **error);

/* Reads a date or time as a position on an axis of this kind. */
gboolean field_position (const char *text, AxisKind kind, const Zone *zone, Position *position);

/* Whether it is a number in decimal notation, with or without an exponent. */
gboolean text_is_number (const char *text);
