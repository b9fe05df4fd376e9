/* The ledger on an engine that defers: one table to which commits only add.
 *
 * BigQuery cancels one of two transactions that update the same table, and Trino cannot commit two
 * tables together. A single INSERT suits both. Each entry is a Change as JSON. Now and then one
 * holds the whole record, and those before it are deleted. */
#pragma once

#include "ledger/sync.h"

/* %L: the query's newest revision. */
#define JOURNAL_REVISION                                                                           \
  "select max(revision) from _tidemark.journal where query = %L and topic = 'periods' and part = " \
  "0"

gboolean journal_load (Engine *engine, GHashTable *records, GError **error);
gboolean journal_load_sync (Engine *engine, const char *query, SyncRecord *record, GError **error);

/* Also gives the transaction its Claim. */
gboolean journal_write (Engine *engine, const QueryRecord *record, const Change *change,
                        GError **error);

/* Belongs to the revision that the transaction has claimed. */
gboolean journal_write_sync (Engine *engine, const SyncRecord *record, const GArray *changed,
                             gboolean forget_others, GError **error);

/* journal_entry.c: a Change, and a `sync`'s windows, to JSON and back. */
char *entry_from_change (const Change *change);
gboolean entry_apply_change (const char *entry, gboolean is_whole, gint64 revision,
                             QueryRecord *record);
char *entry_from_windows (const SyncRecord *record, const GArray *windows);
gboolean entry_apply_windows (const char *entry, SyncRecord *record);
