/* Where a transaction cannot read its own writes, batches that build on each other are written to
 * temporary copies of the query's tables, which then replace them. */
#include "run/job.h"

#include "sql/quote.h"

static gboolean
copy (Job *job, gboolean side, Target *real, Target *draft, GError **error)
{
  if (!job_target (job, side, real, error) || real->name == NULL)
    return *error == NULL;

  g_autofree char *own = side ? g_strdup ("true") : strategy_own_rows (job->query, real->columns);
  draft->name = g_strdup (side ? "_tidemark_draft_side" : "_tidemark_draft");
  draft->kind = real->kind == RELATION_TABLE ? RELATION_TABLE : RELATION_NONE;
  return draft->kind == RELATION_NONE
         || engine_run (job->engine, error, "create temp table %s as select * from %s where %s",
                        draft->name, real->name, own);
}

gboolean
draft_begin (Job *job, Write *real, Write *draft, GError **error)
{
  *draft = *real;
  draft->repartitions = FALSE;
  return copy (job, TRUE, &real->side, &draft->side, error)
         && copy (job, FALSE, &real->table, &draft->table, error);
}

gboolean
draft_publish (Job *job, const Write *real, Write *draft, GError **error)
{
  g_autoptr (Statements) statements = statements_new ();
  Write whole = *real;
  gint64 ignored = 0;

  if (!job_target (job, TRUE, &draft->side, error)
      || !job_target (job, FALSE, &draft->table, error))
    return FALSE;
  whole.staged = draft->table.columns;
  return (real->side.name == NULL
          || strategy_publish (&whole, &whole.side, &draft->side, statements, error))
         && strategy_publish (&whole, &whole.table, &draft->table, statements, error)
         && job_execute (job, statements, &ignored, error);
}
