#include "run/board.h"

#include "base/text.h"
#include "project/watch.h"

/* A query whose run is under way does not count as behind at once. */
#define GRACE (5 * MINUTE)

Edition *
edition_new (Project *project)
{
  Edition *edition = g_atomic_rc_box_new (Edition);
  edition->project = project;
  return edition;
}

Edition *
edition_ref (Edition *edition)
{
  return g_atomic_rc_box_acquire (edition);
}

static void
edition_clear (gpointer edition)
{
  project_free (((Edition *) edition)->project);
}

void
edition_unref (Edition *edition)
{
  g_atomic_rc_box_release_full (edition, edition_clear);
}

static Order *
order_new (const Request *request, guint64 ticket)
{
  Order *order = g_new0 (Order, 1);

  *order = (Order){ .request = *request, .ticket = ticket, .not_before = TIME_MIN };
  order->request.from = g_strdup (request->from);
  order->request.to = g_strdup (request->to);
  return order;
}

void
order_free (Order *order)
{
  g_free ((char *) order->request.from);
  g_free ((char *) order->request.to);
  g_free (order->error);
  g_free (order);
}

static Slot *
slot_new (void)
{
  Slot *slot = g_new0 (Slot, 1);

  slot->check_at = slot->run_at = slot->status.next_due = TIME_MAX;
  slot->settled_at = slot->status.last_run = slot->status.built_until = TIME_MIN;
  return slot;
}

static void
slot_free (gpointer data)
{
  Slot *slot = data;

  if (slot == NULL)
    return;
  status_clear (&slot->status);
  g_clear_pointer (&slot->notes, g_ptr_array_unref);
  g_clear_pointer (&slot->run, order_free);
  g_clear_pointer (&slot->backfill, order_free);
  g_free (slot->unreadable);
  g_free (slot->error);
  g_free (slot);
}

void
event_free (gpointer data)
{
  Event *event = data;

  g_free (event->query);
  g_free (event->steps);
  g_free (event->error);
  g_free (event);
}

void
board_clear (Board *board)
{
  g_clear_pointer (&board->slots, g_ptr_array_unref);
  g_clear_pointer (&board->edition, edition_unref);
  g_queue_clear_full (&board->events, event_free);
  g_free (board->broken);
  g_free (board->notice);
}

Slot *
board_find (const Board *board, const char *name)
{
  const Query *query =
      board->edition != NULL ? g_hash_table_lookup (board->edition->project->by_name, name) : NULL;
  return query != NULL && g_str_equal (query->name, name) ? ITEM (board->slots, query->index)
                                                          : NULL;
}

const char *
slot_state (const Slot *slot, Instant now)
{
  const char *health = slot->status.health;

  if (slot->unreadable != NULL)
    return slot->is_cut_off ? "unreachable" : "failed";
  if (health == NULL)
    return "checking";
  if (text_among (health, "failed held changed"))
    return health;
  if (slot->last == OUTCOME_FAILED || slot->last == OUTCOME_BLOCKED)
    return outcome_names[slot->last];
  return slot->status.next_due < now - GRACE && !g_str_equal (health, "new") ? "behind" : health;
}

Instant
slot_next_run (const Slot *slot)
{
  return slot->work == WORK_NONE ? MIN (slot->run_at, slot->check_at) : slot->status.next_due;
}

static void
review (Slot *slot, Instant now)
{
  slot->needs_survey = TRUE;
  slot->check_at = now;
}

void
board_adopt (Board *board, Edition *edition, Instant now)
{
  const GPtrArray *queries = edition->project->queries;
  GPtrArray *slots = g_ptr_array_new_full (queries->len, slot_free);
  guint64 config_stamp = project_stamp_config ();

  for (guint i = 0; i < queries->len; i++) {
    const Query *query = ITEM (queries, i);
    Slot *known = board_find (board, query->name), *slot = known != NULL ? known : slot_new ();
    guint64 stamp = project_stamp_file (query->file);

    if (known != NULL)
      ITEM (board->slots, known->query->index) = NULL;
    if (known == NULL || stamp != slot->stamp || config_stamp != board->config_stamp) {
      review (slot, now);
      /* The edit may be the fix. */
      if (slot->setbacks > 0)
        slot->run_at = now;
      slot->setbacks = 0;
    }
    slot->query = slot->status.query = query;
    slot->stamp = stamp;
    g_ptr_array_add (slots, slot);
  }
  g_clear_pointer (&board->slots, g_ptr_array_unref);
  g_clear_pointer (&board->edition, edition_unref);
  g_clear_pointer (&board->broken, g_free);
  board->slots = slots;
  board->edition = edition;
  board->config_stamp = config_stamp;
  board->version++;
}

void
board_refresh (Board *board, Instant now)
{
  for (guint i = 0; i < board->slots->len; i++)
    review (ITEM (board->slots, i), now);
}

guint64
board_order (Board *board, Slot *slot, const Request *request)
{
  Order **order = request->command == COMMAND_BACKFILL ? &slot->backfill : &slot->run;

  if (*order != NULL && (!(*order)->paused || slot->work == WORK_BACKFILL))
    return 0;
  g_clear_pointer (order, order_free);
  *order = order_new (request, ++board->serial);
  board->version++;
  return (*order)->ticket;
}

gboolean
error_is_outage (const GError *error)
{
  return error != NULL && (error->code == ERROR_ENGINE || error->code == ERROR_TRANSIENT);
}

void
board_set_status (Board *board, Slot *slot, Status *status, const GError *error)
{
  /* Only a survey reads when it last ran. */
  slot->needs_survey |= slot->is_cut_off && error == NULL && slot->work != WORK_SURVEY;
  slot->is_cut_off = error_is_outage (error);
  slot->revision = ++board->serial;
  board->version++;
  g_set_str (&slot->unreadable, error != NULL ? error->message : NULL);
  if (error != NULL)
    return;

  status->last_run = MAX (status->last_run, slot->status.last_run);
  status_clear (&slot->status);
  slot->status = *status;
  slot->status.query = slot->query;
  *status = (Status){ 0 };

  /* Only a survey takes one up: a run may see one that is still going on elsewhere. */
  Period range = slot->status.backfill;
  if (slot->work == WORK_SURVEY && slot->backfill == NULL && range.start < range.end)
    slot->backfill = order_new (&(Request){ .command = COMMAND_BACKFILL, .range = range }, 0);
  if (slot->work != WORK_BACKFILL && slot->backfill != NULL && slot->backfill->paused
      && range.start >= range.end)
    g_clear_pointer (&slot->backfill, order_free);
}

void
board_pause (Board *board, Slot *slot)
{
  Period begun = slot->status.backfill;

  if (slot->backfill == NULL)
    return;
  slot->backfill->paused = TRUE;
  if (slot->work != WORK_BACKFILL && begun.start >= begun.end)
    g_clear_pointer (&slot->backfill, order_free);
  board->version++;
}
