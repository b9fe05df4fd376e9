#include "run/environment.h"

#include "base/text.h"
#include "project/environment.h"
#include "run/store.h"

static gboolean
mark_built (Session *session, const Connection *connection, gboolean *takes, GError **error)
{
  Store *store = session_store (session, connection, error);
  g_autoptr (GPtrArray) names = store != NULL ? store_list_queries (store, NULL, error) : NULL;

  for (guint i = 0; names != NULL && i < names->len; i++) {
    const Query *query = g_hash_table_lookup (session->project->by_name, ITEM (names, i));
    if (query != NULL && query->connection == connection)
      takes[query->index] = TRUE;
  }
  return names != NULL;
}

/* Only the databases that the command will read are asked. */
static gboolean
choose (const Project *project, const EnvironmentRequest *request, gboolean *takes, GError **error)
{
  g_autofree gboolean *is_read = g_new0 (gboolean, project->queries->len + 1);
  g_autoptr (GHashTable) asked = g_hash_table_new (NULL, NULL);
  g_autoptr (Session) session =
      session_over (project, g_ptr_array_new (), (Settings){ .patience = request->patience });

  for (guint i = 0; i < request->wanted->len; i++) {
    guint index = ((const Query *) ITEM (request->wanted, i))->index;
    is_read[index] = TRUE;
    takes[index] = request->builds;
  }
  for (guint i = project->queries->len; i-- > 0;) {
    const Query *query = ITEM (project->queries, i);
    for (guint up = 0; is_read[i] && up < query->upstream->len; up++)
      is_read[((const Query *) ITEM (query->upstream, up))->index] = TRUE;
    if (is_read[i] && !takes[i] && g_hash_table_add (asked, (Connection *) query->connection)
        && !mark_built (session, query->connection, takes, error))
      return FALSE;
  }
  return TRUE;
}

/* Late data in the periods that are left out is no concern, so they need not be scanned. To an
 * engine that bills, a `watch` would ask for a scan. */
static void
narrow_watches (Project *project, Instant earliest, Instant now)
{
  for (guint i = 0; i < project->connections->len; i++)
    if (((const Connection *) ITEM (project->connections, i))->kind == CONNECTION_BIGQUERY)
      return;
  for (guint i = 0; earliest > TIME_MIN && earliest < now && i < project->sources->len; i++) {
    Source *source = ITEM (project->sources, i);
    if (source->time != NULL && !source->unwatched && duration_is_zero (source->watch))
      source->watch.micros = now - earliest;
  }
}

/* Each query begins early enough for those that read it, so their periods are whole. */
static void
keep_last (Project *project, Duration last, Instant now)
{
  const GPtrArray *queries = project->queries;
  g_autofree Instant *needed = g_new (Instant, queries->len + 1);
  Instant earliest = TIME_MAX;

  for (guint i = 0; i < queries->len; i++)
    needed[i] = TIME_MAX;
  for (guint i = queries->len; i-- > 0;) {
    Query *query = ITEM (queries, i);
    if (query->is_borrowed)
      continue;

    const Calendar *calendar = &query->calendar;
    Traits traits = strategy_traits (query);
    Instant end = plan_newest_period (query, &traits, now).end;
    Instant own = query_last (query, end, last);
    /* `base` is tied to its `start`. */
    Instant start =
        query->base != NULL
            ? query->start
            : MAX (calendar_floor (calendar, MAX (MIN (own, needed[i]), TIME_MIN + 400 * DAY)),
                   query->start);
    Instant reads_from = query_reach (query, (Period){ start, end }).start;

    if (traits.cadence == CADENCE_EACH)
      query->start = start;
    query->not_before = start;
    earliest = MIN (earliest, reads_from);
    for (guint up = 0; up < query->upstream->len; up++) {
      Instant *theirs = &needed[((const Query *) ITEM (query->upstream, up))->index];
      *theirs = MIN (*theirs, reads_from);
    }
  }
  narrow_watches (project, earliest, now);
}

gboolean
environment_open (Project *project, const EnvironmentRequest *request, GError **error)
{
  g_autofree gboolean *takes = g_new0 (gboolean, project->queries->len + 1);

  if (!environment_enter (project, request->name, error) || !choose (project, request, takes, error)
      || !environment_take (project, takes, error))
    return FALSE;
  if (!duration_is_zero (request->last))
    keep_last (project, request->last, request->now);
  return TRUE;
}
