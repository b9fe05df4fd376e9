/* `max_bytes` and `max_cost`. */
#pragma once

#include "project/yaml.h"

#define DEFAULT_PRICE_PER_TIB 6.25
#define DEFAULT_MAX_COST 5.0

/* Each is negative if it was not given. */
typedef struct {
  gint64 bytes;
  double dollars;
} Caps;

#define NO_CAPS ((Caps) { -1, -1 })

/* The bytes of a cap that is `off`. */
#define UNCAPPED G_MAXINT64

gboolean caps_are_given (Caps caps);

/* The caps of a whole command: those of its flags, or else the project's, or else the default. */
Caps caps_for_command (Caps flags, Caps project);

/* How many bytes `max_cost` buys, or UNCAPPED. */
gint64 caps_affordable (Caps caps, double price_per_tib);

/* These also take `off`. */
gboolean caps_parse_bytes (const char *text, gint64 *bytes, GError **error);
gboolean caps_parse_dollars (const char *text, double *dollars, GError **error);

gboolean read_bytes (const Node *node, gpointer field, GError **error);   /* gint64 */
gboolean read_dollars (const Node *node, gpointer field, GError **error); /* double */
gboolean read_price (const Node *node, gpointer field, GError **error);   /* double */
