#include "ledger/journal.h"

#include "base/text.h"
#include "sql/quote.h"

#include <string.h>

enum {
  WHOLE_EVERY = 64,      /* revisions */
  LONGEST_PART = 200000, /* bytes; a statement or script may have a million */
};

#define PERIODS "periods"
#define WINDOWS "windows"
#define INTENT "intent"

static gboolean
insert_part (Engine *engine, const char *topic, gboolean is_whole, gint64 writer, guint part,
             const char *text, GError **error)
{
  g_autofree char *sql = sql_format (
      "insert into _tidemark.journal values (%L, %L, %D, %s, %D, %d, %L)", engine->claim.query,
      topic, engine->claim.revision, is_whole ? "true" : "false", writer, (int) part, text);
  return part > 0 ? engine_run_apart (engine, sql, error) : engine_run (engine, error, "%s", sql);
}

/* The later parts of a long entry go ahead. They count only once part 0 has committed. */
static gboolean
insert_entry (Engine *engine, const char *topic, gboolean is_whole, const char *entry,
              GError **error)
{
  gint64 writer = (gint64) g_random_int () << 31 ^ g_random_int ();

  for (gsize part = (strlen (entry) - 1) / LONGEST_PART + 1; part-- > 0;) {
    g_autofree char *text = g_strndup (entry + part * LONGEST_PART, LONGEST_PART);
    if (!insert_part (engine, topic, is_whole, writer, (guint) part, text, error))
      return FALSE;
  }
  return TRUE;
}

/* What an earlier whole entry has replaced. Nothing depends on this, so it may fail. */
static void
tidy (Engine *engine, const char *query, gint64 revision)
{
  g_autofree char *delete =
      sql_format ("delete from _tidemark.journal where query = %L and revision < %D", query,
                  revision - WHOLE_EVERY);
  const char *tables[] = { "_tidemark.journal", "_tidemark.runs" };

  engine_run_apart (engine, delete, NULL);
  for (gsize i = 0; engine->dialect->compact != NULL && i < G_N_ELEMENTS (tables); i++) {
    g_autofree char *compact = sql_format (engine->dialect->compact, tables[i]);
    engine_run_apart (engine, compact, NULL);
  }
}

gboolean
journal_write (Engine *engine, const QueryRecord *record, const Change *change, GError **error)
{
  gint64 revision = change->state.revision;
  gboolean sums_up = revision % WHOLE_EVERY == 0;
  QueryRecord after = { .periods = sums_up ? g_array_copy (record->periods) : NULL,
                        .reads = sums_up ? g_array_copy (record->reads) : NULL };
  g_autoptr (GArray) periods = after.periods;
  g_autoptr (GArray) reads = after.reads;

  if (sums_up) {
    record_apply (&after, change);
    tidy (engine, record->name, revision);
  }
  claim_clear (&engine->claim);
  engine->claim =
      (Claim){ g_strdup (record->name), revision,
               sql_format ("select count(*) from _tidemark.journal where query = %L and "
                           "topic = '" PERIODS "' and part = 0 and revision >= %D",
                           record->name, revision) };
  g_autofree char *entry = entry_from_change (
      sums_up ? &(Change){ change->state, .periods = periods, .reads = reads } : change);
  return insert_entry (engine, PERIODS, sums_up || change->forget_others, entry, error);
}

gboolean
journal_write_sync (Engine *engine, const SyncRecord *record, const GArray *changed,
                    gboolean forget_others, GError **error)
{
  gboolean sums_up = engine->claim.revision % WHOLE_EVERY == 0 && !forget_others;
  g_autoptr (GArray) windows = sums_up ? g_array_copy (record->windows) : windows_new ();

  for (guint i = 0; i < changed->len; i++)
    *windows_get (windows, WINDOW (changed, i)->start) = *WINDOW (changed, i);
  g_autofree char *entry = entry_from_windows (record, windows);
  return insert_entry (engine, WINDOWS, sums_up || forget_others, entry, error);
}

gboolean
ledger_has_moved (Engine *engine, const QueryRecord *record)
{
  gint64 revision = 0;
  return engine_number (engine, &revision, NULL, JOURNAL_REVISION, record->name)
         && revision > record->state.revision;
}

gboolean
ledger_announce (Engine *engine, QueryRecord *record, GError **error)
{
  if (!engine->dialect->defers || record->is_unsettled)
    return TRUE;
  g_autofree char *sql =
      sql_format ("insert into _tidemark.journal values (%L, '" INTENT "', %D, false, 0, 0, '')",
                  record->name, record->state.revision + 1);
  return record->is_unsettled = engine_run_apart (engine, sql, error);
}

typedef struct {
  GHashTable *records;
  SyncRecord *sync;
  GString *entry; /* its later parts, which are read first */
  gint64 writer;
  char *damaged; /* the query of an entry that could not be read */
  gint64 sync_revision;
} Replay;

static void
replay_part (const Cell *row, gpointer data)
{
  Replay *replay = data;
  QueryRecord *record =
      replay->records != NULL ? g_hash_table_lookup (replay->records, row[0].text) : NULL;
  gint64 revision = row[2].number;
  gboolean ok = TRUE;

  if (row[4].number != replay->writer)
    g_string_truncate (replay->entry, 0);
  replay->writer = row[4].number;
  g_string_prepend (replay->entry, row[6].text != NULL ? row[6].text : "");
  if (row[5].number > 0)
    return;

  /* Two runs that finish the same commit may both add its entry. */
  if (replay->sync != NULL && revision > replay->sync_revision)
    ok = entry_apply_windows (replay->entry->str, replay->sync);
  else if (record != NULL && revision > record->state.revision && g_str_equal (row[1].text, INTENT))
    record->is_unsettled = TRUE;
  else if (record != NULL && revision > record->state.revision)
    ok = entry_apply_change (replay->entry->str, row[3].number != 0, revision, record);
  replay->sync_revision = revision;
  if (!ok)
    g_set_str (&replay->damaged, row[0].text);
  g_string_truncate (replay->entry, 0);
}

/* Reads from each query's last whole entry on. An intent sorts before the entry that settles it. */
static gboolean
replay_topics (Engine *engine, const char *filter, const char *topics, Replay replay,
               GError **error)
{
  g_autoptr (GString) entry = replay.entry = g_string_new (NULL);
  g_autofree char *sql = sql_format (
      "select query, topic, revision, is_whole, writer, part, entry from (select *, max(case when "
      "is_whole and part = 0 then revision end) over (partition by query) as since from "
      "(select * from _tidemark.journal%s) as named where topic in (%s)) as entries where revision "
      ">= "
      "coalesce(since, 0) order by query, revision, topic, writer, part desc",
      filter, topics);
  gboolean ok = engine_query (engine, sql, replay_part, &replay, error);
  g_autofree char *damaged = replay.damaged;

  return ok
         && (damaged == NULL
             || fail (error, ERROR_REFUSED,
                      "the ledger's journal has a damaged entry for `%s`" FIX
                      "restore the table `journal` from before it was edited",
                      damaged));
}

gboolean
journal_load (Engine *engine, GHashTable *records, GError **error)
{
  g_autofree char *filter = ledger_filter (records);
  g_autoptr (GPtrArray) all = g_hash_table_get_values_as_ptr_array (records);

  if (!replay_topics (engine, filter, "'" INTENT "', '" PERIODS "'", (Replay){ .records = records },
                      error))
    return FALSE;
  for (guint i = 0; i < all->len; i++)
    ((QueryRecord *) ITEM (all, i))->reads_loaded = TRUE;
  return TRUE;
}

gboolean
journal_load_sync (Engine *engine, const char *query, SyncRecord *record, GError **error)
{
  g_autofree char *filter = sql_format (" where query = %L", query);
  return replay_topics (engine, filter, "'" WINDOWS "'", (Replay){ .sync = record }, error);
}
