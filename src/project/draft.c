#include "project/draft.h"

#include "base/text.h"

#include <string.h>

/* No date, so that the file does not load until someone has said from when it is to run. */
#define START_WANTED "start: CHOOSE  # where the first period begins; earlier ones are never run\n"

Draft *
draft_new (const ScheduledQuery *config, Instant now)
{
  Draft *draft = g_new0 (Draft, 1);

  draft->config = config;
  draft->keys = g_string_new (NULL);
  draft->notes = g_ptr_array_new_with_free_func (g_free);
  draft_choose_timing (draft, now);
  draft_choose_strategy (draft);
  for (guint i = 0; i < config->notes->len; i++)
    g_ptr_array_add (draft->notes, g_strdup (ITEM (config->notes, i)));
  return draft;
}

void
draft_free (Draft *draft)
{
  g_string_free (draft->keys, TRUE);
  g_ptr_array_unref (draft->notes);
  g_free (draft->dataset);
  g_free (draft->table);
  g_free (draft->sql);
  g_free (draft);
}

void
draft_note (Draft *draft, const char *format, ...)
{
  va_list args;

  va_start (args, format);
  g_ptr_array_add (draft->notes, g_strdup_vprintf (format, args));
  va_end (args);
}

void
draft_disable (Draft *draft, const char *format, ...)
{
  va_list args;

  va_start (args, format);
  g_autofree char *reason = g_strdup_vprintf (format, args);
  va_end (args);

  /* Of an error's message, the fix goes on the same line. */
  g_autoptr (GString) note = g_string_new (reason);
  g_string_replace (note, FIX, "; ", 0);
  draft_note (draft, "disabled: %s", note->str);
  draft->disabled = TRUE;
}

/* A line break in a config's text would otherwise end the comment. */
static void
append_comment (GString *out, const char *label, const char *text)
{
  g_autofree char *line = g_strdelimit (g_strdup (text), "\r\n", ' ');
  g_string_append_printf (out, "-- %s%s\n", label, line);
}

char *
draft_first_line (const Draft *draft)
{
  GString *line = g_string_new (NULL);

  append_comment (line, "Imported from ", draft->config->id);
  return g_string_free (g_string_truncate (line, line->len - 1), FALSE);
}

/* The period that `firing` builds. */
static Instant
period_start (const Draft *draft, Instant firing)
{
  if (draft->by_day)
    return floor_to (firing, DAY) - DAY;
  return draft->captures ? firing : cron_floor (draft->timing.cron, zone_utc (), firing - 1);
}

static void
append_bound (GString *out, const Draft *draft, const char *key, Instant firing)
{
  g_autofree char *text =
      wall_format (period_start (draft, firing), draft->by_day ? "%F" : "%FT%TZ");
  g_string_append_printf (out, "%s: %s\n", key, text);
}

static void
append_timing (GString *out, const Draft *draft)
{
  const Timing *timing = &draft->timing;

  g_string_append (out, draft->by_day ? "timezone: UTC\nevery: day\n" : "timezone: UTC\n");
  if (timing->cron != NULL)
    g_string_append_printf (out, "cron: \"%s\"\n", timing->cron->text);
  if (draft->disabled)
    g_string_append (out, START_WANTED);
  else
    append_bound (out, draft, "start", timing->first);
  if (timing->cron != NULL && timing->last != TIME_MAX && timing->last >= timing->first)
    append_bound (out, draft, "end", cron_next (timing->cron, zone_utc (), timing->last));
}

char *
draft_text (const Draft *draft, const char *connection)
{
  g_autofree char *first_line = draft_first_line (draft);
  GString *out = g_string_append_c (g_string_new (first_line), '\n');

  append_comment (out, "", draft->config->title);
  for (guint i = 0; i < draft->notes->len; i++)
    append_comment (out, "Note: ", ITEM (draft->notes, i));
  g_string_append_printf (out, "/*---\nstrategy: %s\n", draft->strategy);
  if (connection != NULL)
    g_string_append_printf (out, "connection: \"%s\"\n", connection);
  append_timing (out, draft);
  g_string_append_printf (out, "%s---*/\n%s%s", draft->keys->str, draft->sql,
                          g_str_has_suffix (draft->sql, "\n") ? "" : "\n");
  return g_string_free (out, FALSE);
}
