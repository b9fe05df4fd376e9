/* Hands on the pages of a Reply: as cells, as text, or as an Arrow stream. */
#include "base/text.h"
#include "engine/batch.h"
#include "engine/remote.h"

#include <errno.h>
#include <string.h>

Reply
reply_new (void)
{
  return (Reply){ .columns = columns_new (), .cells = g_ptr_array_new_with_free_func (g_free) };
}

void
reply_clear (Reply *reply)
{
  g_ptr_array_unref (reply->columns);
  g_ptr_array_unref (reply->cells);
  g_free (reply->next);
  g_free (reply->job);
}

typedef struct {
  Remote *remote;
  Reply reply;
  guint at; /* the next cell of the page */
  GError *error;
  const Wire *wires;
} Reader;

static void
reader_clear (Reader *reader)
{
  if (reader->reply.next != NULL && reader->remote->ops->abandon != NULL)
    reader->remote->ops->abandon (reader->remote, &reader->reply);
  reply_clear (&reader->reply);
  g_clear_error (&reader->error);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Reader, reader_clear)

/* NULL at the end, and after an error. */
static char **
next_row (Reader *reader)
{
  Reply *reply = &reader->reply;

  while (reader->error == NULL && reader->at >= reply->cells->len && reply->next != NULL) {
    reader->at = 0;
    g_ptr_array_set_size (reply->cells, 0);
    reader->remote->ops->next_page (reader->remote, reply, &reader->error);
  }
  if (reader->error != NULL || reader->at >= reply->cells->len)
    return NULL;
  reader->at += reply->columns->len;
  return (char **) reply->cells->pdata + reader->at - reply->columns->len;
}

static void
fill_cells (const Columns *columns, char **row, Cell *cells)
{
  for (guint i = 0; i < columns->len; i++) {
    TypeFamily family = ((const Column *) ITEM (columns, i))->family;
    cells[i] = (Cell){ .is_null = row[i] == NULL, .text = row[i] };
    if (row[i] != NULL && family == TYPE_BOOLEAN)
      cells[i].number = *row[i] == 't';
    else if (row[i] != NULL && family == TYPE_INTEGER)
      cells[i].number = g_ascii_strtoll (row[i], NULL, 10);
  }
}

static gboolean
read_all (Remote *self, const char *sql, gboolean is_users, const Browser *browser, GError **error)
{
  g_auto (Reader) reader = { .remote = self, .reply = reply_new () };

  if (!self->ops->start (self, sql, is_users, &reader.reply, error))
    return FALSE;

  g_autofree Cell *cells = g_new (Cell, reader.reply.columns->len + 1);
  gboolean goes_on =
      browser->on_columns == NULL || browser->on_columns (reader.reply.columns, browser->data);
  for (char **row; goes_on && (row = next_row (&reader)) != NULL;) {
    fill_cells (reader.reply.columns, row, cells);
    goes_on = browser->on_row (cells, browser->data);
  }
  return reader.error == NULL || error_move (error, &reader.error);
}

typedef struct {
  RowFunc on_row;
  gpointer data;
} Taker;

static gboolean
take_row (const Cell *row, gpointer data)
{
  const Taker *taker = data;
  if (taker->on_row != NULL)
    taker->on_row (row, taker->data);
  return TRUE;
}

gboolean
remote_send (Remote *self, const char *sql, gboolean is_users, RowFunc on_row, gpointer data,
             GError **error)
{
  return read_all (self, sql, is_users, &(Browser){ NULL, take_row, &(Taker){ on_row, data } },
                   error);
}

gboolean
remote_browse (Engine *engine, const char *sql, const Browser *browser, GError **error)
{
  Remote *self = (Remote *) engine;
  g_autofree char *spelt = remote_spell (self, sql);

  g_atomic_int_set (&self->cancelled, FALSE);
  return read_all (self, spelt, TRUE, browser, error);
}

static int
get_next (ArrowArrayStream *stream, ArrowArray *batch)
{
  Reader *reader = stream->private_data;
  gsize bytes = 0;

  batch_begin (batch, reader->wires, reader->reply.columns->len);
  for (char **row;
       batch->length < BATCH_ROWS && bytes < BATCH_BYTES && (row = next_row (reader)) != NULL;
       batch->length++)
    for (gint64 i = 0; i < batch->n_children; i++) {
      Vector *vector = batch->children[i]->private_data;
      gsize length = row[i] != NULL ? strlen (row[i]) : 0;
      if (reader->wires[i].kind == WIRE_BYTES && length > 1)
        g_base64_decode_inplace (row[i], &length);
      g_byte_array_append (vector->bytes, (const guint8 *) row[i], (guint) length);
      vector_finish_value (vector, batch->length, row[i] == NULL);
      bytes += length;
    }
  batch_end (batch);
  if (batch->length == 0 || reader->error != NULL)
    release_ArrowArray (batch);
  return reader->error != NULL ? EIO : 0;
}

static int
get_schema (ArrowArrayStream *stream, ArrowSchema *schema)
{
  const Reader *reader = stream->private_data;
  batch_describe (schema, reader->wires, reader->reply.columns->len);
  return 0;
}

static const char *
get_last_error (ArrowArrayStream *stream)
{
  const Reader *reader = stream->private_data;
  return reader->error != NULL ? reader->error->message : NULL;
}

/* Every wire is text or bytes. */
gboolean
remote_export (Engine *engine, const char *sql, const Wire *wires, guint count, StreamFunc consume,
               gpointer data, GError **error)
{
  Remote *self = (Remote *) engine;
  g_autofree char *spelt = remote_spell (self, sql);
  g_auto (Reader) reader = { .remote = self, .reply = reply_new (), .wires = wires };
  ArrowArrayStream stream = { get_schema, get_next, get_last_error, batch_release_stream, &reader };
  g_autoptr (GError) cause = NULL;

  g_atomic_int_set (&self->cancelled, FALSE);
  if (!self->ops->start (self, spelt, TRUE, &reader.reply, error))
    return FALSE;
  if (reader.reply.columns->len != count)
    return fail (error, ERROR_ENGINE, "the server sent other columns than were asked for");
  consume (&stream, data, &cause);
  if (reader.error != NULL)
    return error_move (error, &reader.error);
  return cause == NULL || error_move (error, &cause);
}
