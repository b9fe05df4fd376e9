#include "project/notify.h"

#include "base/secret.h"
#include "base/text.h"
#include "project/keys.h"

static gboolean
read_tls (const Node *node, gpointer field, GError **error)
{
  gboolean on = TRUE;
  gboolean ok = read_flag (node, &on, error);

  *(gboolean *) field = !on;
  return ok;
}

const Key channel_keys[] = {
  { "email", read_names, offsetof (Channel, email), TAKES (TEXTS, "The addresses to alert.") },
  { "smtp", read_text, offsetof (Channel, smtp),
    TAKES (TEXT, "The mail server: smtp://USER:PASSWORD@HOST:PORT, or smtps://.") },
  { "from", read_text, offsetof (Channel, from), TAKES (TEXT, "The sender's address.") },
  { "tls", read_tls, offsetof (Channel, tls_off),
    TAKES (FLAG, "Whether mail must be encrypted on its way to the server.") },
  { "webhook", read_text, offsetof (Channel, webhook), TAKES (TEXT, "A URL to post alerts to.") },
  { 0 },
};

static gboolean
matches (const char *pattern, const char *text)
{
  return g_regex_match_simple (pattern, text, G_REGEX_RAW, 0);
}

/* An address goes into mail headers as it is. */
static gboolean
check_address (const char *address, Location where, GError **error)
{
  return matches ("\\A[-\\w.+=']+@[-\\w.]+\\z", address)
         || fail_at (error, where, "`%s` is not a plain email address" FIX "write name@example.com",
                     address);
}

static gboolean
check_email (Channel *channel, Location where, GError **error)
{
  if (channel->smtp == NULL
      || !(g_str_has_prefix (channel->smtp, "smtp://")
           || g_str_has_prefix (channel->smtp, "smtps://")))
    return fail_at (error, where,
                    "`email` needs a server" FIX
                    "add `smtp: smtp://USER:PASSWORD@HOST:587`, or smtps:// for port 465");
  /* Otherwise part of a password could be taken for the host. */
  if (!matches ("\\Asmtps?://([^@/?#\\s]*@)?([-\\w.]+|\\[[\\w:.]+\\])(:\\d+)?(/[-\\w.]*)?\\z",
                channel->smtp))
    return fail_at (error, where,
                    "`smtp` is not of the form smtp://USER:PASSWORD@HOST:PORT" FIX
                    "percent-encode the user and password, such as %%40 for @ and %%2F for /");
  for (guint i = 0; i < channel->email->len; i++)
    if (!check_address (ITEM (channel->email, i), where, error))
      return FALSE;
  if (channel->from == NULL)
    channel->from = g_strdup (ITEM (channel->email, 0));
  return check_address (channel->from, where, error);
}

static gboolean
check_webhook (const Channel *channel, Location where, GError **error)
{
  if (channel->smtp != NULL || channel->from != NULL || channel->tls_off)
    return fail_at (error, where,
                    "`smtp`, `from` and `tls` belong to `email`" FIX
                    "remove them from the `webhook` entry");
  if (!matches ("\\Ahttps?://[^/?#]", channel->webhook))
    return fail_at (error, where, "`webhook` needs a URL" FIX "write https://HOST/PATH");
  return !matches ("\\s", channel->webhook)
         || fail_at (error, where,
                     "`webhook` has a space or a line break" FIX
                     "check it, and the variable that it reads");
}

static gboolean
check_channel (Channel *channel, Location where, GError **error)
{
  if (channel->smtp != NULL)
    secret_register_url (channel->smtp);
  /* Whoever has a webhook's URL can post to it. */
  secret_register (channel->webhook);

  if ((channel->email != NULL) == (channel->webhook != NULL))
    return fail_at (error, where,
                    "each entry of `notify` has either `email` or `webhook`" FIX
                    "give each an entry of its own");
  return channel->email != NULL ? check_email (channel, where, error)
                                : check_webhook (channel, where, error);
}

gboolean
read_channels (const Node *node, gpointer field, GError **error)
{
  gboolean is_list = node->kind == NODE_LIST || node_is_empty (node);
  int emails = 0, webhooks = 0;

  for (guint i = 0; i < (is_list ? node->children->len : 1); i++) {
    const Node *entry = is_list ? ITEM (node->children, i) : node;
    Channel *channel = g_new0 (Channel, 1);

    g_ptr_array_add (*(GPtrArray **) field, channel);
    if (!keys_read (channel_keys, entry, channel, error)
        || !check_channel (channel, entry->where, error))
      return FALSE;
    channel->id = channel->email != NULL ? g_strdup_printf ("email %d", ++emails)
                                         : g_strdup_printf ("webhook %d", ++webhooks);
  }
  return TRUE;
}

void
channel_free (Channel *channel)
{
  g_clear_pointer (&channel->email, g_ptr_array_unref);
  g_free (channel->id);
  g_free (channel->webhook);
  g_free (channel->smtp);
  g_free (channel->from);
  g_free (channel);
}
