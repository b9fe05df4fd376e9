/* `status`. */
#include "report/status.h"
#include "base/text.h"
#include "cli/cli.h"
#include "cli/orphans.h"
#include "cli/terminal.h"
#include "report/json.h"
#include "run/orphan.h"

enum { STRIP_LENGTH = 30, RANGES_LISTED = 4 };

/* Each state has a shape of its own, so that none is told by colour alone. */
static const struct {
  const char *glyph;
  Style style;
} looks[STATE_COUNT] = {
  [STATE_BUILT] = { "█", STYLE_GREEN },       [STATE_REPAIRED] = { "▓", STYLE_CYAN },
  [STATE_EXPIRED] = { "░", STYLE_DIM },       [STATE_PARTIAL] = { "▄", STYLE_GREEN },
  [STATE_INCOMPLETE] = { "i", STYLE_YELLOW }, [STATE_GAP] = { "_", STYLE_YELLOW },
  [STATE_LATE] = { "L", STYLE_YELLOW },       [STATE_STALE] = { "~", STYLE_YELLOW },
  [STATE_MISSING] = { "·", STYLE_YELLOW },    [STATE_HELD] = { "H", STYLE_RED },
  [STATE_KEPT] = { "k", STYLE_CYAN },         [STATE_FAILED] = { "X", STYLE_RED },
};

#define RUN(status, index) (&g_array_index ((status)->runs, StateRun, (index)))

/* The newest periods, oldest first. Notes which states it drew. */
static char *
draw_strip (const Status *status, gboolean *drawn)
{
  GString *strip = g_string_new (NULL);
  guint room = STRIP_LENGTH;

  for (guint i = status->runs->len; i > 0 && room > 0; i--) {
    const StateRun *run = RUN (status, i - 1);
    g_string_prepend (strip, style (STYLE_PLAIN));
    for (guint n = 0; n < run->periods && room > 0; n++, room--)
      g_string_prepend (strip, looks[run->state].glyph);
    g_string_prepend (strip, style (looks[run->state].style));
    drawn[run->state] = TRUE;
  }
  return g_string_free (strip, FALSE);
}

static char *
describe_moment (Instant moment, Instant now)
{
  if (moment <= TIME_MIN || moment >= TIME_MAX)
    return g_strdup ("-");
  g_autofree char *span = ABS (moment - now) < MINUTE
                              ? g_strdup ("<1m")
                              : span_format (floor_to (ABS (moment - now), MINUTE));
  return moment > now ? g_strconcat ("in ", span, NULL) : g_strconcat (span, " ago", NULL);
}

static void
add_row (Table *table, const Status *status, Instant now, gboolean *drawn)
{
  const Calendar *calendar = &status->query->calendar;
  Style health = g_str_equal (status->health, "ok")                   ? STYLE_GREEN
                 : text_among (status->health, "failed held changed") ? STYLE_RED
                                                                      : STYLE_YELLOW;

  table_add (table, STYLE_PLAIN, status->query->name);
  table_add (table, STYLE_PLAIN, strategy_names[status->query->strategy]);
  table_take (table, calendar_describe (calendar));
  table_add (table, health, status->health);
  table_take (table,
              status->watermark != NULL ? g_strdup (status->watermark)
              : status->built_until > TIME_MIN
                  ? calendar_label (calendar, calendar_floor (calendar, status->built_until - 1))
                  : g_strdup ("-"));
  table_take (table, describe_moment (status->last_run, MAX (now, status->last_run)));
  table_take (table, describe_moment (status->next_due, now));
  table_take (table, draw_strip (status, drawn));
}

static void
append_ranges (GString *text, const Status *status, PeriodState state)
{
  gboolean is_sync = status->query->strategy == STRATEGY_SYNC;
  g_autofree char *count = text_count (status->counts[state], is_sync ? "window" : "period");
  guint listed = 0;

  g_string_append_printf (text_next (text, "\n"), "%s, %s%s", period_state_names[state], count,
                          is_sync ? "" : ":");
  for (guint i = 0; !is_sync && i < status->runs->len; i++) {
    if (RUN (status, i)->state != state || listed++ >= RANGES_LISTED)
      continue;
    g_autofree char *span = calendar_label_span (&status->query->calendar, RUN (status, i)->span);
    g_string_append_printf (text, "%s %s", listed > 1 ? "," : "", span);
  }
  if (listed > RANGES_LISTED)
    g_string_append_printf (text, " and %u more", listed - RANGES_LISTED);
  if (state == STATE_LATE && !is_sync && !strategy_traits (status->query).irreplaceable)
    g_string_append (text, strategy_traits (status->query).repairs
                               ? " (`tidemark run` repairs them)"
                               : " (`tidemark backfill` takes the late data in)");
  if (state == STATE_INCOMPLETE)
    g_string_append (text, " (an upstream table lacks some of the periods that they read)");
  if (state == STATE_STALE && (is_sync || strategy_traits (status->query).cadence == CADENCE_EACH))
    g_string_append_printf (text, " (`tidemark backfill %s --stale` redoes them)",
                            status->query->word);
}

static void
print_details (const Status *status)
{
  g_autoptr (GString) text = g_string_new (NULL);

  for (int state = STATE_COUNT - 1; state >= STATE_EXPIRED; state--)
    if (status->counts[state] > 0 && state != STATE_PARTIAL)
      append_ranges (text, status, (PeriodState) state);
  if (status->backfill.start < status->backfill.end) {
    g_autofree char *command = backfill_command (status->query, status->backfill);
    g_string_append_printf (text_next (text, "\n"), "a backfill is unfinished; `%s` resumes it",
                            command);
  }
  if (status->history != NULL)
    g_string_append_printf (text_next (text, "\n"), "history before %s is still to be copied",
                            status->history);
  if (status->error != NULL)
    g_string_append (text_next (text, "\n"), status->error);
  if (text->len == 0)
    return;
  putchar ('\n');
  terminal_write (stdout, STYLE_BOLD, status->query->name);
  putchar ('\n');
  terminal_detail (STYLE_PLAIN, text->str);
}

static void
print_lateness (const GArray *sources)
{
  static const char *const headings[] = { "SOURCE", ">LATE CHANGES", ">ROWS", ">MEDIAN",
                                          ">95%",   ">LONGEST",      NULL };
  g_autoptr (Table) table = table_new (headings);

  for (guint i = 0; i < sources->len; i++) {
    const Lateness *source = &g_array_index (sources, Lateness, i);
    const gint64 spans[] = { source->median, source->p95, source->longest };
    table_add (table, STYLE_PLAIN, source->source);
    table_take (table, text_number (source->changes));
    table_take (table, text_number (source->rows));
    for (gsize s = 0; s < G_N_ELEMENTS (spans); s++)
      table_take (table, source->changes > 0 ? span_format (spans[s]) : g_strdup ("-"));
  }
  putchar ('\n');
  table_print (table);
  printf ("%show long after its end a period's source was found changed%s\n", style (STYLE_DIM),
          style (STYLE_PLAIN));
}

static void
print_text (const GArray *all, const GArray *orphans, const GArray *sources, Instant now)
{
  static const char *const headings[] = { "QUERY",    "STRATEGY", "EVERY",   "STATE", "NEWEST",
                                          "LAST RUN", "NEXT DUE", "PERIODS", NULL };
  g_autoptr (Table) table = table_new (headings);
  g_autoptr (GString) legend = g_string_new (NULL);
  gboolean drawn[STATE_COUNT] = { 0 };

  for (guint i = 0; i < all->len; i++)
    add_row (table, &g_array_index (all, Status, i), now, drawn);
  table_print (table);
  for (int state = 0; state < STATE_COUNT; state++)
    if (drawn[state])
      g_string_append_printf (text_next (legend, "  "), "%s%s%s %s", style (looks[state].style),
                              looks[state].glyph, style (STYLE_PLAIN), period_state_names[state]);
  if (legend->len > 0)
    puts (legend->str);
  for (guint i = 0; i < all->len; i++)
    print_details (&g_array_index (all, Status, i));
  orphans_print (orphans);
  if (sources->len > 0)
    print_lateness (sources);
}

static void
print_json (const GArray *all, const GArray *orphans, const GArray *sources)
{
  json_t *queries = json_array ();

  for (guint i = 0; i < all->len; i++)
    json_array_append_new (queries, status_json (&g_array_index (all, Status, i)));
  json_print (json_pack ("{so so so}", "queries", queries, "orphans", orphans_json (orphans),
                         "sources", lateness_json (sources)));
}

int
command_status (const Invocation *invocation, GError **error)
{
  g_autoptr (Session) session =
      invocation_session (invocation, (Request){ .due_only = TRUE }, ACCESS_READ, error);
  g_autoptr (GArray) all = session != NULL ? inspect_status (session, error) : NULL;
  g_autoptr (GArray) sources = all != NULL ? inspect_lateness (session, error) : NULL;

  if (sources == NULL)
    return EXIT_FAILED;
  g_autoptr (GArray) orphans = *invocation->arguments->names == NULL
                                   ? orphans_find (session, error)
                                   : g_array_new (FALSE, FALSE, sizeof (Orphan));
  if (orphans != NULL && invocation->arguments->json)
    print_json (all, orphans, sources);
  else if (orphans != NULL)
    print_text (all, orphans, sources, invocation->now);
  return EXIT_OK;
}
