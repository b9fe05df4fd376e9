/* What the ledger holds for a `sync`. It grows with the windows that have rows, never with rows. */
#pragma once

#include "calendar/cursor.h"
#include "ledger/ledger.h"

typedef struct {
  Position start;
  gint64 marks; /* MARK_LATE: the table keeps rows that the source has lost */
  gint64 sql_hash;
  gint64 method; /* a hash of all that decides `hash` */
  gint64 rows, hash;
} Window;

/* The `method` of a window whose copy may not be what its fingerprint says. It is fetched again. */
enum { METHOD_DOUBTED = 0 };

/* Every row from `history_end` up to `next` has been copied. The fresh lane moves `next` up, and
 * the history lane moves `history_end` down, so the two never meet. */
typedef struct {
  gboolean exists;
  gint64 width; /* of an integer cursor's windows */
  Position next, history_end;
  Position earliest; /* in the source, when it last had rows */
  Position horizon;  /* rows before this have expired from the source */
} SyncState;

typedef struct {
  SyncState state;
  GArray *windows;      /* Window, by start */
  char *watermark_text; /* the highest cursor copied, or NULL */
  char *history_text;   /* where the history lane stands, or NULL if it has finished */
} SyncRecord;

void sync_record_clear (SyncRecord *record);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (SyncRecord, sync_record_clear)

/* `record` is zeroed. With `engine` NULL it is only made empty. */
gboolean ledger_load_sync (Engine *engine, const char *query, SyncRecord *record, GError **error);

/* Writes the state and texts, and the `changed` Windows; with `forget_others`, only those remain.
 * It follows ledger_write. */
gboolean ledger_write_sync (Engine *engine, const char *query, const SyncRecord *record,
                            GArray *changed, gboolean forget_others, GError **error);

GArray *windows_new (void);
const Window *windows_find (const GArray *windows, Position start);

/* The window at `start`, which is added, empty, if it is missing. Adding moves the others. */
Window *windows_get (GArray *windows, Position start);

#define WINDOW(windows, index) (&g_array_index ((windows), Window, (index)))
