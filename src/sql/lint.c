#include "sql/lint.h"

#include "base/text.h"

#include <string.h>

#define AT(index) template_token (template, (index))

/* Years outside these stand for "always" or "never". */
#define YEAR "(19(7[1-9]|[89]\\d)|20\\d\\d)"

static gboolean
token_matches (const Token *token, const char *pattern)
{
  g_autofree char *text = g_strndup (token->text, token->length);
  return g_regex_match_simple (pattern, text, G_REGEX_RAW, 0);
}

gboolean
lint_is_fixed_date (const Template *template, guint index)
{
  const Token *token = AT (index);

  if (token->kind == TOKEN_NUMBER)
    return token_is (AT (index - 2), "date datetime make_date make_timestamp make_timestamptz")
           && token_is (AT (index - 1), "(") && AT (index + 2)->kind == TOKEN_NUMBER
           && token_matches (token, "^" YEAR "$");
  return token->kind == TOKEN_STRING
         && token_matches (token, "^['\"]" YEAR "([-/]\\d\\d?[-/]\\d\\d?([ T]\\d.*)?"
                                  "|(0[1-9]|1[0-2])[0-3]\\d)['\"]$");
}

gboolean
lint_reads_clock (const Template *template, guint index)
{
  if (token_is (AT (index - 1), ". as"))
    return FALSE;
  return token_is (AT (index), "current_date current_timestamp current_datetime localtimestamp")
         || (token_is (AT (index), "now today get_current_timestamp current_localtimestamp "
                                   "transaction_timestamp statement_timestamp clock_timestamp")
             && token_is (AT (index + 1), "("));
}

/* Whether the AND at `index` is a BETWEEN's. */
static gboolean
ends_between (const Template *template, guint index)
{
  for (int depth = 0; index-- > 0 && depth >= 0;) {
    depth += token_is (AT (index), ")") - token_is (AT (index), "(");
    if (depth == 0 && token_is (AT (index), "between and or where on when"))
      return token_is (AT (index), "between");
  }
  return FALSE;
}

gboolean
lint_includes_end (const Template *template, guint index)
{
  g_autofree char *name = AT (index)->kind == TOKEN_PARAM ? token_name (AT (index)) : NULL;
  TokenSpan value = { index, index + 1 };

  if (name == NULL || !text_among (name, "end end_date"))
    return FALSE;
  while (token_is (AT (value.first - 1), "(")
         && token_is (AT (value.first - 2), "cast date datetime timestamp"))
    value = (TokenSpan){ value.first - 2, template_skip_brackets (template, value.first - 1) };
  while (token_is (AT (value.end), "::"))
    value.end += 2;

  if (token_is (AT (value.end), "- +"))
    return FALSE;
  return token_is (AT (value.first - 1), "<=") || token_is (AT (value.end), ">=")
         || (token_is (AT (value.first - 1), "and") && ends_between (template, value.first - 1));
}

gboolean
lint_creates_table (const Template *template, const char *name)
{
  for (guint s = 0; s < template->statements->len; s++) {
    guint i = template_statement (template, s).first;

    if (!token_is (AT (i), "create"))
      continue;
    while (token_is (AT (i), "create or replace table if not exists"))
      i++;
    while (token_is (AT (i + 1), ". -"))
      i += 2;

    g_autofree char *created = token_name (AT (i));
    const char *dot = strrchr (created, '.');
    if (text_same (dot != NULL ? dot + 1 : created, name))
      return TRUE;
  }
  return FALSE;
}

gboolean
lint_is_allowed (const Template *template, const char *rule)
{
  g_autofree char *pattern =
      g_strconcat ("\\ballow:[-\\w, ]*(?<![-\\w])", rule, "(?![-\\w])", NULL);
  const char *gap = template->sql;

  for (guint i = 0; i < template->tokens->len; gap = AT (i)->text + AT (i)->length, i++) {
    Token comment = { .text = gap, .length = (gsize) (AT (i)->text - gap) };
    if (g_strstr_len (gap, (gssize) comment.length, "allow:") != NULL
        && token_matches (&comment, pattern))
      return TRUE;
  }
  return FALSE;
}
