#include "project/caps.h"

#include "base/amount.h"
#include "base/text.h"
#include "project/keys.h"

#define OFF_WORDS "off none unlimited"

gboolean
caps_are_given (Caps caps)
{
  return caps.bytes >= 0 || caps.dollars >= 0;
}

Caps
caps_for_command (Caps flags, Caps project)
{
  if (caps_are_given (flags))
    return flags;
  return caps_are_given (project) ? project : (Caps){ -1, DEFAULT_MAX_COST };
}

gint64
caps_affordable (Caps caps, double price_per_tib)
{
  if (caps.dollars < 0 || price_per_tib <= 0)
    return UNCAPPED;
  double tebibytes = caps.dollars / price_per_tib;
  return tebibytes < (double) (UNCAPPED >> 40) ? (gint64) (tebibytes * (double) TIB) : UNCAPPED;
}

gboolean
caps_parse_bytes (const char *text, gint64 *bytes, GError **error)
{
  *bytes = UNCAPPED;
  return text_among (text, OFF_WORDS) || bytes_parse (text, bytes, error);
}

gboolean
caps_parse_dollars (const char *text, double *dollars, GError **error)
{
  *dollars = G_MAXFLOAT;
  return text_among (text, OFF_WORDS) || dollars_parse (text, dollars, error);
}

gboolean
read_bytes (const Node *node, gpointer field, GError **error)
{
  const char *text = node_text (node, error);
  return text != NULL && caps_parse_bytes (text, field, error);
}

gboolean
read_dollars (const Node *node, gpointer field, GError **error)
{
  const char *text = node_text (node, error);
  return text != NULL && caps_parse_dollars (text, field, error);
}

gboolean
read_price (const Node *node, gpointer field, GError **error)
{
  const char *text = node_text (node, error);
  return text != NULL && dollars_parse (text, field, error);
}
