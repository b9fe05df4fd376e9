/* What a statement would read, for an engine to put in bytes. */
#pragma once

#include "engine/column.h"
#include "project/source.h"

/* One table that it reads. */
typedef struct {
  const char *relation;
  const Source *source;   /* NULL unless declared */
  const Columns *columns; /* those that are read */
  const Column *time;     /* NULL if it is read whole */
  Position from, to;
} TableScan;

/* An engine that can ask its server goes by `sql`; others go by the statistics of `scans`, in
 * which those of one table and its same columns adjoin. */
typedef struct {
  const char *sql;
  const TableScan *scans;
  guint scan_count;
} Workload;
