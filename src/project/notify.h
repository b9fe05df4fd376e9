/* The `notify` key: where alerts go. */
#pragma once

#include "project/yaml.h"

typedef struct {
  char *id; /* its kind and place in the list, by which the ledger knows it */
  char *webhook;
  GPtrArray *email; /* recipients, or NULL for a webhook */
  char *smtp, *from;
  gboolean tls_off;
} Channel;

/* `field` is a GPtrArray of Channel. */
gboolean read_channels (const Node *node, gpointer field, GError **error);
void channel_free (Channel *channel);
