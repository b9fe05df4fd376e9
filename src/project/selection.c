/* Which queries the names on a command line stand for. */
#include "base/text.h"
#include "project/project.h"

#include <string.h>

/* Why a query is selected. The last two spread along the dependencies. */
enum { NAMED = 1 << 0, WITH_UPSTREAM = 1 << 1, WITH_DOWNSTREAM = 1 << 2 };

typedef struct {
  const Project *project;
  GHashTable *by_file; /* a file's first unit */
  guint8 *marks;       /* by Query.index */
} Selection;

static void
mark_named (Selection *selection, const Query *query, const char *name, guint8 marks)
{
  selection->marks[query->index] |= marks;
  for (guint i = 0; !g_str_equal (name, query->name) && i < query->units->len; i++)
    selection->marks[((const Query *) ITEM (query->units, i))->index] |= marks;
}

static gboolean
mark_matches (Selection *selection, const char *glob, guint8 marks, GError **error)
{
  const GPtrArray *queries = selection->project->queries;
  g_autofree char *folded = g_ascii_strdown (glob, -1);
  g_autoptr (GPatternSpec) pattern = g_pattern_spec_new (strpbrk (glob, "[/") ? glob : folded);
  gboolean found = FALSE;

  for (guint i = 0; i < queries->len; i++) {
    const Query *query = ITEM (queries, i);
    const char *text = strchr (glob, '[') != NULL   ? query->name
                       : strchr (glob, '/') != NULL ? query->file
                                                    : query->group;
    if (g_pattern_spec_match_string (pattern, text)) {
      selection->marks[i] |= marks;
      found = TRUE;
    }
  }
  return found
         || fail (error, ERROR_USAGE,
                  "no query matches `%s`" FIX "`tidemark status` lists them; * is any text", glob);
}

static gboolean
mark (Selection *selection, const char *typed, GError **error)
{
  /* A query's own name may hold any of the signs. */
  gboolean is_exact = g_hash_table_contains (selection->project->by_name, typed);
  gboolean up = !is_exact && g_str_has_prefix (typed, "+");
  gboolean down = !is_exact && g_str_has_suffix (typed + up, "+");
  guint8 marks = NAMED | (up ? WITH_UPSTREAM : 0) | (down ? WITH_DOWNSTREAM : 0);
  g_autofree char *bare = g_strndup (typed + up, strlen (typed) - (gsize) (up + down));
  const char *name = g_str_has_prefix (bare, "./") ? bare + 2 : bare;
  const Query *query = g_hash_table_lookup (selection->by_file, name);

  if (query == NULL && !g_hash_table_contains (selection->project->by_name, name)
      && strpbrk (name, "*?") != NULL)
    return mark_matches (selection, name, marks, error);
  if (query == NULL && (query = project_find_query (selection->project, name, error)) == NULL)
    return FALSE;
  mark_named (selection, query, name, marks);
  return TRUE;
}

/* Each query comes after its upstream, so one pass each way reaches them all. */
static void
spread (const GPtrArray *queries, guint8 *marks)
{
  for (guint i = queries->len; i-- > 0;) {
    const GPtrArray *upstream = ((const Query *) ITEM (queries, i))->upstream;
    for (guint up = 0; up < upstream->len; up++)
      marks[((const Query *) ITEM (upstream, up))->index] |= marks[i] & WITH_UPSTREAM;
  }
  for (guint i = 0; i < queries->len; i++) {
    const GPtrArray *upstream = ((const Query *) ITEM (queries, i))->upstream;
    for (guint up = 0; up < upstream->len; up++)
      marks[i] |= marks[((const Query *) ITEM (upstream, up))->index] & WITH_DOWNSTREAM;
  }
}

GPtrArray *
project_select (const Project *project, char *const *names, GError **error)
{
  const GPtrArray *queries = project->queries;
  g_autoptr (GHashTable) by_file = g_hash_table_new (g_str_hash, g_str_equal);
  g_autofree guint8 *marks = g_new0 (guint8, queries->len + 1);
  Selection selection = { project, by_file, marks };
  gboolean takes_all = names == NULL || *names == NULL;

  for (guint i = 0; !takes_all && i < queries->len; i++) {
    const Query *query = ITEM (queries, i);
    g_hash_table_insert (by_file, (char *) query->file, ITEM (query->units, 0));
  }
  for (; !takes_all && *names != NULL; names++)
    if (!mark (&selection, *names, error))
      return NULL;
  spread (queries, marks);

  GPtrArray *selected = g_ptr_array_new ();
  for (guint i = 0; i < queries->len; i++)
    if (takes_all || marks[i] != 0)
      g_ptr_array_add (selected, ITEM (queries, i));
  return selected;
}
