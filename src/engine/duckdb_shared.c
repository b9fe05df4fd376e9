#include "engine/duckdb_shared.h"

#include "base/text.h"
#include "engine/duckdb.h"

typedef struct {
  Access least;  /* that it is opened with */
  Access access; /* that it is open with */
  gboolean opening;
  Engine *root; /* only ever cloned; NULL while the file is closed */
  guint connections;
  GHashTable *locks; /* name to the Engine that holds it */
} File;

static GMutex lock; /* guards all of this */
static GCond changed;
static GHashTable *files;   /* absolute path to File */
static GHashTable *file_of; /* Engine to File */
static EngineOps ops;
static Dialect dialect;

static File *
find_file (const char *path)
{
  g_autofree char *absolute = g_canonicalize_filename (path, NULL);
  File *file = g_hash_table_lookup (files, absolute);

  if (file == NULL) {
    file = g_new0 (File, 1);
    file->locks = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, NULL);
    g_hash_table_insert (files, g_steal_pointer (&absolute), file);
  }
  return file;
}

void
duckdb_share (const Project *project)
{
  G_MUTEX_AUTO_LOCK (&lock, locker);
  if (files == NULL) {
    files = g_hash_table_new (g_str_hash, g_str_equal);
    file_of = g_hash_table_new (NULL, NULL);
  }
  for (guint i = 0; i < project->queries->len; i++) {
    const Connection *connection = ((const Query *) ITEM (project->queries, i))->connection;
    if (connection->kind == CONNECTION_DUCKDB)
      find_file (connection->address)->least = ACCESS_WRITE;
  }
}

static gboolean
try_lock (Engine *engine, const char *name, gboolean *taken, GError **error)
{
  G_MUTEX_AUTO_LOCK (&lock, locker);
  const File *file = g_hash_table_lookup (file_of, engine);
  const Engine *holder = g_hash_table_lookup (file->locks, name);

  *taken = holder == NULL || holder == engine;
  if (holder == NULL)
    g_hash_table_insert (file->locks, g_strdup (name), engine);
  return engine_check_interrupt (error);
}

static void
unlock (Engine *engine, const char *name)
{
  G_MUTEX_AUTO_LOCK (&lock, locker);
  const File *file = g_hash_table_lookup (file_of, engine);

  if (g_hash_table_lookup (file->locks, name) == engine)
    g_hash_table_remove (file->locks, name);
}

static void
close_if_unused (File *file)
{
  if (file->connections > 0)
    return;
  file->root->ops->close (file->root);
  file->root = NULL;
  g_cond_broadcast (&changed);
}

static Engine *
connect_to (File *file, GError **error)
{
  Engine *engine = file->root->ops->clone (file->root, error);

  if (engine == NULL) {
    close_if_unused (file);
    return NULL;
  }
  engine->ops = &ops;
  engine->dialect = &dialect;
  file->connections++;
  g_hash_table_insert (file_of, engine, file);
  return engine;
}

static Engine *
clone_engine (Engine *engine, GError **error)
{
  G_MUTEX_AUTO_LOCK (&lock, locker);
  return connect_to (g_hash_table_lookup (file_of, engine), error);
}

static gboolean
is_held_by (gpointer name, gpointer holder, gpointer engine)
{
  (void) name;
  return holder == engine;
}

static void
close_engine (Engine *engine)
{
  G_MUTEX_AUTO_LOCK (&lock, locker);
  File *file = g_hash_table_lookup (file_of, engine);

  g_hash_table_foreach_remove (file->locks, is_held_by, engine);
  g_hash_table_remove (file_of, engine);
  file->root->ops->close (engine);
  file->connections--;
  close_if_unused (file);
}

static void
derive_ops (const Engine *root)
{
  dialect = *root->dialect;
  dialect.exclusive = FALSE;
  ops = *root->ops;
  ops.try_lock = try_lock;
  ops.unlock = unlock;
  ops.clone = clone_engine;
  ops.close = close_engine;
  /* The limit is the whole database's, so it would starve the other sessions. */
  ops.spare_memory = NULL;
}

/* The lock is let go meanwhile, since another process may hold the file for long. */
static gboolean
open_root (File *file, const char *path, Access access, const Patience *patience, GError **error)
{
  file->opening = TRUE;
  g_mutex_unlock (&lock);
  Engine *root = duckdb_open (path, access, patience, error);
  g_mutex_lock (&lock);
  file->opening = FALSE;
  file->root = root;
  file->access = access;
  g_cond_broadcast (&changed);
  if (root != NULL && ops.close == NULL)
    derive_ops (root);
  return root != NULL;
}

Engine *
duckdb_open_shared (const char *path, Access access, const Patience *patience, GError **error)
{
  G_MUTEX_AUTO_LOCK (&lock, locker);
  if (files == NULL) {
    g_clear_pointer (&locker, g_mutex_locker_free);
    return duckdb_open (path, access, patience, error);
  }

  File *file = find_file (path);
  /* Opening takes a moment even when nobody is in the way. */
  gint64 deadline = g_get_monotonic_time () + MAX (patience->limit, 5 * SECOND);
  while (file->opening || (file->root != NULL && file->access < access))
    if (!g_cond_wait_until (&changed, &lock, deadline)) {
      fail (error, ERROR_ENGINE, "%s is in use" FIX "close it in the program that has it open",
            path);
      return NULL;
    }
  return file->root != NULL || open_root (file, path, MAX (access, file->least), patience, error)
             ? connect_to (file, error)
             : NULL;
}

gboolean
duckdb_shared_is_wanted (void)
{
  G_MUTEX_AUTO_LOCK (&lock, locker);
  GHashTableIter iterator;
  gpointer value;

  g_hash_table_iter_init (&iterator, files);
  while (g_hash_table_iter_next (&iterator, NULL, &value)) {
    Engine *root = ((File *) value)->root;
    if (root != NULL && root->ops->is_wanted (root))
      return TRUE;
  }
  return FALSE;
}
