/* The tables that a statement reads, for an engine that estimates from their statistics. */
#pragma once

#include "engine/engine.h"

typedef struct {
  GArray *items;      /* TableScan */
  GPtrArray *columns; /* Columns, and Sources, that those point to */
  GPtrArray *files;
} Scans;

Scans scans_new (void);
void scans_clear (Scans *scans);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Scans, scans_clear)

/* An engine with a server asks that about the SQL instead. */
gboolean scans_are_needed (const Engine *engine);

/* Adds those of the table's `columns` that `template` may read, within each of `count` spans of
 * `time`, or whole if that is NULL. `table` lends its relation, source, columns and time. */
void scans_add (Scans *scans, const Template *template, gboolean every_column, TableScan table,
                Axis axis, const Period *spans, guint count);

/* Adds the files that the SQL names by a string, as in `from 'a.csv'` or `read_csv('a.csv')`. */
gboolean scans_add_files (Scans *scans, Engine *engine, const Template *template, GError **error);

gboolean scans_estimate (const Scans *scans, Engine *engine, const char *sql, gint64 *bytes,
                         GError **error);
