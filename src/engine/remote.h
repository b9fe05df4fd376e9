/* What BigQuery and Trino share: each statement is a request of its own, so there are neither
 * temporary tables nor open transactions. This stands in for both.
 *
 * A temporary table is a scratch table in the ledger's schema, under a name that no other run has.
 * In a transaction, statements on scratch tables and reads run at once. Other writes are kept until
 * the commit, which the engine then makes happen exactly once. So they cannot be read back. */
#pragma once

#include "engine/engine.h"
#include "engine/rest.h"

typedef struct Remote Remote;

/* A result, page by page. */
typedef struct {
  Columns *columns; /* empty if the statement gives no rows */
  GPtrArray *cells; /* this page's, row after row, as text or NULL; bytes are in base64 */
  char *next;       /* names the next page; NULL after the last */
  char *job;        /* the server's name for the statement */
} Reply;

typedef enum {
  WRITE_ROWS,   /* tidemark's own INSERT, DELETE or MERGE */
  WRITE_SCHEMA, /* tidemark's own CREATE or DROP */
  WRITE_USERS,  /* a statement of a `script`, which is not safe to repeat */
} WriteKind;

/* A write that waits for the commit. */
typedef struct {
  WriteKind kind;
  char *sql; /* in the engine's own spelling, like all SQL that RemoteOps are given */
} Deferred;

typedef struct {
  /* Runs the statement until it has its first page. `is_users` if it holds a user's SQL. */
  gboolean (*start) (Remote *self, const char *sql, gboolean is_users, Reply *reply,
                     GError **error);
  gboolean (*next_page) (Remote *self, Reply *reply, GError **error);

  /* Gives up on the remaining pages. NULL if they need nothing. */
  void (*abandon) (Remote *self, Reply *reply);

  /* Carries out `writes`. Sets `keeps_scratch` if a later run may need their scratch tables. */
  gboolean (*commit) (Remote *self, GError **error);

  /* Drops a table of the ledger's schema, if it can. */
  void (*drop_scratch) (Remote *self, const char *name);

  /* Calls `on_row` with the name and the RelationKind of each table and view, if the schema exists.
   */
  gboolean (*list) (Remote *self, const char *schema, RowFunc on_row, gpointer data,
                    GError **error);
  gboolean (*create_schema) (Remote *self, const char *schema, GError **error);

  /* What the word _tidemark_bytes stands for in a write that waits, or NULL. */
  const char *bytes_so_far;
} RemoteOps;

struct Remote {
  Engine engine;
  const RemoteOps *ops;
  const Connection *connection;
  Rest *rest;
  char *ledger;       /* the ledger's schema */
  char *spelt_ledger; /* the same, as SQL */
  char *id;           /* random, of this connection */
  gint cancelled;     /* atomic: the running statement is to be stopped */

  gboolean in_transaction;
  GArray *writes; /* Deferred */
  gboolean keeps_scratch;
  GHashTable *temporary; /* a temporary table's name to its scratch table, as SQL */
  GPtrArray *scratch;    /* the names of the scratch tables that are yet to be dropped */
  guint scratch_count;
  gboolean has_ledger_schema;
};

void remote_init (Remote *self, const Connection *connection, const RemoteOps *ops, Rest *rest);
void remote_clear (Remote *self);

/* Spells a statement of tidemark's for the server. */
char *remote_spell (Remote *self, const char *sql);

/* Runs SQL that is already spelt. `on_row` may be NULL. */
gboolean remote_send (Remote *self, const char *sql, gboolean is_users, RowFunc on_row,
                      gpointer data, GError **error);

/* Makes `table` stand for a new scratch table, and returns that one's name. */
const char *remote_add_scratch (Remote *self, const char *table, GError **error);

/* The schema as the server knows it. */
const char *remote_schema (const Remote *self, const char *schema);

/* The catalog, schema and name of a relation that is a plain name; otherwise NULL. */
GStrv remote_split_name (Remote *self, const char *relation);

/* Whether the statement that is running should be given up. */
gboolean remote_is_cancelled (Remote *self);

/* EngineOps. */
gboolean remote_execute (Engine *engine, const char *sql, RowFunc on_row, gpointer data,
                         GError **error);
gboolean remote_browse (Engine *engine, const char *sql, const Browser *browser, GError **error);
gboolean remote_export (Engine *engine, const char *sql, const Wire *wires, guint count,
                        StreamFunc consume, gpointer data, GError **error);
gboolean remote_list (Engine *engine, const char *schema, RowFunc on_row, gpointer data,
                      GError **error);
gboolean remote_create_schema (Engine *engine, const char *schema, GError **error);
void remote_cancel (Engine *engine);

Reply reply_new (void);
void reply_clear (Reply *reply);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Reply, reply_clear)

/* Tables of the ledger's schema that are not the ledger's own. A pending one holds a commit that
 * has yet to be finished. */
#define SCRATCH_PREFIX "scratch_"
#define PENDING_PREFIX "pending_"
