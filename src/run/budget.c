#include "run/budget.h"

#include "base/text.h"

/* Repairs leave this share of the room, and a commit's minimums, for what estimates do not cover.
 */
#define HEADROOM 0.1
#define COMMIT_MINIMUM (10 * LEAST_BILLED)

typedef struct {
  gint64 spent;         /* as its servers counted */
  gint64 logged;        /* of that */
  gint64 reserved;      /* in all, with what was spent before */
  gint64 last_reserved; /* the latest part of that */
  gboolean bills, is_counted, is_admitted;
  gboolean commit_is_logged; /* the commit under way has an entry of the log */
} Account;

struct Budget {
  GMutex lock;
  Account *accounts;  /* by Query.index */
  GHashTable *meters; /* Job to its engine's bytes_read, when that was last counted */
};

Budget *
budget_new (const Project *project)
{
  Budget *budget = g_new0 (Budget, 1);

  g_mutex_init (&budget->lock);
  budget->accounts = g_new0 (Account, project->queries->len);
  budget->meters = g_hash_table_new_full (NULL, NULL, NULL, g_free);
  return budget;
}

void
budget_free (Budget *budget)
{
  g_hash_table_unref (budget->meters);
  g_free (budget->accounts);
  g_mutex_clear (&budget->lock);
  g_free (budget);
}

/* The job's account, brought up to date. A `sync` has two jobs. The caller holds the lock. */
static Account *
read_account (const Job *job)
{
  Budget *budget = job->session->budget;
  Account *account = &budget->accounts[job->query->index];
  GHashTableIter meters;
  gpointer key, seen;

  for (g_hash_table_iter_init (&meters, budget->meters);
       g_hash_table_iter_next (&meters, &key, &seen);) {
    const Job *other = key;
    if (other->query != job->query)
      continue;
    account->spent += other->engine->bytes_read - *(gint64 *) seen;
    account->is_counted |= other->engine->bytes_read > 0;
    *(gint64 *) seen = other->engine->bytes_read;
  }
  return account;
}

double
budget_price (const Job *job)
{
  return job->engine->dialect->bills ? job->session->project->price_per_tib : NOT_BILLED;
}

/* Where the server bills, a job's own reservation is what it is spending now. */
static gint64
own_use (const Account *account)
{
  return account->bills ? account->spent : MAX (account->spent, account->reserved);
}

static Room
find_command_room (const Job *job, const Account *own, const Kept *kept)
{
  const Session *session = job->session;
  gint64 read = kept != NULL ? kept->read : 0, billed = kept != NULL ? kept->billed : 0;
  Room room = ALL_THE_ROOM;

  for (guint i = 0; i < session->selected->len; i++) {
    const Account *account =
        &session->budget->accounts[((const Query *) ITEM (session->selected, i))->index];
    gint64 used = account == own ? own_use (own) : MAX (account->spent, account->reserved);
    read += used;
    billed += account->bills ? used : 0;
  }
  room_narrow_for_command (&room, session_caps (session), session->project, budget_price (job),
                           read, billed);
  return room;
}

static Room
find_room (const Job *job, const Account *own, const Kept *kept)
{
  Room room = find_command_room (job, own, kept);

  if (!caps_are_given (session_caps (job->session)))
    room_narrow (&room, job->query->caps, "its", budget_price (job), own_use (own), own_use (own));
  if (kept != NULL && own->bills && room.bytes != UNCAPPED)
    room.bytes = MAX ((gint64) ((double) room.bytes * (1 - HEADROOM)) - COMMIT_MINIMUM, 0);
  return room;
}

void
budget_open_job (const Job *job)
{
  Budget *budget = job->session->budget;

  G_MUTEX_AUTO_LOCK (&budget->lock, locker);
  g_hash_table_insert (budget->meters, (Job *) job,
                       g_memdup2 (&job->engine->bytes_read, sizeof (gint64)));
  if (!job->engine->dialect->bills)
    return;
  Account *account = read_account (job);
  account->bills = account->is_counted = TRUE;
  Room room = find_room (job, account, NULL);
  room_enforce (&room, job->engine);
}

void
budget_close_job (const Job *job)
{
  G_MUTEX_AUTO_LOCK (&job->session->budget->lock, locker);
  read_account (job);
  g_hash_table_remove (job->session->budget->meters, job);
}

Room
budget_room (const Job *job)
{
  return budget_room_for_repairs (job, NULL);
}

Room
budget_room_for_repairs (const Job *job, const Kept *kept)
{
  G_MUTEX_AUTO_LOCK (&job->session->budget->lock, locker);
  return find_room (job, read_account (job), kept);
}

gboolean
budget_reserve (const Job *job, gint64 bytes, const Kept *kept, Room *room)
{
  G_MUTEX_AUTO_LOCK (&job->session->budget->lock, locker);
  Account *account = read_account (job);

  *room = find_room (job, account, kept);
  if (bytes > room->bytes)
    return FALSE;
  account->reserved = own_use (account) + bytes;
  account->last_reserved = bytes;
  account->is_admitted = TRUE;
  return TRUE;
}

void
budget_release (const Job *job, double unused)
{
  G_MUTEX_AUTO_LOCK (&job->session->budget->lock, locker);
  Account *account = read_account (job);

  account->reserved =
      account->bills ? 0 : account->reserved - (gint64) ((double) account->last_reserved * unused);
  account->last_reserved = 0;
}

gboolean
budget_continue (const Job *job, GError **error)
{
  if (!job->engine->dialect->bills)
    return TRUE;

  Room room = budget_room (job);
  room_enforce (&room, job->engine);
  if (room.bytes >= LEAST_BILLED)
    return TRUE;
  g_autofree char *cap = room_describe (&room);
  return fail (error, ERROR_REFUSED,
               "stopped: %s leaves less than the 10 MiB that a statement is billed" FIX
               "raise the cap; what was committed is kept, and the rest is still owed",
               cap);
}

gboolean
budget_is_ample (const Job *job, gint64 bytes)
{
  G_MUTEX_AUTO_LOCK (&job->session->budget->lock, locker);
  Room room = find_command_room (job, read_account (job), NULL);
  return room.bytes == UNCAPPED || room.used + bytes <= (room.used + room.bytes) / 100;
}

gboolean
budget_awaits (Session *session, const Query *query)
{
  G_MUTEX_AUTO_LOCK (&session->budget->lock, locker);
  return !session->budget->accounts[query->index].is_admitted;
}

void
budget_finish (Session *session, Outcome *outcome)
{
  G_MUTEX_AUTO_LOCK (&session->budget->lock, locker);
  Account *account = &session->budget->accounts[outcome->query->index];

  account->is_admitted = TRUE;
  outcome->spent = (Cost){ account->is_counted ? account->spent : BYTES_UNKNOWN, BYTES_UNKNOWN,
                           account->bills ? session->project->price_per_tib : NOT_BILLED };
}

void
budget_fill_entry (const Job *job, RunEntry *entry)
{
  G_MUTEX_AUTO_LOCK (&job->session->budget->lock, locker);
  Account *account = read_account (job);

  entry->has_bytes = account->is_counted;
  entry->bytes = account->spent - account->logged;
  entry->is_billed = account->bills;
  entry->price_per_tib = job->session->project->price_per_tib;

  /* A success's entry is lost if its commit fails, and its bytes then belong to the failure's. */
  account->commit_is_logged = text_same (entry->status, "ok");
  if (!account->commit_is_logged)
    account->logged = account->spent;
}

void
budget_note_commit (const Job *job)
{
  G_MUTEX_AUTO_LOCK (&job->session->budget->lock, locker);
  Account *account = read_account (job);

  if (account->commit_is_logged)
    account->logged = account->spent;
  account->commit_is_logged = FALSE;
}
