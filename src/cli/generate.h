/* Texts that are derived from the tables of commands and flags, printed to standard output. */
#pragma once

#include "cli/cli.h"

void manual_print (void);
void completion_print_bash (void);
void completion_print_zsh (void);
