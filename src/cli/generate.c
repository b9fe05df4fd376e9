#include "cli/generate.h"

#include "base/text.h"
#include "project/schema.h"
#include "report/json.h"

static void
print_project_schema (void)
{
  json_print (project_schema ());
}

static void
print_header_schema (void)
{
  json_print (header_schema ());
}

static const struct {
  const char *name;
  void (*print) (void);
} generators[] = {
  { "man", manual_print },
  { "bash", completion_print_bash },
  { "zsh", completion_print_zsh },
  { "schema", print_project_schema },
  { "header-schema", print_header_schema },
};

int
command_generate (const Invocation *invocation, GError **error)
{
  const char *what = invocation->arguments->names[0];
  g_autoptr (GPtrArray) names = g_ptr_array_new ();

  for (gsize i = 0; i < G_N_ELEMENTS (generators); i++) {
    if (text_same (what, generators[i].name)) {
      generators[i].print ();
      return EXIT_OK;
    }
    g_ptr_array_add (names, (char *) generators[i].name);
  }
  g_autofree char *advice = text_suggest (what, names);
  return fail (error, ERROR_USAGE, "cannot generate `%s`" FIX "%s", what, advice);
}
