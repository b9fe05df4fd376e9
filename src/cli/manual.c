/* The man page. */
#include "base/text.h"
#include "cli/generate.h"

#include <stdio.h>

static const char opening[] =
    ".TH TIDEMARK 1 \"\" \"tidemark " VERSION "\"\n"
    ".nh\n"
    ".ad l\n"
    ".SH NAME\n"
    "tidemark, dbq \\- keep tables right on a schedule\n"
    ".SH SYNOPSIS\n"
    ".B tidemark\n"
    ".I COMMAND\n"
    ".RI [ FLAGS ]\n"
    ".br\n"
    ".B dbq query\n"
    ".I SQL\n"
    ".RI [ FLAGS ]\n"
    ".SH DESCRIPTION\n"
    "You write a SELECT for one period and name a strategy.\n"
    "tidemark works out which periods are owed, writes each exactly once, notices when a finished\n"
    "period's source changes, and repairs that period alone.\n"
    ".PP\n"
    ".B dbq\n"
    "is the same program, for scripts that call it by that name.\n";

static const char closing[] =
    ".SH EXIT STATUS\n"
    ".TP\n0\nAll is well.\n"
    ".TP\n1\nA query, check or verification failed, or a cap refused.\n"
    ".TP\n2\nThe command line or the project is wrong.\n"
    ".TP\n130\nA signal stopped the work.\n"
    ".SH ENVIRONMENT\n"
    ".TP\n.BR SSL_CERT_FILE \", \" SSL_CERT_DIR\nThe certificate authorities to trust.\n"
    ".TP\n.B TZDIR\nThe time zone database.\n"
    ".TP\n.B NO_COLOR\nTurns colour off.\n"
    ".TP\n.B TIDEMARK_TRACE\nPrints each statement with its time.\n"
    ".SH FILES\n"
    ".TP\n.I tidemark.yaml\nThe project's connections, sources, parameters and alerts.\n"
    ".TP\n.IR queries/TABLE.sql \", \" queries/SCHEMA/TABLE.sql\n"
    "The query that builds that table, below a YAML header.\n"
    ".SH EXAMPLES\n"
    ".EX\n"
    "tidemark init first && cd first\n"
    "tidemark run\n"
    "tidemark status\n"
    ".EE\n"
    ".SH SEE ALSO\n"
    "The manual, in\n"
    ".I share/doc/tidemark\n"
    "under the installation's prefix.\n";

/* As roff, with `code` in bold. Each line begins with \& so that none is taken for a request. */
static void
print_text (const char *text)
{
  gboolean in_code = FALSE;

  printf ("\\&");
  for (const char *at = text; *at != '\0'; at = g_utf8_next_char (at)) {
    gunichar character = g_utf8_get_char (at);
    if (character == '`')
      printf ((in_code = !in_code) ? "\\fB" : "\\fR");
    else if (character == '\n')
      printf ("\n\\&");
    else if (character == '-')
      printf ("\\-");
    else if (character == '\\')
      printf ("\\e");
    else if (character > '~')
      printf ("\\[u%04X]", character);
    else
      putchar (*at);
  }
  putchar ('\n');
}

static void
print_flags (const char *names)
{
  for (const Flag *flag = flags; flag < flags + flag_total; flag++) {
    if (!text_among (flag->name, names))
      continue;
    g_autoptr (GString) usage = g_string_new (NULL);
    if (flag->letter != 0)
      g_string_append_printf (usage, "`-%c`, ", flag->letter);
    g_string_append_printf (usage, "`--%s` %s", flag->name, flag->value ? flag->value : "");
    puts (".TP");
    print_text (g_strchomp (usage->str));
    print_text (flag->help);
  }
}

void
manual_print (void)
{
  printf ("%s.SH COMMANDS\n", opening);
  for (const CommandSpec *command = commands; command < commands + command_count; command++) {
    g_autofree char *usage = g_strjoin (" ", "tidemark", command->name, command->operands, NULL);
    g_autofree char *text = g_strconcat (command->summary, ".\n", command->details, NULL);
    printf (".SS ");
    print_text (g_strchomp (usage));
    print_text (text);
    print_flags (command->flags);
  }
  puts (".SH FLAGS FOR EVERY COMMAND");
  print_flags (COMMON_FLAGS);
  printf ("%s", closing);
}
