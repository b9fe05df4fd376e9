/* Reads transfer configs. */
#include "project/scheduled.h"

#include "base/text.h"

#include <glib/gstdio.h>
#include <jansson.h>
#include <string.h>

enum { LARGEST_EXPORT = 64 << 20 };

#define HOW_TO_EXPORT \
  "save the output of `bq ls --transfer_config --transfer_location=REGION --format=json`"

/* These say nothing of what a run does. */
#define INERT_KEYS "userid state error ownerinfo datarefreshwindowdays"

void
scheduled_free (ScheduledQuery *query)
{
  char *texts[] = {
    query->id,      query->title,    query->project,        query->location,          query->sql,
    query->dataset, query->schedule, query->table_template, query->partitioning_field
  };

  for (gsize i = 0; i < G_N_ELEMENTS (texts); i++)
    g_free (texts[i]);
  g_ptr_array_unref (query->notes);
  g_free (query);
}

/* The REST API writes displayName, and the client libraries display_name. */
static gboolean
key_is (const char *key, const char *names)
{
  g_autoptr (GString) joined = g_string_new (key);
  g_string_replace (joined, "_", "", 0);
  return text_among (joined->str, names);
}

/* Removes the member, so that what is left at the end is what was not understood. */
static json_t *
take (json_t *object, const char *name)
{
  const char *key;
  json_t *value;

  json_object_foreach (object, key, value)
  {
    if (!key_is (key, name))
      continue;
    json_t *kept = json_is_null (value) ? NULL : json_incref (value);
    json_object_del (object, key);
    return kept;
  }
  return NULL;
}

static char *
take_text (json_t *object, const char *name)
{
  json_auto_t *value = take (object, name);
  const char *text = json_string_value (value);
  return text != NULL && text[strspn (text, " \t\r\n")] != '\0' ? g_strdup (text) : NULL;
}

static gboolean
take_flag (json_t *object, const char *name)
{
  json_auto_t *value = take (object, name);
  return json_is_true (value) || text_same (json_string_value (value), "true");
}

static gboolean
take_instant (json_t *object, const char *name, Instant *instant, GError **error)
{
  g_autofree char *text = take_text (object, name);

  if (text == NULL || instant_parse (text, zone_utc (), instant, error))
    return TRUE;
  g_prefix_error (error, "%s: ", name);
  return FALSE;
}

static gboolean
read_timing (json_t *config, ScheduledQuery *query, GError **error)
{
  json_auto_t *options = take (config, "scheduleOptions");
  json_auto_t *newer = take (config, "scheduleOptionsV2");
  json_auto_t *timed = take (newer, "timeBasedSchedule");
  json_auto_t *manual = take (newer, "manualSchedule");
  json_auto_t *by_event = take (newer, "eventDrivenSchedule");
  g_autofree char *schedule = take_text (config, "schedule");
  json_t *bounds = timed != NULL ? timed : options;

  query->schedule = take_text (timed, "schedule");
  if (query->schedule == NULL)
    query->schedule = g_steal_pointer (&schedule);
  query->disabled = take_flag (config, "disabled");
  query->on_demand =
      timed == NULL
      && (manual != NULL || by_event != NULL || take_flag (options, "disableAutoScheduling"));
  query->start = query->next_run = query->updated = TIME_MIN;
  query->end = TIME_MAX;
  return take_instant (bounds, "startTime", &query->start, error)
         && take_instant (bounds, "endTime", &query->end, error)
         && take_instant (config, "nextRunTime", &query->next_run, error)
         && take_instant (config, "updateTime", &query->updated, error);
}

static gboolean
is_set (const json_t *value)
{
  const char *key;
  json_t *member;
  gboolean any = FALSE;

  json_object_foreach ((json_t *) value, key, member) any |= is_set (member);
  return any || json_is_true (value) || json_string_length (value) > 0
         || json_array_size (value) > 0 || json_number_value (value) != 0;
}

static void
note_the_rest (json_t *object, ScheduledQuery *query)
{
  const char *key;
  json_t *value;

  json_object_foreach (object, key, value)
  {
    const char *instead = key_is (key, "emailPreferences notificationPubsubTopic")
                              ? ": alerts go where `notify` in tidemark.yaml says"
                          : key_is (key, "serviceAccountName")
                              ? ": queries run with the connection's credentials"
                              : "";
    if (is_set (value) && !key_is (key, INERT_KEYS))
      g_ptr_array_add (query->notes, g_strdup_printf ("`%s` is not carried over%s", key, instead));
  }
}

static gboolean
read_config (json_t *config, ScheduledQuery *query, GError **error)
{
  json_auto_t *params = take (config, "params");
  g_autofree char *kind = take_text (config, "dataSourceId");
  g_autofree char *disposition = take_text (params, "writeDisposition");

  query->id = take_text (config, "name");
  query->title = take_text (config, "displayName");
  query->location = take_text (config, "datasetRegion");
  query->dataset = take_text (config, "destinationDatasetId");
  query->table_template = take_text (params, "destinationTableNameTemplate");
  query->partitioning_field = take_text (params, "partitioningField");
  query->disposition = text_same (disposition, "WRITE_TRUNCATE") ? DISPOSITION_TRUNCATE
                       : text_same (disposition, "WRITE_APPEND") ? DISPOSITION_APPEND
                                                                 : DISPOSITION_OTHER;

  g_auto (GStrv) path = g_strsplit (query->id != NULL ? query->id : "", "/", -1);
  if (g_strv_length (path) >= 4 && g_str_equal (path[0], "projects"))
    query->project = g_strdup (path[1]);
  if (query->title == NULL)
    query->title = query->id != NULL ? g_path_get_basename (query->id) : g_strdup ("query");
  if (kind != NULL && !text_same (kind, "scheduled_query")) {
    g_ptr_array_add (query->notes, g_strdup_printf ("it is a `%s` transfer, not a query", kind));
    return TRUE;
  }

  query->sql = take_text (params, "query");
  if (query->sql == NULL)
    return fail (error, ERROR_PROJECT, "it has no `params.query`" FIX HOW_TO_EXPORT);
  if (query->id == NULL) {
    g_autofree char *whole =
        g_strjoin ("\n", query->title, query->sql, query->table_template, NULL);
    query->id = g_strdup_printf ("config %" G_GINT64_MODIFIER "x", text_hash (whole));
  }
  if (!read_timing (config, query, error))
    return FALSE;
  note_the_rest (config, query);
  note_the_rest (params, query);
  return TRUE;
}

static gboolean
read_document (json_t *document, GPtrArray *all, GError **error)
{
  json_auto_t *wrapped = take (document, "transferConfigs");
  g_autofree char *more = take_text (document, "nextPageToken");
  json_t *list = wrapped != NULL ? wrapped : document;
  gsize count = json_is_array (list) ? json_array_size (list) : 1;

  for (gsize i = 0; i < count; i++) {
    ScheduledQuery *query = g_new0 (ScheduledQuery, 1);

    query->notes = g_ptr_array_new_with_free_func (g_free);
    g_ptr_array_add (all, query);
    if (!read_config (json_is_array (list) ? json_array_get (list, i) : list, query, error)) {
      g_prefix_error (error, "config %zu (%s): ", i + 1, query->title);
      return FALSE;
    }
    if (more != NULL && i + 1 == count)
      g_ptr_array_add (query->notes,
                       g_strdup ("the list goes on after this config: import its next page too"));
  }
  return TRUE;
}

gboolean
scheduled_read (const char *path, GPtrArray *all, GError **error)
{
  Location where = { g_intern_string (path), 0 };
  g_autoptr (GError) cause = NULL;
  g_autofree char *text = NULL;
  GStatBuf status;
  gsize length;

  if (g_stat (path, &status) == 0 && (S_ISCHR (status.st_mode) || status.st_size > LARGEST_EXPORT))
    return fail_at (error, where, "not a file of at most 64 MiB" FIX HOW_TO_EXPORT);
  if (!g_file_get_contents (path, &text, &length, &cause))
    return fail (error, ERROR_USAGE, "%s", cause->message);
  if (!g_utf8_validate_len (text, length, NULL))
    return fail_at (error, where, "the file is not UTF-8 text" FIX "save it as UTF-8");

  const char *at = text + (g_str_has_prefix (text, "\xEF\xBB\xBF") ? 3 : 0);
  where.line = 1;
  do {
    json_error_t problem;
    json_auto_t *document = json_loads (at, JSON_DISABLE_EOF_CHECK, &problem);

    if (document == NULL) {
      where.line += MAX (problem.line - 1, 0);
      return fail_at (error, where, "invalid JSON: %s" FIX HOW_TO_EXPORT, problem.text);
    }
    if (!read_document (document, all, error))
      return error_locate (error, (Location){ where.file, 0 });
    for (const char *end = at + problem.position; at < end || g_ascii_isspace (*at); at++)
      where.line += *at == '\n';
  } while (*at != '\0');
  return TRUE;
}
