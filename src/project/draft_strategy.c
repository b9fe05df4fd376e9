/* Which table an imported query writes, and how. */
#include "base/text.h"
#include "project/draft.h"
#include "sql/analyze.h"

#include <string.h>

enum { LONGEST_STEM = 58, SAMPLED_FIRINGS = 2000 };

#define NAME_CHARACTERS G_CSET_a_2_z G_CSET_DIGITS "_"
#define SCRIPTING_WORDS "declare if for while loop repeat execute"

/* What the choice depends on. */
typedef struct {
  Draft *draft;
  const ScheduledQuery *config;
  Template *template;
  Destination destination;
  const char *field; /* that partitions the table, or NULL */
  char *select;      /* the first statement, without its semicolon */
  char *target;      /* the destination, as GoogleSQL names it */
  gboolean truncates, reads_run_time;
} Choice;

static void
choice_clear (Choice *choice)
{
  g_clear_pointer (&choice->template, template_free);
  destination_clear (&choice->destination);
  g_free (choice->select);
  g_free (choice->target);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Choice, choice_clear)

/* Safe in a path, and fit to name a query. `more` are characters to keep, beyond a word's. */
static char *
plain_name (const char *text, const char *more)
{
  g_autofree char *ascii = g_str_to_ascii (text, "C");
  GString *name = g_string_new (NULL);
  gboolean spaced = FALSE;

  for (const char *at = ascii; *at != '\0' && name->len < LONGEST_STEM; at++) {
    char letter = g_ascii_tolower (*at);
    gboolean is_kept = strchr (NAME_CHARACTERS, letter) != NULL || strchr (more, letter) != NULL;
    if (is_kept)
      g_string_append_c (text_next (name, spaced ? "_" : ""), letter);
    spaced = !is_kept;
  }
  return g_string_free (name->len > 0 ? name : g_string_append (name, "query"), FALSE);
}

static gboolean
reads_run_time (const Template *template)
{
  for (guint i = 0; i < template->tokens->len; i++) {
    const Token *token = template_token (template, i);
    g_autofree char *name = token->kind == TOKEN_PARAM ? token_name (token) : NULL;
    if (name != NULL && text_among (name, "run_time run_date"))
      return TRUE;
  }
  return FALSE;
}

static gboolean
reads_destination (const Choice *choice)
{
  for (guint i = 0; i < choice->template->tables->len; i++) {
    const GPtrArray *parts = template_table (choice->template, i)->parts;
    if (parts->len > 0 && text_same (ITEM (parts, parts->len - 1), choice->destination.table)
        && (parts->len == 1 || choice->config->dataset == NULL
            || text_same (ITEM (parts, parts->len - 2), choice->config->dataset)))
      return TRUE;
  }
  return FALSE;
}

/* Whether two firings write to the same table or partition. */
static gboolean
suffix_repeats (const Choice *choice)
{
  const Timing *timing = &choice->draft->timing;
  g_autoptr (GHashTable) seen = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, NULL);
  Instant at = timing->first;

  for (int i = 0;
       timing->cron != NULL && i < SAMPLED_FIRINGS && at < timing->first + DAY * 365 * 28; i++) {
    if (!g_hash_table_add (
            seen, wall_format (at + choice->destination.offset, choice->destination.format)))
      return TRUE;
    at = cron_next (timing->cron, zone_utc (), at);
  }
  return FALSE;
}

static gboolean
is_dated (const Destination *destination)
{
  return text_among (destination->format, DATE_SUFFIX " %Y_%m_%d %Y-%m-%d %F");
}

/* Whether it fires once a day, and writes the day before. That is a daily period. */
static gboolean
writes_yesterday (const Choice *choice)
{
  const Timing *timing = &choice->draft->timing;
  return timing->cron != NULL && timing->cron->even && timing->cron->mean_gap == DAY
         && is_dated (&choice->destination)
         && floor_to (timing->first + choice->destination.offset, DAY)
                == floor_to (timing->first, DAY) - DAY;
}

/* What the template gave each run, as SQL. */
static char *
suffix_sql (const Destination *destination)
{
  g_autofree char *time =
      destination->offset == 0
          ? g_strdup ("@run_time")
          : g_strdup_printf ("timestamp_add(@run_time, interval %" G_GINT64_FORMAT " second)",
                             destination->offset / SECOND);

  if (!is_dated (destination))
    return g_strdup_printf ("format_timestamp('%s', %s)", destination->format, time);
  return destination->offset == 0 ? g_strdup ("@run_date") : g_strdup_printf ("date(%s)", time);
}

static void
set_sql (Draft *draft, char *sql)
{
  g_free (draft->sql);
  draft->sql = sql;
}

static void
write_as_script (Choice *choice)
{
  Draft *draft = choice->draft;
  const Template *template = choice->template;
  gboolean is_procedural = FALSE;

  draft->strategy = "script";
  for (guint i = 0; i < template->statements->len; i++)
    is_procedural |= token_is (template_token (template, template_statement (template, i).first),
                               SCRIPTING_WORDS);
  if (is_procedural)
    draft_disable (draft, "it has variables or control flow, and a script's statements are sent "
                          "one by one; move it into a procedure, and CALL that");
  if (!choice->reads_run_time)
    draft_note (draft, "firings that were missed are each run later, and without @run_time they "
                       "all do the same: make sure that it is safe to repeat");
}

/* For what no strategy does: DML that writes the result as BigQuery did. */
static void
write_by_dml (Choice *choice, const char *reason)
{
  Draft *draft = choice->draft;
  g_autofree char *suffix =
      choice->destination.partition ? suffix_sql (&choice->destination) : NULL;
  g_autofree char *scope = suffix != NULL && choice->truncates
                               ? g_strdup_printf (" and date(t.`%s`) = %s", choice->field, suffix)
                               : g_strdup ("");

  set_sql (draft, choice->truncates
                      ? g_strdup_printf ("merge into %s as t\nusing (\n%s\n) as s on false\n"
                                         "when not matched by source%s then delete\n"
                                         "when not matched then insert row",
                                         choice->target, choice->select, scope)
                      : g_strdup_printf ("insert into %s\n%s", choice->target, choice->select));
  draft_note (draft,
              "%s, so it became a script. The table must exist, with its columns in the query's "
              "order",
              reason);
  write_as_script (choice);
}

/* Each run adds rows of its own. SQL that does not know its run's time shows only the present, so
 * a missed run must stay a gap. */
static void
keep_each_run (Choice *choice, gboolean adopts)
{
  Draft *draft = choice->draft;
  const char *column = analyze_mentions (choice->template, "period") ? "run_period" : "period";

  draft->captures = !choice->reads_run_time;
  draft->strategy = draft->captures ? "snapshot" : choice->truncates ? "window" : "append";
  g_string_append_printf (draft->keys, "period_column: %s\n", column);
  if (draft->captures)
    draft_note (draft, "it reads no @run_time, so it is a snapshot: a missed run stays a gap, and "
                       "a result under half the size of the last is held");
  if (adopts)
    draft_note (draft, "the table gains %s`%s`, which tells the runs apart; its old rows get NULL",
                draft->captures ? "`snapshot_date`, and " : "", column);
  if (choice->field != NULL)
    draft_note (draft,
                adopts ? "a table that exists stays partitioned by `%s`, but a new one would go by "
                         "`%s`"
                       : "the table is partitioned not by `%s` but by `%s`",
                choice->field, column);
}

static void
write_to_one_table (Choice *choice, gboolean adopts)
{
  if (!choice->truncates) {
    keep_each_run (choice, adopts);
    return;
  }
  choice->draft->strategy = "replace";
  if (choice->field != NULL)
    g_string_append_printf (choice->draft->keys, "period_column: \"%s\"\n", choice->field);
}

static void
write_by_template (Choice *choice, gboolean adopts)
{
  Draft *draft = choice->draft;
  const Destination *destination = &choice->destination;
  const char *column = is_dated (destination) ? "partition_date" : "table_suffix";

  draft->by_day =
      choice->reads_run_time && writes_yesterday (choice) && (choice->truncates || !adopts);
  if (draft->by_day) {
    draft->strategy = choice->truncates ? "window" : "append";
    g_string_append_printf (draft->keys, "period_column: \"%s\"\n",
                            adopts ? choice->field : column);
  } else {
    keep_each_run (choice, adopts);
  }
  if (g_str_equal (draft->strategy, "window"))
    g_string_append (draft->keys, "lookback: 0\n");
  if (adopts)
    return;

  g_autofree char *suffix = suffix_sql (destination);
  if (!draft->by_day)
    set_sql (draft, g_strdup_printf ("select q.*, %s as %s\nfrom (\n%s\n) as q", suffix, column,
                                     choice->select));
  draft_note (draft,
              "runs now go to the one new table `%s`, where `%s` stands for %s. What `%s` wrote is "
              "left as it is",
              draft->table, column, destination->partition ? "the partition" : "the name's suffix",
              choice->config->table_template);
}

/* Returns whether the file names the very table that BigQuery wrote. */
static gboolean
name_table (Choice *choice)
{
  Draft *draft = choice->draft;
  const Destination *destination = &choice->destination;
  const char *dataset = draft->dataset;
  gboolean by_ingestion = destination->partition && choice->field == NULL;
  g_autofree char *name =
      plain_name (*destination->table != '\0' ? destination->table : choice->config->title, "-");

  /* DML cannot put rows in the ingestion-time partition of a past run. */
  draft->table = g_strconcat (name, by_ingestion ? "_runs" : "", NULL);
  if (g_str_equal (name, destination->table)
      && (dataset == NULL || g_str_equal (dataset, choice->config->dataset)))
    return destination->format == NULL || (destination->partition && !by_ingestion);
  draft_note (draft,
              "names here are short, plain and in lower case, so it builds `%s%s%s`, and leaves "
              "%s alone",
              dataset != NULL ? draft->dataset : "", dataset != NULL ? "." : "", draft->table,
              choice->target);
  return FALSE;
}

static void
write_to_destination (Choice *choice)
{
  Draft *draft = choice->draft;
  const Destination *destination = &choice->destination;
  gboolean overwrites = destination->format != NULL && choice->truncates && suffix_repeats (choice);
  gboolean suits_dml =
      destination->format == NULL
      || (destination->partition && choice->field != NULL && is_dated (destination));

  if (choice->config->dataset != NULL && !choice->config->in_default_dataset)
    draft->dataset = plain_name (choice->config->dataset, "");
  if (suits_dml && (overwrites || reads_destination (choice))) {
    draft->table = plain_name (destination->table, "-");
    write_by_dml (choice, overwrites ? "several runs replace the same partition"
                                     : "it reads the table that it writes");
    return;
  }

  gboolean adopts = name_table (choice);
  if (destination->format != NULL)
    write_by_template (choice, adopts);
  else
    write_to_one_table (choice, adopts);
  if (adopts)
    g_string_append (draft->keys, "adopt: true\n");
  if (overwrites)
    draft_disable (draft, "several runs replaced the same table or partition, and here each would "
                          "keep its rows; use `every`, `partial: true` and `table@`");
  if (reads_destination (choice))
    draft_disable (draft, "it reads its old destination, which is no longer written");
}

static char *
first_statement (const Template *template)
{
  const Token *last = template_token (template, template_statement (template, 0).end - 1);
  return g_strndup (template->sql, (gsize) (last->text + last->length - template->sql));
}

/* Fails if the config cannot be understood well enough to choose. */
static gboolean
choice_init (Choice *choice, GError **error)
{
  const ScheduledQuery *config = choice->config;
  const char *field = config->partitioning_field;

  if (g_regex_match_simple ("^\\s*#legacysql", config->sql, G_REGEX_CASELESS, 0))
    return fail (error, ERROR_PROJECT, "it is legacy SQL; rewrite it in GoogleSQL");
  choice->template = template_parse (config->sql, FLAVOR_GOOGLE, (Location){ "its SQL", 1 }, error);
  if (choice->template == NULL)
    return FALSE;
  choice->reads_run_time = reads_run_time (choice->template);
  if (config->table_template == NULL)
    return TRUE;

  if (!destination_parse (config->table_template, &choice->destination, error))
    return FALSE;
  if (choice->template->statements->len != 1)
    return fail (error, ERROR_PROJECT, "it has a destination, but is not one statement");
  if (config->disposition == DISPOSITION_OTHER)
    return fail (error, ERROR_PROJECT,
                 "it has neither WRITE_TRUNCATE nor WRITE_APPEND; choose a `strategy` for `%s`",
                 config->table_template);
  if (field != NULL && !g_regex_match_simple ("\\A\\w+\\z", field, 0, 0))
    return fail (error, ERROR_PROJECT, "its partitioning field `%s` is not a plain name", field);

  choice->field =
      field != NULL && !text_among (field, "_PARTITIONTIME _PARTITIONDATE") ? field : NULL;
  choice->truncates = config->disposition == DISPOSITION_TRUNCATE;
  choice->select = first_statement (choice->template);
  choice->target = g_strdup_printf ("`%s%s%s`", config->dataset != NULL ? config->dataset : "",
                                    config->dataset != NULL ? "." : "", choice->destination.table);
  return !g_regex_match_simple ("\\A`.*[`\\\\\\v].*`\\z", choice->target, G_REGEX_DOTALL, 0)
         || fail (error, ERROR_PROJECT, "%s cannot be a table's name", choice->target);
}

void
draft_choose_strategy (Draft *draft)
{
  g_auto (Choice) choice = { .draft = draft, .config = draft->config };
  g_autoptr (GError) cause = NULL;

  draft->sql = g_strdup (draft->config->sql);
  if (!choice_init (&choice, &cause)) {
    draft->strategy = draft->config->table_template != NULL ? "replace" : "script";
    draft_disable (draft, "%s", cause->message);
  } else if (draft->config->table_template == NULL) {
    write_as_script (&choice);
  } else {
    write_to_destination (&choice);
  }
  if (draft->table == NULL)
    draft->table = plain_name (draft->config->title, "");
}
