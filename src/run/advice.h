/* `check`: likely mistakes in a project that loads. It writes nothing, and bills nothing. */
#pragma once

#include "run/session.h"

typedef struct {
  const Query *query;
  const char *rule;
  Location where;
  char *message; /* with its FIX */
} Advice;

typedef struct {
  GPtrArray *advice;  /* Advice, by file and line */
  GPtrArray *errors;  /* GError: the project does not fit its database */
  GPtrArray *skipped; /* texts: why some advice that needs a database was not given */
  guint files;
} Review;

/* Of the selected queries. */
Review *review_project (Session *session);
void review_free (Review *review);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (Review, review_free)

/* The rest is for the files that give advice. This one leaves out a rule that the query allows. */
void advise (Review *review, const Query *query, const char *rule, Location where,
             const char *format, ...) G_GNUC_PRINTF (5, 6);

/* advice_files.c: what the project's files show. */
void advise_from_files (Review *review, const Project *project, const Query *query);

/* Whether the query reads all of the table again for each period. */
gboolean input_is_unbounded (const Query *query, const Input *input);

/* Whether it has a time column by which the query could cut it. */
gboolean input_grows (const Query *query, const Input *input);

/* advice_data.c: what takes a database. */
gboolean advise_from_data (Review *review, Session *session, const Query *query, GError **error);
