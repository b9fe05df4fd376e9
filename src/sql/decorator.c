#include "sql/decorator.h"

#include "sql/quote.h"
#include "sql/spell.h"

#include <string.h>

static gboolean
is_placeholder (const Token *token)
{
  return token->length == 1 && *token->text == '@' && token->text[1] == ']';
}

/* Legacy SQL also begins a comment with two slashes. */
static const Token *
skip_comments (const Token *token)
{
  while (token_is (token, "/") && token->text[1] == '/')
    for (int line = token->line; token->kind != TOKEN_END && token->line == line;)
      token++;
  return token;
}

gboolean
decorator_is_legacy (const char *sql, Flavor flavor, guint *placeholders)
{
  g_autoptr (GArray) tokens = lexer_run (sql, flavor, (Location){ "", 0 }, NULL);
  const char *marker = "#legacySQL";
  gboolean is_legacy =
      g_ascii_strncasecmp (sql + strspn (sql, " \t\r\n"), marker, strlen (marker)) == 0;

  *placeholders = 0;
  if (tokens == NULL)
    return FALSE;
  const Token *first = &g_array_index (tokens, Token, 0);
  for (const Token *token = first; (token = skip_comments (token))->kind != TOKEN_END; token++) {
    *placeholders += is_placeholder (token);
    /* `is distinct from [a.b]` compares with a list. */
    is_legacy |= token_is (token, "from join") && token_is (token + 1, "[")
                 && token_is_name (token + 2) && token_is (token + 3, ". : -")
                 && (token == first || !token_is (token - 1, "distinct"));
  }
  return is_legacy || *placeholders > 0;
}

/* `written` is what stands between the brackets of _tz(). */
static gboolean
append_time (GString *out, char *written, Flavor flavor, const Decoration *decoration,
             GError **error)
{
  char *text = g_strstrip (g_strdelimit (written, "'\"", ' '));
  Wall wall;

  if (!instant_parse (text, zone_utc (), &wall, error))
    return FALSE;
  gint64 shift =
      decoration->zone != NULL ? zone_instant (decoration->zone, wall) - wall : decoration->shift;
  g_autofree char *time = wall_format (wall, wall % SECOND == 0 ? "%F %T" : "%F %T.%f");
  g_autofree char *literal = sql_position (AXIS_INSTANT, wall + shift);
  g_autofree char *spelt = spell (flavor, literal, NULL, NULL);

  /* DATE_ADD takes whole numbers alone. */
  if (!decoration->is_legacy)
    g_string_append (out, spelt);
  else if (shift % HOUR == 0)
    sql_append (out, "DATE_ADD('%s', %D, 'HOUR')", time, shift / HOUR);
  else
    sql_append (out, "DATE_ADD('%s', %D, 'MINUTE')", time, shift / MINUTE);
  return TRUE;
}

char *
decorator_apply (const char *sql, Flavor flavor, Location origin, const Decoration *decoration,
                 GError **error)
{
  g_autoptr (GArray) tokens = lexer_run (sql, flavor, origin, error);
  g_autoptr (GString) out = g_string_new (NULL);
  const char *copied = sql;

  if (tokens == NULL)
    return NULL;
  for (const Token *token = &g_array_index (tokens, Token, 0);; token++) {
    token = decoration->is_legacy ? skip_comments (token) : token;
    if (token->kind == TOKEN_END)
      break;
    gboolean is_time = token_is (token, "_tz") && token_is (token + 1, "(");
    if (!is_time && !(decoration->is_legacy && is_placeholder (token)))
      continue;
    g_string_append_len (out, copied, token->text - copied);
    if (is_time) {
      const char *inside = token[1].text + 1;
      while (token[1].kind != TOKEN_END && !token_is (token, ")"))
        token++;
      g_autofree char *written = g_strndup (inside, (gsize) MAX (token->text - inside, 0));
      if (!token_is (token, ")") ? !fail (error, ERROR_USAGE, "it never closes" FIX "add its `)`")
                                 : !append_time (out, written, flavor, decoration, error)) {
        g_prefix_error (error, "_tz(): ");
        error_locate (error, (Location){ origin.file, token->line });
        return NULL;
      }
    } else if (decoration->range != NULL) {
      g_string_append_printf (out, "@%s", decoration->range);
    }
    copied = token->text + token->length;
  }
  g_string_append (out, copied);
  return g_string_free (g_steal_pointer (&out), FALSE);
}
