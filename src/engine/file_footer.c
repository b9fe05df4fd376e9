#include "engine/file_footer.h"

#include <fcntl.h>
#include <glib/gstdio.h>
#include <string.h>
#include <unistd.h>

enum { MOST_BYTES = 65536, MOST_DEPTH = 8 };

/* The types of Thrift's compact protocol that a schema uses. */
enum {
  T_TRUE = 1,
  T_FALSE = 2,
  T_BYTE = 3,
  T_I16 = 4,
  T_I32 = 5,
  T_I64 = 6,
  T_BINARY = 8,
  T_LIST = 9,
  T_STRUCT = 12
};

typedef struct {
  const guint8 *at, *end;
  gboolean failed;
} Reader;

static guint
read_byte (Reader *reader)
{
  reader->failed |= reader->at == reader->end;
  return reader->failed ? 0 : *reader->at++;
}

static guint64
read_varint (Reader *reader)
{
  guint64 value = 0;

  for (guint shift = 0, byte = 0x80; shift < 64 && (byte & 0x80); shift += 7) {
    byte = read_byte (reader);
    value |= (guint64) (byte & 0x7f) << shift;
  }
  return value;
}

static void
skip_value (Reader *reader, guint type, int depth)
{
  if (type == T_BYTE) {
    read_byte (reader);
  } else if (type >= T_I16 && type <= T_I64) {
    read_varint (reader);
  } else if (type == T_BINARY) {
    guint64 length = read_varint (reader);
    reader->failed |= length > (guint64) (reader->end - reader->at);
    reader->at += reader->failed ? 0 : length;
  } else if (type == T_STRUCT && depth < MOST_DEPTH) {
    /* A field's first byte has its type, and a step from the last field's number or else 0. */
    for (guint field; (field = read_byte (reader)) != 0;) {
      if (field >> 4 == 0)
        read_varint (reader);
      skip_value (reader, field & 0xf, depth + 1);
    }
  } else {
    reader->failed |= type != T_TRUE && type != T_FALSE;
  }
}

/* The footer's first two fields are a version, and the schema as a list of structs. */
static gboolean
skip_schema (Reader *reader)
{
  reader->failed |= read_byte (reader) != (0x10 | T_I32);
  read_varint (reader);
  reader->failed |= read_byte (reader) != (0x10 | T_LIST);

  guint list = read_byte (reader);
  reader->failed |= (list & 0xf) != T_STRUCT;
  for (guint64 left = list >> 4 == 0xf ? read_varint (reader) : list >> 4;
       left > 0 && !reader->failed; left--)
    skip_value (reader, T_STRUCT, 0);
  return !reader->failed;
}

GBytes *
footer_read_schema (const char *path)
{
  g_autofd int file = open (path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  struct {
    guint32 length;
    char magic[4];
  } tail;
  off_t end = file >= 0 ? lseek (file, -(off_t) sizeof tail, SEEK_END) : -1;

  if (end < 0 || read (file, &tail, sizeof tail) != sizeof tail
      || memcmp (tail.magic, "PAR1", sizeof tail.magic) != 0)
    return NULL;

  guint32 length = GUINT32_FROM_LE (tail.length);
  g_autofree guint8 *footer = g_malloc (MOST_BYTES);
  ssize_t got = pread (file, footer, MIN (length, MOST_BYTES), end - length);
  Reader reader = { footer, footer + MAX (got, 0), FALSE };
  return skip_schema (&reader) ? g_bytes_new (footer, (gsize) (reader.at - footer)) : NULL;
}
