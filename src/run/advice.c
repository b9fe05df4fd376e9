#include "run/advice.h"

#include "base/text.h"
#include "sql/lint.h"

#include <string.h>

static void
advice_free (Advice *advice)
{
  g_free (advice->message);
  g_free (advice);
}

void
review_free (Review *review)
{
  g_ptr_array_unref (review->advice);
  g_ptr_array_unref (review->errors);
  g_ptr_array_unref (review->skipped);
  g_free (review);
}

void
advise (Review *review, const Query *query, const char *rule, Location where, const char *format,
        ...)
{
  Advice advice = { query, rule, where, NULL };
  va_list args;

  if (lint_is_allowed (query->body->template, rule))
    return;
  va_start (args, format);
  advice.message = g_strdup_vprintf (format, args);
  va_end (args);
  g_ptr_array_add (review->advice, g_memdup2 (&advice, sizeof advice));
}

static int
by_place (gconstpointer a, gconstpointer b)
{
  const Advice *left = a, *right = b;
  int order = strcmp (left->where.file, right->where.file);
  return order != 0 ? order : left->where.line - right->where.line;
}

static gboolean
same_error (gconstpointer a, gconstpointer b)
{
  return g_str_equal (((const GError *) a)->message, ((const GError *) b)->message);
}

/* A database or a table that is not there may well be by the first run, so that is no error. */
static void
note_failure (Review *review, const GError *error)
{
  g_autofree char *cause = g_strndup (error->message, strcspn (error->message, "\n"));

  if (error->code != ERROR_PROJECT && text_index (review->skipped, cause) < 0)
    g_ptr_array_add (review->skipped, g_steal_pointer (&cause));
  if (error->code == ERROR_PROJECT
      && !g_ptr_array_find_with_equal_func (review->errors, error, same_error, NULL))
    g_ptr_array_add (review->errors, g_error_copy (error));
}

Review *
review_project (Session *session)
{
  g_autoptr (GHashTable) files = g_hash_table_new (g_str_hash, g_str_equal);
  Review *review = g_new0 (Review, 1);

  review->advice = g_ptr_array_new_with_free_func ((GDestroyNotify) advice_free);
  review->errors = g_ptr_array_new_with_free_func ((GDestroyNotify) g_error_free);
  review->skipped = g_ptr_array_new_with_free_func (g_free);
  for (guint i = 0; i < session->selected->len && engine_check_interrupt (NULL); i++) {
    const Query *query = ITEM (session->selected, i);
    g_autoptr (GError) cause = NULL;

    /* The units of a `for_each` share their file, and so its advice. */
    if (!g_hash_table_add (files, (char *) query->file))
      continue;
    advise_from_files (review, session->project, query);
    if (!advise_from_data (review, session, query, &cause))
      note_failure (review, cause);
  }
  review->files = g_hash_table_size (files);
  g_ptr_array_sort_values (review->advice, by_place);
  return review;
}
