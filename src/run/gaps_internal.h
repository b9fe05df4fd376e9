/* What the files of `gaps` share. */
#pragma once

#include "run/gaps.h"

GapReport *report_new (void);
Series *report_add (GapReport *report, const char *name, const Calendar *calendar);
/* Adds `periods` that follow those added before. */
void series_extend (Series *series, Period span, gint64 periods, gboolean loaded);
gboolean report_finish (GapReport *report, Cycle cycle, GError **error);

/* Fails if the cycle does not fit the calendar. */
gboolean cycle_check (Cycle cycle, const Calendar *calendar, GError **error);

/* What `--table` names, and how to read it. */
typedef struct {
  const GapTable *asked;
  const Project *project;
  const Source *source;  /* NULL unless it is declared, or a file */
  const Query *producer; /* NULL unless a query builds it */
  Source file;           /* one that is not declared */
  Connection *own_connection;
  Engine *engine;
  char *relation;
  Columns *columns;
  const Column *time, *by;
  Calendar calendar;
  Axis axis;
  Period range;
} Subject;

/* The first touches no database. */
gboolean subject_identify (Subject *subject, GError **error);
gboolean subject_open (Subject *subject, const Patience *patience, GError **error);
void subject_clear (Subject *subject);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Subject, subject_clear)
