/* Plans for the strategies that owe every period. */
#include "plan/internal.h"

#define SOURCE_MARKS (MARK_EXPIRED | MARK_HELD | MARK_STALE)

/* A period of the query, with what is known of it and what is decided. */
typedef struct {
  Period period;
  const PeriodRecord *record; /* NULL if the ledger has none */
  Verdict verdict;            /* of a built period */
  Why why;
  gint64 marks; /* for the task */
  gboolean built, wanted;
} Slot;

typedef struct {
  Planner *planner;
  const Traits *traits;
  GArray *slots; /* Slot, by start */
  Period owed;
  Instant final_until; /* periods that end by then are closed and past their delay */
  gboolean mass_loss;
} Walk;

#define SLOT(walk, index) (&g_array_index ((walk)->slots, Slot, (index)))

Period
plan_each_span (const Situation *situation)
{
  const Query *query = situation->query;
  const Request *request = situation->request;
  Period owed = plan_owed_span (query, &situation->traits, situation->record, request->now);

  if (query->start == TIME_MIN) {
    Instant beginning = assess_beginning (situation);
    const QueryRecord *old = situation->rebuilds;
    if (request->command == COMMAND_BACKFILL && !request->stale)
      beginning = MIN (beginning, request->range.start);
    if (old != NULL && old->periods->len > 0 && record_period (old, 0)->period.start != TIME_MIN)
      beginning = MIN (beginning, record_period (old, 0)->period.start);
    if (beginning < owed.start || (beginning != TIME_MAX && situation->record->periods->len == 0))
      owed.start =
          MIN (calendar_floor (&query->calendar, MAX (beginning, TIME_MIN + 400 * DAY)), owed.end);
  }
  return owed;
}

static void
add_slot (Walk *walk, Period period, const PeriodRecord *record)
{
  Slot slot = { .period = period,
                .record = record,
                .built = record && (record->marks & MARK_BUILT) };

  if (slot.built)
    slot.verdict = assess_built (walk->planner->situation, record);
  g_array_append_val (walk->slots, slot);
}

/* Every period that is owed or in the ledger. */
static void
list_slots (Walk *walk)
{
  const Query *query = walk->planner->query;
  const QueryRecord *record = walk->planner->record;
  Instant next = walk->owed.start;
  guint lost_most = 0, drained = 0;

  if (query->base != NULL && record_find (record, TIME_MIN) == NULL
      && query->start <= walk->final_until)
    add_slot (walk, (Period){ TIME_MIN, query->start }, NULL);
  for (guint i = 0; i <= record->periods->len; i++) {
    const PeriodRecord *known = i < record->periods->len ? record_period (record, i) : NULL;
    while (next < MIN (walk->owed.end, known != NULL ? known->period.start : TIME_MAX)) {
      Period period = { next, calendar_next (&query->calendar, next) };
      add_slot (walk, period, NULL);
      next = period.end;
    }
    if (known != NULL) {
      add_slot (walk, known->period, known);
      next = MAX (next, known->period.end);

      /* A nightly purge takes a little at a time, so the losses just before this one count too. */
      const Verdict *verdict = &SLOT (walk, walk->slots->len - 1)->verdict;
      drained += ((known->marks & MARK_DRAINED) != 0) + ((known->marks & MARK_DRAINED_AGAIN) != 0);
      if (verdict->presumed || ((verdict->lost_most || verdict->eroded) && !verdict->expired)) {
        lost_most += 1 + drained;
        drained = 0;
      } else if (verdict->had_rows && !(known->marks & MARK_DRAINED)) {
        drained = 0;
      }
    }
  }
  walk->mass_loss = walk->traits->holds_loss && lost_most >= MASS_LOSS;
}

static gboolean
is_owed (const Walk *walk, const Slot *slot)
{
  return slot->period.start == TIME_MIN
         || (slot->period.start >= walk->owed.start && slot->period.start < walk->owed.end);
}

static gboolean
is_unfinished (const Slot *slot)
{
  return !slot->built || (slot->record->marks & MARK_PARTIAL);
}

static gboolean
is_held (const Walk *walk, const Slot *slot)
{
  return walk->mass_loss && slot->verdict.lost_some && !slot->verdict.expired;
}

static gboolean
is_protected (const Walk *walk, const Slot *slot)
{
  return slot->verdict.expired || is_held (walk, slot);
}

static void
want (Slot *slot, Why why)
{
  if (!slot->wanted)
    slot->why = why;
  slot->wanted = TRUE;
}

static gboolean
is_in_backfill (const Walk *walk, const Slot *slot)
{
  const Planner *planner = walk->planner;
  Period range = planner->request->range;
  const BackfillRecord *begun = &planner->record->state.backfill;
  gboolean resumes = begun->range.start == range.start && begun->range.end == range.end
                     && begun->sql_hash == planner->query->sql_hash && !planner->request->force;

  if (slot->period.end <= range.start || slot->period.start >= range.end)
    return FALSE;
  if (planner->request->stale)
    return slot->built && !walk->traits->irreplaceable
           && (slot->verdict.stale || plan_is_stale (planner->query, slot->record));
  return !resumes || slot->period.start >= begun->done_until || !slot->built
         || (slot->record->marks & MARK_FAILED);
}

/* Another fingerprint method says nothing of the rows. Building the period again is sure, and
 * harmless where its result depends on nothing but its own source rows. */
static gboolean
can_recheck (const Walk *walk, const Slot *slot)
{
  const Query *query = walk->planner->query;
  const Body *body = query_body (query, slot->period.start);

  for (guint i = 0; i < body->inputs->len; i++) {
    const Input *input = g_ptr_array_index (body->inputs, i);
    if (input->kind != READ_PERIOD || input->guessed)
      return FALSE;
  }
  return !body->reads_opaque && !plan_is_stale (query, slot->record);
}

static void
want_for_run (const Walk *walk, Slot *slot)
{
  const Planner *planner = walk->planner;
  const Traits *traits = walk->traits;
  gboolean rewrites = !traits->irreplaceable && traits->has_table;

  if (is_unfinished (slot)) {
    if (is_owed (walk, slot)
        && !(slot->built && period_awaits_firing (planner->situation, slot->record)
             && !plan_is_lost (planner->situation, slot->record)))
      want (slot, slot->built ? WHY_FINISH : WHY_NEW);
    return;
  }
  if (rewrites && plan_is_lost (planner->situation, slot->record))
    want (slot, WHY_RESTORE);
  if (traits->repairs && slot->verdict.changed)
    want (slot, WHY_REPAIR);
  if (traits->repairs && slot->verdict.pending)
    want (slot, WHY_UPSTREAM);
  if (rewrites && (slot->record->marks & MARK_INCOMPLETE)) {
    Readiness readiness = upstream_readiness (planner->situation, slot->period);
    if (readiness.waits_for == NULL && !readiness.incomplete)
      want (slot, WHY_UPSTREAM);
  }
  if (traits->repairs && slot->verdict.incomparable && can_recheck (walk, slot))
    want (slot, WHY_RECHECK);
}

static void
choose (Walk *walk)
{
  const Request *request = walk->planner->request;
  Slot *newest = NULL;

  for (guint i = 0; i < walk->slots->len; i++) {
    Slot *slot = SLOT (walk, i);
    if (request->command != COMMAND_BACKFILL)
      want_for_run (walk, slot);
    else if ((slot->built || is_owed (walk, slot)) && is_in_backfill (walk, slot))
      want (slot, request->stale ? WHY_STALE : WHY_BACKFILL);
    if (is_owed (walk, slot))
      newest = slot;
  }
  if (request->force && request->command == COMMAND_RUN && newest != NULL
      && !walk->traits->irreplaceable)
    want (newest, WHY_FORCE);
}

/* Decides whether a wanted period can be built now, and says why not. Returns FALSE if later
 * periods of an ordered strategy must wait for it. */
static gboolean
admit (Walk *walk, guint index)
{
  Planner *planner = walk->planner;
  Slot *slot = SLOT (walk, index);
  gboolean follows_built =
      index > 0 && (SLOT (walk, index - 1)->built || SLOT (walk, index - 1)->wanted);
  const Input *expired =
      slot->built ? NULL : assess_gap (planner->situation, slot->period, follows_built);

  slot->wanted = FALSE;
  if (slot->built && is_protected (walk, slot))
    return TRUE;
  if (expired != NULL) {
    PeriodRecord gap = { .period = slot->period };
    if (slot->record == NULL || slot->record->marks != MARK_EXPIRED || slot->why == WHY_BACKFILL)
      planner_note (planner, FINDING_GAP, expired->name, slot->period, 0);
    planner_mark (planner, slot->record != NULL ? slot->record : &gap, MARK_EXPIRED);
    return TRUE;
  }
  if (!slot->built && walk->mass_loss && assess_is_empty (planner->situation, slot->period)) {
    planner_note (planner, FINDING_WAITING, NULL, slot->period, 0);
    return FALSE;
  }

  Readiness readiness = upstream_readiness (planner->situation, slot->period);
  if (readiness.waits_for != NULL && !planner->query->partial) {
    planner_note (planner, FINDING_WAITING, readiness.waits_for->name, slot->period, 0);
    return FALSE;
  }
  gboolean is_partial =
      readiness.waits_for != NULL || (slot->period.end > walk->final_until && is_unfinished (slot));
  slot->marks = (is_partial ? MARK_PARTIAL : 0) | (readiness.incomplete ? MARK_INCOMPLETE : 0);
  if (slot->built && slot->verdict.row_change <= 0 && !planner->request->accept_loss)
    slot->marks |= slot->record->marks & (MARK_DRAINED | MARK_DRAINED_AGAIN);
  if (slot->verdict.lost_most || slot->verdict.eroded)
    slot->marks |= slot->marks & MARK_DRAINED ? MARK_DRAINED_AGAIN : MARK_DRAINED;
  if (is_partial && (slot->why == WHY_NEW || slot->why == WHY_FINISH))
    slot->why = WHY_PARTIAL;
  slot->wanted = TRUE;
  return TRUE;
}

static void
admit_all (Walk *walk)
{
  gboolean blocked = FALSE;

  for (guint i = 0; i < walk->slots->len; i++) {
    Slot *slot = SLOT (walk, i);
    if (blocked && is_unfinished (slot))
      slot->wanted = FALSE;
    else if (slot->wanted)
      blocked |= !admit (walk, i) && walk->traits->ordered;
  }
}

static void
add_lookback (Walk *walk)
{
  const Query *query = walk->planner->query;
  Instant end = MIN (walk->final_until, walk->owed.end);
  Instant start = calendar_back (&query->calendar, end, query->lookback);
  gboolean has_new = FALSE;

  for (guint i = walk->slots->len; i > 0 && SLOT (walk, i - 1)->period.start >= start; i--) {
    const Slot *slot = SLOT (walk, i - 1);
    has_new |= slot->wanted && (slot->why == WHY_NEW || slot->why == WHY_FINISH);
  }
  for (guint i = walk->slots->len; has_new && i > 0 && SLOT (walk, i - 1)->period.start >= start;
       i--) {
    Slot *slot = SLOT (walk, i - 1);
    if (!slot->wanted && !is_unfinished (slot) && slot->period.end <= end && is_owed (walk, slot)) {
      want (slot, WHY_LOOKBACK);
      admit (walk, i - 1);
    }
  }
}

/* The first slot that a replay of `index` has to build: the one after the nearest checkpoint. */
static guint
replay_start (const Walk *walk, guint index, Instant newest)
{
  while (walk->traits->carries && index > 0) {
    const Slot *before = SLOT (walk, index - 1);
    if (before->built && carry_has_checkpoint (walk->planner->query, before->period, newest))
      break;
    index--;
  }
  return index;
}

static gboolean
replay_is_possible (const Walk *walk, guint from)
{
  for (guint i = from; walk->traits->carries && i < walk->slots->len; i++)
    if (SLOT (walk, i)->built && is_protected (walk, SLOT (walk, i)))
      return FALSE;
  return TRUE;
}

/* A version that was removed or changed uncovers one of any earlier period, and a fingerprint
 * cannot tell that rows were only added. */
static gboolean
may_uncover_rows (const Walk *walk)
{
  for (guint i = 0; !walk->traits->carries && i < walk->slots->len; i++) {
    const Slot *slot = SLOT (walk, i);
    if (slot->wanted && slot->verdict.changed)
      return TRUE;
  }
  return FALSE;
}

static void
add_replay (Walk *walk)
{
  const PeriodRecord *newest = record_built_before (walk->planner->record, TIME_MAX);
  gboolean from_first = may_uncover_rows (walk);

  if (!walk->traits->ordered && !from_first)
    return;
  for (guint i = 0; newest != NULL && i < walk->slots->len
                    && SLOT (walk, i)->period.start <= newest->period.start;
       i++) {
    Slot *slot = SLOT (walk, i);
    if (!slot->wanted)
      continue;
    guint from = from_first ? 0 : replay_start (walk, i, newest->period.start);
    if (!replay_is_possible (walk, from)) {
      slot->wanted = FALSE;
      planner_note (walk->planner, FINDING_STUCK, NULL, slot->period, slot->verdict.row_change);
      continue;
    }
    for (; from < walk->slots->len; from++) {
      Slot *later = SLOT (walk, from);
      if (later->built && !later->wanted && !is_protected (walk, later)) {
        want (later, WHY_REPLAY);
        later->marks = later->record->marks & (MARK_PARTIAL | MARK_INCOMPLETE);
      }
    }
    return;
  }
}

static Arrival
find_arrival (const Walk *walk, const Slot *slot)
{
  const Verdict *verdict = &slot->verdict;
  Arrival arrival = { NULL, slot->period, walk->planner->request->now, verdict->own_change };

  /* With `reach`, an unchanged count may only be the echo of a change in an earlier period. */
  if (!verdict->changed || verdict->cause == NULL || verdict->cause->producer != NULL
      || is_unfinished (slot) || slot->period.start == TIME_MIN
      || (verdict->own_change == 0 && walk->planner->query->reach > 0))
    return arrival;
  arrival.source = g_intern_string (verdict->cause->name);
  return arrival;
}

/* Brings the marks of a built period that is left alone up to date, and reports what is new. */
static void
leave (Walk *walk, const Slot *slot)
{
  Planner *planner = walk->planner;
  const Verdict *verdict = &slot->verdict;
  const char *cause = verdict->cause != NULL ? verdict->cause->name : NULL;
  gint64 old = slot->record->marks;
  gboolean is_asked = planner->request->command == COMMAND_BACKFILL && is_in_backfill (walk, slot);
  PeriodRecord kept = *slot->record;

  if (slot->record->sql_hash != query_sql_hash (planner->query, slot->period.start)
      && !verdict->expired && !walk->traits->irreplaceable
      && planner->request->command == COMMAND_RUN)
    planner_note (planner, FINDING_OLDER_SQL, NULL, slot->period, 0);
  kept.marks &= verdict->looked ? ~SOURCE_MARKS : ~(MARK_EXPIRED | MARK_HELD);
  kept.marks |= verdict->stale && !verdict->expired ? MARK_STALE : 0;
  if (!verdict->changed && planner->record->state.backfill.range.end == 0)
    kept.marks &= ~MARK_FAILED;
  if (plan_is_lost (planner->situation, slot->record)
      && (is_protected (walk, slot) || walk->traits->irreplaceable)) {
    planner_give_up (planner, slot->record);
    return;
  }
  if (verdict->expired) {
    kept.marks |= MARK_EXPIRED;
    if (!(old & MARK_EXPIRED) || verdict->remnant || is_asked)
      planner_note (planner, FINDING_EXPIRED, cause, slot->period, 0);
  } else if (is_held (walk, slot)) {
    kept.marks |= MARK_HELD;
    planner_note (planner, walk->traits->repairs || is_asked ? FINDING_HELD : FINDING_LATE, cause,
                  slot->period, verdict->own_change);
  } else if (verdict->changed && !walk->traits->repairs && !is_unfinished (slot)) {
    kept.marks |= MARK_LATE;
    planner_note (planner, FINDING_LATE, cause, slot->period, verdict->row_change);
    Arrival arrival = find_arrival (walk, slot);
    g_array_append_vals (planner->plan->change->arrivals, &arrival, arrival.source != NULL);
    assess_rebase (planner->situation, kept, TRUE, planner->plan->change);
    return;
  } else if (verdict->incomparable && !verdict->changed
             && planner->request->command == COMMAND_RUN) {
    kept.marks |= walk->traits->repairs || verdict->stale ? MARK_UNSURE : 0;
    assess_rebase (planner->situation, kept, FALSE, planner->plan->change);
    return;
  } else if (verdict->changed) {
    kept.marks |= MARK_LATE;
  }
  if ((kept.marks & MARK_STALE) && !(old & MARK_STALE))
    planner_note (planner, FINDING_STALE, cause, slot->period, 0);
  planner_mark (planner, slot->record, kept.marks);
}

void
plan_each (Planner *planner)
{
  const Query *query = planner->query;
  g_autoptr (GArray) slots = g_array_new (FALSE, FALSE, sizeof (Slot));
  Walk walk = {
    .planner = planner,
    .traits = &planner->situation->traits,
    .slots = slots,
    .owed = plan_each_span (planner->situation),
    .final_until = plan_final_until (query, planner->request->now),
  };

  list_slots (&walk);
  choose (&walk);
  admit_all (&walk);
  if (planner->request->command == COMMAND_RUN)
    add_lookback (&walk);
  if (walk.traits->replays)
    add_replay (&walk);

  for (guint i = 0; i < slots->len; i++) {
    const Slot *slot = SLOT (&walk, i);
    if (slot->wanted) {
      Task *task = planner_add_task (planner, slot->period, slot->why, slot->marks, &slot->verdict);
      task->arrival = find_arrival (&walk, slot);
    } else if (slot->built) {
      leave (&walk, slot);
    }
  }
}
