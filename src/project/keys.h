/* Reads a YAML map into a struct, by a table that declares each key once. */
#pragma once

#include "project/yaml.h"

/* Stores the node's value at `field`. The caller adds the node's location to an error that
 * lacks one. */
typedef gboolean (*KeyReader) (const Node *node, gpointer field, GError **error);

/* What a key's value looks like. */
typedef enum {
  VALUE_TEXT,
  VALUE_SCALAR, /* text, a number or a flag */
  VALUE_FLAG,
  VALUE_COUNT,
  VALUE_DURATION,
  VALUE_CHOICE,
  VALUE_TEXTS,       /* one, or a list */
  VALUE_TEXT_MAP,    /* names, each with a text or, given `choices`, one of those */
  VALUE_PARAMS,      /* names, each with a scalar or a list of them */
  VALUE_LIST_MAP,    /* one name, with a list */
  VALUE_KEYS,        /* a map of `keys` and `more` */
  VALUE_KEYS_OR_URL, /* that, or a URL alone */
  VALUE_KEYS_LIST,   /* that, or a list of them */
  VALUE_KEYS_MAP,    /* names, each with such a map */
} ValueType;

typedef struct Key Key;

/* How a key is used. The JSON Schema is made from this. */
typedef struct {
  ValueType type;
  const char *help;
  const char *const *choices; /* ends in NULL */
  const Key *keys, *more;
  guint strategies; /* for a header key: those that take it, a bit each; 0 for all */
} KeyUse;

/* A type and a line of help, and then any other fields by name. */
#define TAKES(value_type, ...) (&(const KeyUse) { .type = VALUE_##value_type, .help = __VA_ARGS__ })

struct Key {
  const char *name; /* NULL ends the table */
  KeyReader read;   /* NULL if the table's owner reads the node itself */
  gsize offset;
  const KeyUse *use;
};

/* The tables that others nest, or that the schema starts from. */
extern const Key project_keys[], header_keys[], source_keys[], download_keys[], channel_keys[];

/* Keys are read in the table's order, whatever their order in the file. */
gboolean keys_read (const Key *keys, const Node *map, gpointer target, GError **error);

/* The same, for a map whose keys are in either table. */
gboolean keys_read_both (const Key *keys, const Key *more, const Node *map, gpointer target,
                         GError **error);

/* Puts `node`'s location before the error, unless it begins with one. Returns FALSE. */
gboolean node_blame (const Node *node, GError **error);

/* The scalar's text, or NULL for a list, a map or an empty value. */
const char *node_text (const Node *node, GError **error);
gboolean node_expect_map (const Node *node, const char *example, GError **error);

/* The position of the node's text among the NULL-terminated `choices`, or -1. */
int node_choice (const Node *node, const char *const *choices, GError **error);

gboolean read_text (const Node *node, gpointer field, GError **error);     /* char * */
gboolean read_flag (const Node *node, gpointer field, GError **error);     /* gboolean */
gboolean read_count (const Node *node, gpointer field, GError **error);    /* int, from 0 */
gboolean read_names (const Node *node, gpointer field, GError **error);    /* GPtrArray * */
gboolean read_zone (const Node *node, gpointer field, GError **error);     /* const Zone * */
gboolean read_duration (const Node *node, gpointer field, GError **error); /* Duration */
gboolean read_span (const Node *node, gpointer field, GError **error);     /* gint64 micros */
