/* Completion for bash and zsh. The shell lists queries/ itself, so that names are offered even
 * while the project does not load. */
#include "base/text.h"
#include "cli/generate.h"

#include <stdio.h>
#include <string.h>

/* What may stand where the usage says `placeholder`: "queries", "folders", "files", "nothing", or
 * choices as "a|b". */
static const char *
offer_for (const char *placeholder, gboolean is_operand)
{
  if (strchr (placeholder, '|') != NULL)
    return placeholder;
  if (is_operand && strstr (placeholder, "NAME") != NULL)
    return "queries";
  if (strstr (placeholder, "DIR") != NULL)
    return "folders";
  return strstr (placeholder, "FILE") != NULL ? "files" : "nothing";
}

/* Names pass through arrays, never `compgen -W`, which would expand what a file's name holds. */
static const char bash_helpers[] =
    "# bash completion for tidemark, from `tidemark generate bash`.\n"
    "\n"
    "_tidemark_offer() {\n"
    "  local word choices=()\n"
    "  case $1 in\n"
    "    nothing) ;;\n"
    "    files) compopt -o default 2>/dev/null ;;\n"
    "    folders) compopt -o dirnames 2>/dev/null ;;\n"
    "    queries)\n"
    "      for word in \"$folder\"/queries/{,*/}*.[sS][qQ][lL]; do\n"
    "        [[ -f $word ]] || continue\n"
    "        word=${word#\"$folder\"/queries/}\n"
    "        word=${word%.*}\n"
    "        printf -v word %q \"${word/\\//.}\"\n"
    "        choices+=(\"${word,,}\")\n"
    "      done ;;\n"
    "    *) IFS='|' read -ra choices <<< \"$1\" ;;\n"
    "  esac\n"
    "  for word in \"${choices[@]}\"; do\n"
    "    [[ $word == \"$current\"* ]] && COMPREPLY+=(\"$word\")\n"
    "  done\n"
    "  return 0\n"
    "}\n";

/* bash splits --flag=value into three words. */
static const char bash_entry[] =
    "\n"
    "_tidemark() {\n"
    "  local current=${COMP_WORDS[COMP_CWORD]} folder=. command= flag= value= flags operands word\n"
    "  COMPREPLY=()\n"
    "  for word in \"${COMP_WORDS[@]:1:COMP_CWORD-1}\"; do\n"
    "    if [[ $word == = ]]; then\n"
    "      continue\n"
    "    elif [[ $value ]]; then\n"
    "      [[ $flag == -C || $flag == --directory ]] && folder=${word/#\\~/$HOME}\n"
    "      value=\n"
    "    elif [[ $word == -* ]]; then\n"
    "      flag=$word\n"
    "      _tidemark_flag \"$flag\"\n"
    "    elif [[ ! $command && $word != help ]]; then\n"
    "      command=$word\n"
    "    fi\n"
    "  done\n"
    "  _tidemark_command \"$command\"\n"
    "  if [[ $value ]]; then\n"
    "    current=${current#=}\n"
    "    _tidemark_offer \"$value\"\n"
    "  elif [[ $current == -* ]]; then\n"
    "    _tidemark_offer \"$flags\"\n"
    "  else\n"
    "    _tidemark_offer \"$operands\"\n"
    "  fi\n"
    "}\n"
    "\n"
    "complete -F _tidemark tidemark dbq\n";

static void
print_bash_case (const char *pattern, const char *own_flags, const char *operands)
{
  g_autoptr (GString) names = g_string_new (NULL);

  for (const Flag *flag = flags; flag < flags + flag_total; flag++)
    if (text_among (flag->name, own_flags) || text_among (flag->name, COMMON_FLAGS))
      g_string_append_printf (text_next (names, "|"), "--%s", flag->name);
  printf ("    %s) operands='%s' flags='%s' ;;\n", pattern, operands, names->str);
}

void
completion_print_bash (void)
{
  g_autoptr (GString) names = g_string_new (NULL);

  printf ("%s\n_tidemark_flag() {\n  case $1 in\n", bash_helpers);
  for (const Flag *flag = flags; flag < flags + flag_total; flag++) {
    if (flag->value == NULL)
      continue;
    printf ("    --%s", flag->name);
    if (flag->letter != 0)
      printf (" | -%c", flag->letter);
    printf (") value='%s' ;;\n", offer_for (flag->value, FALSE));
  }
  printf ("  esac\n}\n\n_tidemark_command() {\n  case $1 in\n");
  for (const CommandSpec *command = commands; command < commands + command_count; command++) {
    g_string_append (text_next (names, "|"), command->name);
    print_bash_case (command->name, command->flags, offer_for (command->operands, TRUE));
  }
  print_bash_case ("''", "", names->str);
  print_bash_case ("*", "", "nothing");
  printf ("  esac\n}\n%s", bash_entry);
}

static const char zsh_helpers[] =
    "#compdef tidemark dbq\n"
    "# zsh completion for tidemark, from `tidemark generate zsh`.\n"
    "\n"
    "_tidemark_queries() {\n"
    "  local root=${(Q)${opt_args[-C]:-${opt_args[--directory]:-$folder}}} expl\n"
    "  root=${root/#\\~/$HOME}/queries\n"
    "  local -a names=($root/{,*/}*.[sS][qQ][lL](N-.:r))\n"
    "  names=(${(L)${names#$root/}/\\//.})\n"
    "  _wanted queries expl query compadd -a names\n"
    "}\n"
    "\n"
    "_tidemark() {\n"
    "  local curcontext=$curcontext state state_descr line folder\n"
    "  local -A opt_args\n";

static const char zsh_dispatch[] =
    "  _arguments -C $common '(-)1: :->command' '(-)*:: :->operands' && return\n"
    "  if [[ $state == command ]]; then\n"
    "    _describe command subcommands\n"
    "    return\n"
    "  fi\n"
    "  folder=${opt_args[-C]:-${opt_args[--directory]:-.}}\n"
    "  case $words[1] in\n";

/* It works from $fpath, and also when it is sourced. */
static const char zsh_entry[] =
    "  esac\n"
    "}\n"
    "\n"
    "if [[ $funcstack[1] == _tidemark && $zsh_eval_context[-1] != file ]]; then\n"
    "  _tidemark \"$@\"\n"
    "else\n"
    "  compdef _tidemark tidemark dbq\n"
    "fi\n";

static char *
zsh_action (const char *offer)
{
  if (strchr (offer, '|') != NULL)
    return g_strdelimit (g_strdup_printf ("(%s)", offer), "|", ' ');
  if (g_str_equal (offer, "queries"))
    return g_strdup ("_tidemark_queries");
  if (g_str_equal (offer, "folders"))
    return g_strdup ("_files -/");
  return g_strdup (g_str_equal (offer, "files") ? "_files" : "( )");
}

static char *
zsh_escape (const char *text)
{
  GString *out = g_string_new (NULL);

  for (; *text != '\0'; text++)
    g_string_append_c (strchr ("[]:\\", *text) ? g_string_append_c (out, '\\') : out, *text);
  return g_string_free (out, FALSE);
}

/* Adds a word to the command that is being printed, on a line of its own. */
G_GNUC_PRINTF (1, 2)
static void
print_word (const char *format, ...)
{
  va_list arguments;

  va_start (arguments, format);
  g_autofree char *word = g_strdup_vprintf (format, arguments);
  va_end (arguments);
  g_autofree char *quoted = g_shell_quote (word);
  printf (" \\\n      %s", quoted);
}

static void
print_zsh_flags (const char *names)
{
  for (const Flag *flag = flags; flag < flags + flag_total; flag++) {
    if (!text_among (flag->name, names))
      continue;
    gboolean has_value = flag->value != NULL;
    const char *repeats = flag->type == G_OPTION_ARG_FILENAME_ARRAY ? "*" : "";
    g_autofree char *help = zsh_escape (flag->help);
    g_autofree char *label = zsh_escape (has_value ? flag->value : "");
    g_autofree char *action = zsh_action (offer_for (label, FALSE));
    g_autofree char *value = has_value ? g_strdup_printf (":%s:%s", label, action) : g_strdup ("");
    print_word ("%s--%s%s[%s]%s", repeats, flag->name, has_value ? "=" : "", help, value);
    if (flag->letter != 0)
      print_word ("%s-%c[%s]%s", repeats, flag->letter, help, value);
  }
}

void
completion_print_zsh (void)
{
  printf ("%s  local -a subcommands=(", zsh_helpers);
  for (const CommandSpec *command = commands; command < commands + command_count; command++)
    print_word ("%s:%s", command->name, command->summary);
  printf (")\n  local -a common=(");
  print_zsh_flags (COMMON_FLAGS);
  printf (")\n%s", zsh_dispatch);
  for (const CommandSpec *command = commands; command < commands + command_count; command++) {
    g_autofree char *action = zsh_action (offer_for (command->operands, TRUE));
    printf ("    %s) _arguments $common", command->name);
    print_zsh_flags (command->flags);
    if (command->most > 0)
      print_word ("%s:%s:%s", command->most > 1 ? "*" : "1", command->operands, action);
    printf (" ;;\n");
  }
  printf ("%s", zsh_entry);
}
