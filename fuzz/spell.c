/* Respelling, and that any text stays one string or one name in every flavor. */
#include "sql/spell.h"

#include "fuzz.h"
#include "sql/quote.h"

#include <string.h>

static void
check_one_token (Flavor flavor, const char *quoted, TokenKind kind)
{
  g_autofree char *spelt = spell (flavor, quoted, NULL, NULL);
  g_autoptr (GArray) tokens = lexer_run (spelt, flavor, ORIGIN, NULL);

  g_assert_true (tokens != NULL && tokens->len == 2);
  g_assert_cmpint (g_array_index (tokens, Token, 0).kind, ==, kind);
  g_assert_cmpuint (g_array_index (tokens, Token, 0).length, ==, strlen (spelt));
}

void
fuzz_text (const char *text)
{
  /* lexer_run, the judge here, refuses the marks of verbatim text. */
  g_autofree char *plain =
      g_strdelimit (g_strdup (text), (const char[]){ VERBATIM_OPEN, VERBATIM_CLOSE, '\0' }, ' ');
  g_autofree char *string = sql_string (plain);
  g_autofree char *name = sql_name (plain);

  for (Flavor flavor = FLAVOR_COMMON; flavor <= FLAVOR_TRINO; flavor++) {
    g_free (spell (flavor, text, NULL, NULL));
    check_one_token (flavor, string, TOKEN_STRING);
    check_one_token (flavor, name, TOKEN_QUOTED);
  }
}
