/* When an imported query runs. */
#include "project/draft.h"

#define DEFAULT_SCHEDULE "every 24 hours"

/* BigQuery counts such an interval from a time that the schedule does not give. */
static gboolean
needs_anchor (const Cron *cron)
{
  return g_regex_match_simple ("^every (\\d+ )?(min|mins|minutes?|hours?|days?)$", cron->text, 0,
                               0);
}

static Instant
find_anchor (Draft *draft, const Cron *cron, Instant now)
{
  const ScheduledQuery *config = draft->config;

  if (config->next_run != TIME_MIN || config->start != TIME_MIN)
    return config->next_run != TIME_MIN ? config->next_run : config->start;
  draft_note (draft, "the config does not say where `%s` counts from, so it counts from %s",
              cron->text, config->updated != TIME_MIN ? "its last update" : "midnight");
  return config->updated != TIME_MIN ? config->updated : floor_to (now, DAY);
}

static const Cron *
anchor_interval (const Cron *cron, Instant anchor)
{
  g_autofree char *time = wall_format (anchor, cron->mean_gap == DAY ? "%H:%M" : "%F %H:%M");
  g_autofree char *text = cron->mean_gap == DAY ? g_strconcat ("every day ", time, NULL)
                                                : g_strconcat (cron->text, " from ", time, NULL);
  const Cron *anchored = cron_find (text, NULL);

  return cron->mean_gap != DAY && cron_equal (cron, anchored) ? cron : anchored;
}

static const Cron *
find_cron (Draft *draft, Instant now)
{
  const ScheduledQuery *config = draft->config;
  g_autoptr (GError) cause = NULL;

  if (config->on_demand) {
    draft_disable (draft, "it ran on demand, and here every query has a schedule; give it one");
    return NULL;
  }
  const Cron *cron =
      cron_find (config->schedule != NULL ? config->schedule : DEFAULT_SCHEDULE, &cause);
  if (cron == NULL) {
    draft_disable (draft, "its schedule `%s` needs a `cron`: %s", config->schedule, cause->message);
    return NULL;
  }
  return needs_anchor (cron) ? anchor_interval (cron, find_anchor (draft, cron, now)) : cron;
}

void
draft_choose_timing (Draft *draft, Instant now)
{
  const ScheduledQuery *config = draft->config;
  Timing *timing = &draft->timing;
  const Zone *utc = zone_utc ();

  if (config->disabled)
    draft_disable (draft, "it is disabled in BigQuery");
  timing->cron = find_cron (draft, now);
  if (timing->cron == NULL)
    return;

  /* A firing falls on a whole minute, where BigQuery keeps its start's seconds. */
  timing->first = cron_next (timing->cron, utc, MAX (now, floor_to (config->start, MINUTE) - 1));
  timing->last =
      config->end != TIME_MAX ? cron_floor (timing->cron, utc, config->end - 1) : TIME_MAX;
  if (timing->last < timing->first)
    draft_disable (draft, "its schedule has ended");

  Instant expected = floor_to (config->next_run, MINUTE);
  if (config->next_run != TIME_MIN && cron_floor (timing->cron, utc, expected) != expected) {
    g_autofree char *time = instant_format (config->next_run, utc);
    draft_note (draft, "BigQuery meant to run it next at %s, when this `cron` does not fire", time);
  }
}
