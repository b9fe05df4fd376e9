#include "project/keys.h"

#include "base/text.h"
#include "calendar/zone.h"

#include <string.h>

enum { LARGEST_COUNT = 1000000000 };

gboolean
node_blame (const Node *node, GError **error)
{
  if (error != NULL && *error != NULL && !g_str_has_prefix ((*error)->message, node->where.file))
    error_locate (error, node->where);
  return FALSE;
}

static gboolean
check_known (const GPtrArray *keys, const Node *entry, GError **error)
{
  g_autoptr (GPtrArray) names = g_ptr_array_new ();

  for (guint i = 0; i < keys->len; i++) {
    const Key *key = ITEM (keys, i);
    if (text_same (key->name, entry->key))
      return TRUE;
    g_ptr_array_add (names, (char *) key->name);
  }
  g_autofree char *advice = text_suggest (entry->key, names);
  return fail_at (error, entry->where, "unknown key `%s`" FIX "%s", entry->key, advice);
}

gboolean
keys_read_both (const Key *keys, const Key *more, const Node *map, gpointer target, GError **error)
{
  g_autoptr (GPtrArray) all = g_ptr_array_new ();

  for (const Key *key = keys; key->name != NULL; key++)
    g_ptr_array_add (all, (Key *) key);
  for (const Key *key = more; key != NULL && key->name != NULL; key++)
    g_ptr_array_add (all, (Key *) key);
  if (!node_expect_map (map, keys->name, error))
    return FALSE;
  for (guint i = 0; i < map->children->len; i++)
    if (!check_known (all, ITEM (map->children, i), error))
      return FALSE;

  for (guint i = 0; i < all->len; i++) {
    const Key *key = ITEM (all, i);
    const Node *node = node_find (map, key->name);
    if (node != NULL && key->read != NULL
        && !key->read (node, (char *) target + key->offset, error))
      return node_blame (node, error);
  }
  return TRUE;
}

gboolean
keys_read (const Key *keys, const Node *map, gpointer target, GError **error)
{
  return keys_read_both (keys, NULL, map, target, error);
}

gboolean
node_expect_map (const Node *node, const char *example, GError **error)
{
  return node->kind == NODE_MAP || node_is_empty (node)
         || fail_at (error, node->where,
                     "expected keys with values" FIX
                     "write `%s: ...`, with a space after the colon",
                     example);
}

const char *
node_text (const Node *node, GError **error)
{
  if (node->kind == NODE_SCALAR && *node->text != '\0')
    return node->text;
  fail_at (error, node->where, "`%s` needs a single value" FIX "give it one, or remove the key",
           node->key != NULL ? node->key : "this item");
  return NULL;
}

int
node_choice (const Node *node, const char *const *choices, GError **error)
{
  const char *text = node_text (node, error);
  g_autoptr (GPtrArray) names =
      g_ptr_array_new_from_null_terminated_array ((gpointer *) choices, NULL, NULL, NULL);
  int choice = text != NULL ? text_index (names, text) : -1;

  if (text != NULL && choice < 0) {
    g_autofree char *advice = text_suggest (text, names);
    fail_at (error, node->where, "`%s` cannot be `%s`" FIX "%s", node->key, text, advice);
  }
  return choice;
}

gboolean
read_text (const Node *node, gpointer field, GError **error)
{
  const char *text = node_text (node, error);
  if (text != NULL)
    g_set_str (field, text);
  return text != NULL;
}

gboolean
read_flag (const Node *node, gpointer field, GError **error)
{
  const char *text = node_text (node, error);
  if (text == NULL)
    return FALSE;
  *(gboolean *) field = text_among (text, "true yes on");
  return text_among (text, "true yes on false no off")
         || fail (error, ERROR_PROJECT, "`%s` cannot be `%s`" FIX "use true or false", node->key,
                  text);
}

gboolean
read_count (const Node *node, gpointer field, GError **error)
{
  const char *text = node_text (node, error);
  gint64 count;

  if (text == NULL)
    return FALSE;
  if (!g_ascii_string_to_signed (text, 10, 0, LARGEST_COUNT, &count, NULL))
    return fail (error, ERROR_PROJECT, "`%s` cannot be `%s`" FIX "use a whole number, such as 3",
                 node->key, text);
  *(int *) field = (int) count;
  return TRUE;
}

gboolean
read_names (const Node *node, gpointer field, GError **error)
{
  GPtrArray *names = g_ptr_array_new_with_free_func (g_free);

  *(GPtrArray **) field = names;
  if (node->kind == NODE_LIST) {
    for (guint i = 0; i < node->children->len; i++) {
      const char *text = node_text (ITEM (node->children, i), error);
      if (text == NULL)
        return FALSE;
      if (text_index (names, text) < 0)
        g_ptr_array_add (names, g_strdup (text));
    }
    if (names->len == 0)
      g_clear_pointer ((GPtrArray **) field, g_ptr_array_unref);
    return TRUE;
  }

  const char *text = node_text (node, error);
  if (text == NULL)
    return FALSE;
  g_auto (GStrv) pieces = g_strsplit (text, ",", node->quoted ? 1 : -1);
  for (char **piece = pieces; *piece != NULL; piece++)
    g_ptr_array_add (names, g_strdup (g_strstrip (*piece)));
  return TRUE;
}

gboolean
read_zone (const Node *node, gpointer field, GError **error)
{
  const char *text = node_text (node, error);
  return text != NULL && (*(const Zone **) field = zone_find (text, error)) != NULL;
}

gboolean
read_duration (const Node *node, gpointer field, GError **error)
{
  const char *text = node_text (node, error);
  return text != NULL && duration_parse (text, field, error);
}

gboolean
read_span (const Node *node, gpointer field, GError **error)
{
  Duration duration;

  if (!read_duration (node, &duration, error))
    return FALSE;
  *(gint64 *) field = duration.micros;
  return duration.months == 0
         || fail (error, ERROR_PROJECT, "`%s` needs a fixed length" FIX "give it in days or less",
                  node->key);
}
