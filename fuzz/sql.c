/* Users' SQL in each flavor: tokens, table references, analysis and rendering. */
#include "fuzz.h"
#include "sql/analyze.h"
#include "sql/spell.h"

#include <string.h>

static void
check_tokens (const Template *template)
{
  const char *at = template->sql;
  int line = ORIGIN.line;

  for (guint i = 0; i < template->tokens->len; i++) {
    const Token *token = template_token (template, i);
    g_assert_true (token->text >= at && (token->length == 0) == (token->kind == TOKEN_END));
    for (; at < token->text; at++)
      line += *at == '\n';
    g_assert_cmpint (token->line, ==, line);
    for (; at < token->text + token->length; at++)
      line += *at == '\n';
  }
  g_assert_true (at == template->sql + strlen (template->sql));
}

static void
analyze (const Template *template)
{
  g_autoptr (GPtrArray) names = analyze_output_names (template);
  g_autoptr (GString) normal = g_string_new (NULL);

  analyze_can_correlate (template);
  analyze_mentions (template, "t");
  template_normalize (template, normal);
  for (guint i = 0; i < template->tables->len; i++) {
    const TableRef *table = template_table (template, i);
    g_assert_true (table->span.first < table->span.end && table->span.end < template->tokens->len);
    analyze_bounds (template, table, "t", i % 2 == 0);
    analyze_reads_every_column (template, table);
    g_free (analyze_guess_time (template, table, i % 2 == 0));
  }
}

static gboolean
keep_param (GString *out, const char *name, gpointer data)
{
  (void) out;
  (void) name;
  (void) data;
  return FALSE;
}

static gboolean
keep_table (GString *out, guint table, gpointer data)
{
  (void) table;
  return keep_param (out, NULL, data);
}

/* With nothing bound, the engine gets the statement as it was written. */
static void
check_render (const Template *template, guint statement)
{
  TokenSpan span = template_statement (template, statement);
  const char *first = template_token (template, span.first)->text;
  const Token *last = template_token (template, span.end - 1);
  g_autofree char *written = g_strndup (first, (gsize) (last->text + last->length - first));
  g_autoptr (GString) out = g_string_new (NULL);

  template_render (template, statement, &(Binder){ keep_param, keep_table, NULL }, out);
  g_autofree char *sent = spell (template->flavor, out->str, NULL, NULL);
  g_assert_cmpstr (sent, ==, written);
}

void
fuzz_text (const char *text)
{
  for (Flavor flavor = FLAVOR_COMMON; flavor <= FLAVOR_TRINO; flavor++) {
    GError *error = NULL;
    g_autoptr (Template) template = template_parse (text, flavor, ORIGIN, &error);
    if (!fuzz_check (template != NULL, &error))
      continue;
    check_tokens (template);
    if (template->statements->len > 0)
      analyze (template);
    for (guint i = 0; i < template->statements->len; i++)
      check_render (template, i);
  }
}
