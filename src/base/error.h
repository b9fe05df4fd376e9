/* The one error domain. A message is "cause", optionally followed by FIX "what to do". */
#pragma once

#include <glib.h>

typedef enum {
  ERROR_USAGE,       /* the command line is wrong */
  ERROR_PROJECT,     /* a project file is wrong */
  ERROR_SQL,         /* the engine rejected a statement */
  ERROR_DATA,        /* a result broke a check or a strategy's rule */
  ERROR_REFUSED,     /* going on would lose or corrupt something */
  ERROR_ENGINE,      /* the engine cannot be reached or cannot write */
  ERROR_TRANSIENT,   /* planning and trying again may work */
  ERROR_UNAVAILABLE, /* a timeout or a failed download: trying the same again may work */
  ERROR_CANCELLED,
} ErrorCode;

/* A line of a user's file; `file` is interned, and line 0 means the whole file. */
typedef struct {
  const char *file;
  int line;
} Location;

#define FIX "\nfix: "

/* These return FALSE, so that `return fail (...)` ends a function. */
gboolean fail (GError **error, ErrorCode code, const char *format, ...) G_GNUC_PRINTF (3, 4);
gboolean fail_at (GError **error, Location where, const char *format, ...) G_GNUC_PRINTF (3, 4);
gboolean error_locate (GError **error, Location where);

/* Makes the error one of usage, about this flag. */
gboolean error_blame_flag (const char *flag, GError **error);
gboolean error_append (GError **error, const char *format, ...) G_GNUC_PRINTF (2, 3);

/* Moves `*from` into `to`. */
gboolean error_move (GError **to, GError **from);
