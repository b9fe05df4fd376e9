#include "sql/lexer.h"

#include "base/text.h"

#include <string.h>

static gboolean
starts_word (char c)
{
  return g_ascii_isalpha (c) || c == '_' || (guchar) c >= 0x80;
}

static const char *
skip_word (const char *at, gboolean with_dollar)
{
  while (starts_word (*at) || g_ascii_isdigit (*at) || (with_dollar && *at == '$'))
    at++;
  return at;
}

/* The skip_ functions return the end of what begins at `at`, or NULL if it never closes. */
static const char *
skip_quoted (const char *at, gboolean backslash_escapes)
{
  char quote = *at;
  for (at++; *at != '\0'; at++) {
    if ((backslash_escapes && *at == '\\' && at[1] != '\0') || (*at == quote && at[1] == quote))
      at++;
    else if (*at == quote)
      return at + 1;
  }
  return NULL;
}

/* A backslash always takes the next character with it, in raw strings too. */
static const char *
skip_google_quoted (const char *at)
{
  gsize width = *at != '`' && at[1] == *at && at[2] == *at ? 3 : 1;

  for (const char *next = at + width; *next != '\0'; next++) {
    if (*next == '\\' && next[1] != '\0')
      next++;
    else if (strncmp (next, at, width) == 0)
      return next + width;
  }
  return NULL;
}

static const char *
skip_block_comment (const char *at, gboolean nests)
{
  for (int depth = 0; *at != '\0'; at++) {
    if (at[0] == '/' && at[1] == '*' && (nests || depth == 0)) {
      depth++;
      at++;
    } else if (at[0] == '*' && at[1] == '/') {
      at++;
      if (--depth == 0)
        return at + 1;
    }
  }
  return NULL;
}

static const char *
skip_dollar_quoted (const char *at, const char *tag_end)
{
  g_autofree char *tag = g_strndup (at, (gsize) (tag_end + 1 - at));
  const char *close = strstr (tag_end + 1, tag);
  return close != NULL ? close + strlen (tag) : NULL;
}

static const char *
skip_symbol (const char *at)
{
  static const char *const pairs[] = { "::", "<=", ">=", "<>", "!=", "@>", "||", "->", "=>", ":=" };

  if (at[0] == '@' && at[1] == '@')
    return skip_word (at + strspn (at, "@"), FALSE);
  if ((at[0] == '<' || at[0] == '^') && at[1] == '@' && !starts_word (at[2]))
    return at + 2;
  for (gsize i = 0; i < G_N_ELEMENTS (pairs); i++)
    if (at[0] == pairs[i][0] && at[1] == pairs[i][1])
      return at + 2;
  return at + 1;
}

static const char *
scan_token (const char *at, Flavor flavor, const Token *previous, TokenKind *kind)
{
  *kind = TOKEN_STRING;
  if (*at == VERBATIM_OPEN) {
    const char *close = strchr (at, VERBATIM_CLOSE);
    *kind = TOKEN_VERBATIM;
    return close != NULL ? close + 1 : NULL;
  }
  if (flavor == FLAVOR_GOOGLE) {
    gsize prefix = strspn (at, "rRbB");
    if (*at == '`' || (prefix <= 2 && (at[prefix] == '\'' || at[prefix] == '"'))) {
      *kind = *at == '`' ? TOKEN_QUOTED : TOKEN_STRING;
      return skip_google_quoted (at + prefix);
    }
  }
  if (*at == '\'')
    return skip_quoted (at, FALSE);
  if (flavor == FLAVOR_COMMON && g_ascii_tolower (*at) == 'e' && at[1] == '\'')
    return skip_quoted (at + 1, TRUE);
  if (flavor == FLAVOR_COMMON && *at == '$' && !g_ascii_isdigit (at[1])
      && *skip_word (at + 1, FALSE) == '$')
    return skip_dollar_quoted (at, skip_word (at + 1, FALSE));

  if (*at == '"') {
    *kind = TOKEN_QUOTED;
    return skip_quoted (at, FALSE);
  }
  if (starts_word (*at) || g_ascii_isdigit (*at)) {
    *kind = g_ascii_isdigit (*at) ? TOKEN_NUMBER : TOKEN_WORD;
    return skip_word (at, *kind == TOKEN_WORD);
  }
  if (*at == '@' && starts_word (at[1])) {
    *kind = TOKEN_PARAM;
    return skip_word (at + 1, FALSE);
  }

  const char *end = skip_symbol (at);
  gboolean follows_name =
      previous != NULL && token_is_name (previous) && previous->text + previous->length == at;
  *kind = *at == '@' && end == at + 1 && follows_name ? TOKEN_CUT : TOKEN_SYMBOL;
  return end;
}

static GArray *
split (const char *sql, Flavor flavor, Location origin, GError **error)
{
  g_autoptr (GArray) tokens = g_array_new (FALSE, FALSE, sizeof (Token));
  const char *at = sql;

  while (*at != '\0') {
    Token token = { TOKEN_END, origin.line, at, 0 };
    const char *end;

    if (g_ascii_isspace (*at))
      end = at + 1;
    else if ((at[0] == '-' && at[1] == '-') || (flavor == FLAVOR_GOOGLE && *at == '#'))
      end = at + strcspn (at, "\r\n");
    else if (at[0] == '/' && at[1] == '*')
      end = skip_block_comment (at, flavor == FLAVOR_COMMON);
    else
      end = scan_token (at, flavor,
                        tokens->len ? &g_array_index (tokens, Token, tokens->len - 1) : NULL,
                        &token.kind);

    if (end == NULL) {
      const char *what = token.kind == TOKEN_STRING ? "string" : "quoted name";
      fail_at (error, origin, "this %s never closes" FIX "add its closing %s",
               token.kind == TOKEN_END ? "comment" : what,
               token.kind == TOKEN_END ? "*/" : "quote");
      return NULL;
    }
    token.length = (gsize) (end - at);
    if (token.kind != TOKEN_END)
      g_array_append_val (tokens, token);
    for (; at < end; at++)
      origin.line += *at == '\n';
  }

  Token last = { TOKEN_END, origin.line, at, 0 };
  g_array_append_val (tokens, last);
  return g_steal_pointer (&tokens);
}

GArray *
lexer_run (const char *sql, Flavor flavor, Location origin, GError **error)
{
  const char *mark = strpbrk (sql, (const char[]){ VERBATIM_OPEN, VERBATIM_CLOSE, '\0' });

  if (mark == NULL)
    return split (sql, flavor, origin, error);
  for (const char *at = sql; at < mark; at++)
    origin.line += *at == '\n';
  fail_at (error, origin,
           "the SQL holds the control character U+%04X" FIX "remove it, or write it with chr()",
           *mark);
  return NULL;
}

GArray *
lexer_run_own (const char *sql)
{
  return split (sql, FLAVOR_COMMON, (Location){ "", 0 }, NULL);
}

gboolean
token_is (const Token *token, const char *spellings)
{
  char text[32];

  if ((token->kind != TOKEN_WORD && token->kind != TOKEN_SYMBOL) || token->length >= sizeof text)
    return FALSE;
  for (gsize i = 0; i < token->length; i++)
    text[i] = g_ascii_tolower (token->text[i]);
  text[token->length] = '\0';
  for (const char *at = spellings; (at = strstr (at, text)) != NULL; at++)
    if ((at == spellings || at[-1] == ' ') && (at[token->length] == ' ' || !at[token->length]))
      return TRUE;
  return FALSE;
}

gboolean
token_is_name (const Token *token)
{
  return token->kind == TOKEN_WORD || token->kind == TOKEN_QUOTED;
}

char *
token_name (const Token *token)
{
  if (token->kind == TOKEN_PARAM)
    return g_strndup (token->text + 1, token->length - 1);
  if (token->kind != TOKEN_QUOTED)
    return g_strndup (token->text, token->length);

  GString *name = g_string_new_len (token->text + 1, (gssize) token->length - 2);
  if (*token->text == '`')
    g_string_replace (name, "\\`", "`", 0);
  else
    g_string_replace (name, "\"\"", "\"", 0);
  return g_string_free (name, FALSE);
}

gboolean
token_names (const Token *token, const char *name)
{
  if (token->kind == TOKEN_WORD)
    return token->length == strlen (name)
           && g_ascii_strncasecmp (token->text, name, token->length) == 0;
  if (token->kind != TOKEN_QUOTED)
    return FALSE;

  g_autofree char *own = token_name (token);
  return text_same (own, name);
}
