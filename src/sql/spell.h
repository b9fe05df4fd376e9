/* tidemark writes its SQL once, in the spelling that DuckDB and PostgreSQL share. For an engine
 * that spells names, strings and types otherwise, a statement is spelt again on its way out. */
#pragma once

#include "sql/lexer.h"

/* Appends text that is already in the engine's own spelling, such as a user's SQL. */
void spell_append_verbatim (GString *out, Flavor flavor, const char *text, gsize length);
char *spell_verbatim (Flavor flavor, const char *text);

/* What stands for a word or quoted name, already spelt, or NULL to keep it. */
typedef const char *(*RenameFunc) (const Token *word, gpointer data);

/* The statement as the engine reads it. `rename` may be NULL. */
char *spell (Flavor flavor, const char *sql, RenameFunc rename, gpointer data);
