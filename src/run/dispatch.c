/* Which queries start next, and together. */
#include "base/text.h"
#include "run/board.h"

enum { MOST_BATCHES = 8 }; /* at once, on one connection */

#define SLOT(board, index) ((Slot *) ITEM ((board)->slots, (index)))
#define UPSTREAM(slot, at) (((const Query *) ITEM ((slot)->query->upstream, (at)))->index)

static Instant
due_at (const Slot *slot)
{
  return MIN (slot->run_at, slot->check_at);
}

gboolean
slot_is_due (const Slot *slot, Instant now)
{
  return due_at (slot) <= now || slot->run != NULL;
}

/* Each picker marks the slots that it takes, and says what work they are taken for. */
typedef WorkKind (*Picker) (const Board *board, Instant now, gboolean *taken, Order **order);

/* One connection at a time, so that one which is down holds up no other. */
static WorkKind
pick_survey (const Board *board, Instant now, gboolean *taken, Order **order)
{
  const Connection *connection = NULL;

  (void) now;
  (void) order;
  for (guint i = 0; i < board->slots->len; i++) {
    const Slot *slot = SLOT (board, i);
    taken[i] = slot->needs_survey && slot->work == WORK_NONE
               && (connection == NULL || connection == slot->query->connection);
    connection = taken[i] ? slot->query->connection : connection;
  }
  return connection != NULL ? WORK_SURVEY : WORK_NONE;
}

static WorkKind
pick_ordered_run (const Board *board, Instant now, gboolean *taken, Order **order)
{
  (void) now;
  for (guint i = 0; i < board->slots->len; i++)
    if (SLOT (board, i)->run != NULL && SLOT (board, i)->work == WORK_NONE) {
      taken[i] = TRUE;
      *order = SLOT (board, i)->run;
      return WORK_RUN;
    }
  return WORK_NONE;
}

/* Queries that fell due after this instant wait for the slot. One turn is enough, so that a query
 * which is always running cannot starve its readers. */
static Instant
holds_from (const Slot *slot, Instant now)
{
  gboolean is_live = slot->work != WORK_NONE && slot->work != WORK_BACKFILL;

  if (!is_live && !slot_is_due (slot, now))
    return TIME_MAX;
  return slot->last == OUTCOME_FAILED && is_live ? TIME_MIN : slot->settled_at;
}

/* As in `run`, a query whose upstream has failed is blocked unless that now succeeds. */
static void
take_failed_upstream (const Board *board, gboolean *taken)
{
  g_autofree gboolean *is_read = g_new0 (gboolean, board->slots->len);

  for (guint i = board->slots->len; i-- > 0;) {
    const Slot *slot = SLOT (board, i);
    taken[i] |= is_read[i] && slot->last == OUTCOME_FAILED && slot->work == WORK_NONE;
    for (guint up = 0; (taken[i] || is_read[i]) && up < slot->query->upstream->len; up++)
      is_read[UPSTREAM (slot, up)] = TRUE;
  }
}

static gboolean
is_full (const Board *board, const Connection *connection)
{
  g_autoptr (GHashTable) batches = g_hash_table_new (g_int64_hash, g_int64_equal);

  for (guint i = 0; i < board->slots->len; i++)
    if (SLOT (board, i)->work != WORK_NONE && SLOT (board, i)->query->connection == connection)
      g_hash_table_add (batches, &SLOT (board, i)->batch);
  return g_hash_table_size (batches) >= MOST_BATCHES;
}

/* By the minute, by the hour, or slower. At midnight all are due, and a frequent query that queued
 * behind the daily ones would miss its next turns. */
static int
pace (const Query *query)
{
  gint64 length = calendar_typical_length (&query->calendar);
  return (length >= HOUR) + (length >= DAY);
}

/* The due queries of one connection and pace, and those elsewhere that read them. They share their
 * looks at sources. */
static WorkKind
pick_due (const Board *board, Instant now, gboolean *taken, Order **order)
{
  g_autofree Instant *held_from = g_new (Instant, board->slots->len);
  g_autofree gboolean *follows = g_new0 (gboolean, board->slots->len);
  const Connection *full = NULL;
  const Query *first = NULL;
  WorkKind work = WORK_NONE;

  (void) order;
  for (guint i = 0; i < board->slots->len; i++) {
    const Slot *slot = SLOT (board, i);
    WorkKind wanted = slot->run_at <= now ? WORK_RUN : WORK_CHECK;

    held_from[i] = TIME_MAX;
    for (guint at = 0; at < slot->query->upstream->len; at++) {
      guint up = UPSTREAM (slot, at);
      held_from[i] = MIN (held_from[i], held_from[up]);
      held_from[i] = MIN (held_from[i], taken[up] ? TIME_MAX : holds_from (SLOT (board, up), now));
      follows[i] |= taken[up] || follows[up];
    }
    if (slot->work != WORK_NONE || due_at (slot) > now || held_from[i] < due_at (slot))
      continue;
    if (first == NULL
        && (slot->query->connection == full || is_full (board, slot->query->connection))) {
      full = slot->query->connection;
      continue;
    }
    if (first == NULL) {
      first = slot->query;
      work = wanted;
    }
    taken[i] = wanted == work && pace (slot->query) == pace (first)
               && (slot->query->connection == first->connection || follows[i]);
  }
  if (work != WORK_NONE)
    take_failed_upstream (board, taken);
  return work;
}

/* One at a time, and the one that was asked for first. */
static WorkKind
pick_backfill (const Board *board, Instant now, gboolean *taken, Order **order)
{
  const Slot *next = NULL;

  for (guint i = 0; i < board->slots->len; i++) {
    const Slot *slot = SLOT (board, i);
    if (slot->work == WORK_BACKFILL)
      return WORK_NONE;
    if (slot->backfill != NULL && !slot->backfill->paused && slot->backfill->not_before <= now
        && slot->work == WORK_NONE && !slot_is_due (slot, now)
        && (next == NULL || slot->backfill->ticket < next->backfill->ticket))
      next = slot;
  }
  if (next == NULL)
    return WORK_NONE;
  taken[next->query->index] = TRUE;
  *order = next->backfill;
  return WORK_BACKFILL;
}

static void
claim (Slot *slot, const Batch *batch, const Order *order)
{
  slot->work = batch->work;
  slot->batch = batch->id;
  slot->ticket = order != NULL ? order->ticket : 0;
  slot->claimed_at = batch->request.now;
  slot->done = slot->total = 0;
  slot->gave_way = FALSE;
  if (batch->work == WORK_SURVEY)
    slot->needs_survey = FALSE;
  else if (batch->work != WORK_BACKFILL)
    slot->check_at = slot->run_at = TIME_MAX;
  if (order != NULL && order == slot->run)
    g_clear_pointer (&slot->run, order_free);
}

Batch *
board_claim (Board *board, Instant now)
{
  static const Picker pickers[] = { pick_survey, pick_ordered_run, pick_due, pick_backfill };
  g_autofree gboolean *taken = g_new0 (gboolean, board->slots->len);
  WorkKind work = WORK_NONE;
  Order *order = NULL;

  for (gsize i = 0; work == WORK_NONE && i < G_N_ELEMENTS (pickers); i++)
    work = pickers[i](board, now, taken, &order);
  if (work == WORK_NONE)
    return NULL;

  g_autoptr (GStrvBuilder) names = g_strv_builder_new ();
  Batch *batch = g_new (Batch, 1);
  *batch = (Batch){ .id = ++board->serial,
                    .work = work,
                    .request = order != NULL ? order->request : (Request){ .command = COMMAND_RUN },
                    .edition = edition_ref (board->edition) };
  batch->request.now = now;
  batch->request.due_only = work == WORK_SURVEY || work == WORK_CHECK;
  batch->request.from = g_strdup (batch->request.from);
  batch->request.to = g_strdup (batch->request.to);
  for (guint i = 0; i < board->slots->len; i++)
    if (taken[i]) {
      g_strv_builder_add (names, SLOT (board, i)->query->name);
      claim (SLOT (board, i), batch, order);
    }
  batch->names = g_strv_builder_end (names);
  board->version++;
  return batch;
}

void
batch_free (Batch *batch)
{
  g_free ((char *) batch->request.from);
  g_free ((char *) batch->request.to);
  g_strfreev (batch->names);
  edition_unref (batch->edition);
  g_free (batch);
}
