/* Advice that needs no database. */
#include "base/text.h"
#include "run/advice.h"
#include "sql/analyze.h"
#include "sql/lint.h"

#include <string.h>

enum { LONGEST_QUOTE = 40 };

static void
advise_on_tokens (Review *review, const Query *query)
{
  const Template *template = query->body->template;
  gboolean has_periods =
      strategy_traits (query).cadence == CADENCE_EACH || body_reads_period (query->body);
  int dated_line = 0;

  for (guint i = 0; i < template->tokens->len; i++) {
    const Token *token = template_token (template, i);
    Location where = template_location (template, i);
    int length = (int) MIN (token->length, LONGEST_QUOTE);

    if (where.line != dated_line && lint_is_fixed_date (template, i)) {
      dated_line = where.line;
      advise (review, query, "fixed-date", where,
              "the date %.*s is hard-coded, so it stays as the periods move on" FIX
              "use `table@`, @start_date or `start`; or name a true constant in `params`",
              length, token->text);
    }
    if (has_periods && lint_reads_clock (template, i))
      advise (review, query, "clock", where,
              "`%.*s` is the time of the run, so a late run, a repair or a backfill gives another "
              "result" FIX "use @run_time or @run_date, or the period's @start and @end",
              length, token->text);
    if (lint_includes_end (template, i))
      advise (review, query, "inclusive-end", where,
              "%.*s is exclusive, but BETWEEN and <= take it in, so a row there counts in two "
              "periods" FIX "write `< %.*s`, or read the table with @",
              length, token->text, length, token->text);
  }
}

static void
advise_on_cron (Review *review, const Query *query)
{
  const Cron *cron = query->calendar.cron;

  if (cron != NULL && cron->pattern.either)
    advise (review, query, "cron-days", query_location (query, "cron"),
            "`%s` limits both the day of the month and the day of the week, and fires when either "
            "matches" FIX "for both at once, write a schedule like `first sunday of month 05:00`",
            cron->text);
}

static gboolean
has_plain_bounds (const Body *body)
{
  for (guint i = 0; i < body->inputs->len; i++)
    if (((const Input *) ITEM (body->inputs, i))->plain)
      return TRUE;
  return FALSE;
}

/* A filter that cannot be proved to be the period, such as month to date, still bounds the read. */
static gboolean
seems_filtered (const Body *body, const TableRef *table, const Input *input)
{
  TokenSpan where = analyze_where (body->template, table);
  gboolean by_time = FALSE, by_period = FALSE;

  for (guint i = where.first; i < where.end; i++) {
    const Token *token = template_token (body->template, i);
    g_autofree char *name = token->kind == TOKEN_PARAM ? token_name (token) : NULL;
    by_time |= input->time != NULL && token_names (token, input->time);
    by_period |=
        (name != NULL && period_param_find (name) >= 0) || lint_reads_clock (body->template, i);
  }
  return by_period && (input->time != NULL ? by_time : !has_plain_bounds (body));
}

gboolean
input_is_unbounded (const Query *query, const Input *input)
{
  const Body *body = query->body;

  if (input->kind != READ_WHOLE
      || (strategy_traits (query).cadence != CADENCE_EACH && query->strategy != STRATEGY_REPLACE))
    return FALSE;
  for (guint i = 0; i < body->of_table->len; i++) {
    const TableRef *table = template_table (body->template, i);
    if (ITEM (body->of_table, i) == input && !table->written
        && !seems_filtered (body, table, input))
      return TRUE;
  }
  return FALSE;
}

static void
advise_on_input (Review *review, const Query *query, const Input *input)
{
  Traits traits = strategy_traits (query);

  if (input_grows (query, input) && input_is_unbounded (query, input))
    advise (review, query, "unbounded", input->where,
            "`%s` grows with time, and every period reads all of it" FIX "write `%s@`", input->name,
            input->spelling);
  if (traits.watches && input->source == NULL && input->producer == NULL)
    advise (review, query, "unwatched", input->where,
            "`%s` is unwatched, so changes in it go unnoticed" FIX
            "declare it under `sources` in tidemark.yaml",
            input->name);
  if (traits.watches && input->source != NULL && input->source->unwatched)
    advise (review, query, "unwatched", input->where,
            "`%s` is unwatched (watch: off), so changes in it go unnoticed" FIX
            "give it a `watch` such as `7 days`",
            input->name);
}

/* These make rows from their arguments alone. */
static gboolean
is_generator (const TableRef *table)
{
  return text_among (ITEM (table->parts, table->parts->len - 1),
                     "unnest range generate_series generate_subscripts json_each jsonb_each "
                     "json_array_elements jsonb_array_elements regexp_split_to_table");
}

static void
advise_on_opaque (Review *review, const Query *query)
{
  const Template *template = query->body->template;

  for (guint i = 0; strategy_traits (query).watches && i < template->tables->len; i++)
    if (template_table (template, i)->opaque && !is_generator (template_table (template, i)))
      advise (review, query, "unwatched",
              (Location){ query->file, template_table (template, i)->line },
              "this file or table function is unwatched, so changes in it go unnoticed" FIX
              "declare files under `sources` in tidemark.yaml");
}

gboolean
input_grows (const Query *query, const Input *input)
{
  return strategy_traits (query).cadence == CADENCE_EACH && input->time != NULL && !input->guessed
         && (input->producer == NULL || query_keeps_periods (input->producer));
}

static gboolean
is_downstream (const Query *query, const Query *other, GHashTable *seen)
{
  for (guint i = 0; i < query->upstream->len; i++) {
    Query *upstream = ITEM (query->upstream, i);
    if (upstream == other
        || (g_hash_table_add (seen, upstream) && is_downstream (upstream, other, seen)))
      return TRUE;
  }
  return FALSE;
}

static gboolean
are_ordered (const Query *a, const Query *b)
{
  g_autoptr (GHashTable) seen = g_hash_table_new (NULL, NULL);
  return a->index > b->index ? is_downstream (a, b, seen) : is_downstream (b, a, seen);
}

static gboolean
uses_table (const Body *body, const char *name, gboolean written)
{
  for (guint i = 0; i < body->of_table->len; i++) {
    const Input *input = ITEM (body->of_table, i);
    if (input != NULL && g_str_equal (input->name, name)
        && template_table (body->template, i)->written == written)
      return TRUE;
  }
  return FALSE;
}

/* Only the clock puts a script before the readers of what it writes. */
static void
advise_on_writers (Review *review, const Project *project, const Query *query, const Input *input)
{
  const char *dot = strrchr (input->name, '.');

  if (!uses_table (query->body, input->name, FALSE))
    return;
  for (guint i = 0; i < project->queries->len; i++) {
    const Query *script = ITEM (project->queries, i);
    if (script->strategy != STRATEGY_SCRIPT || script->connection != query->from
        || script->units == query->units || script != ITEM (script->units, 0))
      continue;
    if ((uses_table (script->body, input->name, TRUE)
         || lint_creates_table (script->body->template, dot != NULL ? dot + 1 : input->name))
        && !are_ordered (query, script))
      advise (review, query, "chain", input->where,
              "the script `%s` writes `%s`, and nothing makes this query wait for it" FIX
              "add `depends_on: [%s]`",
              script->group, input->name, script->group);
  }
}

static void
advise_on_chain (Review *review, const Query *query)
{
  const Calendar *own = &query->calendar;

  for (guint i = 0; own->cron != NULL && i < query->upstream->len; i++) {
    const Query *upstream = ITEM (query->upstream, i);
    const Calendar *theirs = &upstream->calendar;

    if (theirs->cron != NULL && upstream == ITEM (upstream->units, 0)
        && !(cron_equal (own->cron, theirs->cron) && own->zone == theirs->zone))
      advise (
          review, query, "chain", query_location (query, "cron"),
          "this query follows `%s` by the clock (`%s`, after `%s`), and a gap between "
          "schedules is only a guess" FIX
          "give both the same `cron`, or this one only `every`: queries run in dependency order",
          upstream->group, own->cron->text, theirs->cron->text);
  }
}

void
advise_from_files (Review *review, const Project *project, const Query *query)
{
  if (query_snapshots_open_period (query))
    advise (review, query, "open-period", query_location (query, "strategy"),
            "a snapshot is taken as its period begins, so `@` has almost no rows yet" FIX
            "add `label: previous` to cover the period that has ended, or use `strategy: window`");
  advise_on_cron (review, query);
  advise_on_chain (review, query);
  advise_on_tokens (review, query);
  advise_on_opaque (review, query);
  for (guint i = 0; i < query->body->inputs->len; i++) {
    advise_on_input (review, query, ITEM (query->body->inputs, i));
    advise_on_writers (review, project, query, ITEM (query->body->inputs, i));
  }
}
