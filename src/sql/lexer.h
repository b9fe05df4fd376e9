/* Splits SQL into tokens, so that strings, comments and quoted names are never mistaken for code.
 */
#pragma once

#include "base/error.h"

/* How an engine spells names, strings and comments. */
typedef enum {
  FLAVOR_COMMON, /* DuckDB and PostgreSQL, and all SQL that tidemark writes */
  FLAVOR_GOOGLE,
  FLAVOR_TRINO,
} Flavor;

/* Within tidemark's own SQL, these enclose text in another flavor. */
enum { VERBATIM_OPEN = 1, VERBATIM_CLOSE = 2 };

typedef enum {
  TOKEN_WORD,
  TOKEN_QUOTED, /* "a name", or `a name` in GoogleSQL */
  TOKEN_STRING,
  TOKEN_NUMBER,
  TOKEN_PARAM, /* @name */
  TOKEN_CUT,   /* the @ of table@ */
  TOKEN_SYMBOL,
  TOKEN_VERBATIM,
  TOKEN_END,
} TokenKind;

typedef struct {
  TokenKind kind;
  int line;
  const char *text; /* points into the SQL, and is not terminated */
  gsize length;
} Token;

/* Returns Tokens, without comments, ending in a TOKEN_END. `origin` is where `sql` begins. */
GArray *lexer_run (const char *sql, Flavor flavor, Location origin, GError **error);

/* The same for a statement that tidemark wrote, which may hold verbatim text. */
GArray *lexer_run_own (const char *sql);

/* Whether the token is a word or symbol among the space-separated, lower-case `spellings`. */
gboolean token_is (const Token *token, const char *spellings);

gboolean token_is_name (const Token *token);

/* A word, quoted name or parameter, without its quotes or @. */
char *token_name (const Token *token);

/* Whether the token is the name `name`, in any case. */
gboolean token_names (const Token *token, const char *name);
