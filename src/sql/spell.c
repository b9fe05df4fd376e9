#include "sql/spell.h"

#include <string.h>

typedef struct {
  const char *words, *google, *trino;
} TypeSpelling;

/* The longer of two that begin alike comes first. */
static const TypeSpelling types[] = {
  { "timestamp with time zone", "timestamp", "timestamp(6) with time zone" },
  { "timestamptz", "timestamp", "timestamp(6) with time zone" },
  { "timestamp", "datetime", "timestamp(6)" },
  { "double precision", "float64", "double" },
  { "real", "float64", "real" },
  { "bigint", "int64", "bigint" },
  { "integer", "int64", "integer" },
  { "smallint", "int64", "smallint" },
  { "boolean", "bool", "boolean" },
  { "text", "string", "varchar" },
  { "bytea", "bytes", "varbinary" },
};

/* Of GoogleSQL's NUMERIC; a wider decimal is a BIGNUMERIC. */
enum { NUMERIC_DIGITS = 29, NUMERIC_SCALE = 9 };

void
spell_append_verbatim (GString *out, Flavor flavor, const char *text, gsize length)
{
  if (flavor != FLAVOR_COMMON)
    g_string_append_c (out, VERBATIM_OPEN);
  g_string_append_len (out, text, (gssize) length);
  if (flavor != FLAVOR_COMMON)
    g_string_append_c (out, VERBATIM_CLOSE);
}

char *
spell_verbatim (Flavor flavor, const char *text)
{
  GString *out = g_string_new (NULL);
  spell_append_verbatim (out, flavor, text, strlen (text));
  return g_string_free (out, FALSE);
}

/* GoogleSQL escapes with a backslash, never by doubling, and its quotes cannot span lines. */
static void
append_escaped (GString *out, const Token *token, char quote)
{
  g_string_append_c (out, quote);
  for (const char *at = token->text + 1; at < token->text + token->length - 1; at++) {
    at += *at == *token->text;
    if ((guchar) *at < ' ')
      g_string_append_printf (out, "\\x%02x", *at);
    else if (*at == quote || *at == '\\')
      g_string_append_c (g_string_append_c (out, '\\'), *at);
    else
      g_string_append_c (out, *at);
  }
  g_string_append_c (out, quote);
}

/* How many tokens from `token` on are the space-separated `words`, or 0. */
static guint
match_words (const Token *token, const char *words)
{
  for (guint count = 0;; token++) {
    gsize length = strcspn (words, " ");
    if (token->kind != TOKEN_WORD || token->length != length
        || g_ascii_strncasecmp (token->text, words, length) != 0)
      return 0;
    count++;
    if (words[length] == '\0')
      return count;
    words += length + 1;
  }
}

/* Trino gives a literal as many digits as it shows, and Iceberg stores only six. */
static void
append_trino_timestamp (GString *out, const Token *literal, gboolean is_instant)
{
  int length = (int) literal->length - (int) strlen (is_instant ? "+00'" : "'");

  g_string_append_printf (out, "timestamp %.*s%s%s'", length, literal->text,
                          memchr (literal->text, '.', literal->length) != NULL ? "" : ".000000",
                          is_instant ? " UTC" : "");
}

/* Appends the type that begins at `token`, and returns how many tokens it took; 0 if it is none. */
static guint
append_type (GString *out, Flavor flavor, const Token *token)
{
  gboolean has_arguments = token_is (token + 1, "(");
  guint width = !has_arguments || token[2].kind != TOKEN_NUMBER              ? 0
                : token_is (token + 3, ",") && token[4].kind == TOKEN_NUMBER ? 6
                                                                             : 4;

  if (flavor == FLAVOR_GOOGLE && width > 0 && token_is (token + width - 1, ")")
      && token_is (token, "decimal numeric")) {
    gint64 digits = g_ascii_strtoll (token[2].text, NULL, 10);
    gint64 scale = width == 6 ? g_ascii_strtoll (token[4].text, NULL, 10) : 0;
    g_string_append (
        out, digits - scale <= NUMERIC_DIGITS && scale <= NUMERIC_SCALE ? "numeric" : "bignumeric");
    return width;
  }
  if (flavor == FLAVOR_TRINO && token[1].kind == TOKEN_STRING
      && token_is (token, "timestamp timestamptz")) {
    append_trino_timestamp (out, token + 1, token_is (token, "timestamptz"));
    return 2;
  }
  for (gsize i = 0; !has_arguments && i < G_N_ELEMENTS (types); i++) {
    guint count = match_words (token, types[i].words);
    if (count > 0) {
      g_string_append (out, flavor == FLAVOR_GOOGLE ? types[i].google : types[i].trino);
      return count;
    }
  }
  return 0;
}

char *
spell (Flavor flavor, const char *sql, RenameFunc rename, gpointer data)
{
  g_autoptr (GArray) tokens =
      flavor != FLAVOR_COMMON || rename != NULL ? lexer_run_own (sql) : NULL;
  const char *copied = sql;

  if (tokens == NULL)
    return g_strdup (sql);

  GString *out = g_string_sized_new (strlen (sql));
  for (const Token *token = &g_array_index (tokens, Token, 0); token->kind != TOKEN_END;) {
    const char *other = token_is_name (token) && rename != NULL ? rename (token, data) : NULL;
    guint taken = 1;

    g_string_append_len (out, copied, token->text - copied);
    if (other != NULL)
      g_string_append (out, other);
    else if (token->kind == TOKEN_VERBATIM)
      g_string_append_len (out, token->text + 1, (gssize) token->length - 2);
    else if (flavor == FLAVOR_GOOGLE && (token->kind == TOKEN_QUOTED || *token->text == '\''))
      append_escaped (out, token, token->kind == TOKEN_QUOTED ? '`' : '\'');
    else if (flavor == FLAVOR_COMMON || token->kind != TOKEN_WORD
             || (taken = append_type (out, flavor, token)) == 0)
      g_string_append_len (out, token->text, (gssize) token->length);
    token += MAX (taken, 1);
    copied = token[-1].text + token[-1].length;
  }
  return g_string_free (g_string_append (out, copied), FALSE);
}
