#include "base/error.h"

static void set_error (GError **error, ErrorCode code, const char *format, va_list args)
    G_GNUC_PRINTF (3, 0);

static void
set_error (GError **error, ErrorCode code, const char *format, va_list args)
{
  GQuark domain = g_quark_from_static_string ("tidemark");
  g_propagate_error (error, g_error_new_valist (domain, (int) code, format, args));
}

gboolean
fail (GError **error, ErrorCode code, const char *format, ...)
{
  va_list args;
  va_start (args, format);
  set_error (error, code, format, args);
  va_end (args);
  return FALSE;
}

gboolean
fail_at (GError **error, Location where, const char *format, ...)
{
  va_list args;
  va_start (args, format);
  set_error (error, ERROR_PROJECT, format, args);
  va_end (args);
  return error_locate (error, where);
}

gboolean
error_locate (GError **error, Location where)
{
  if (where.line > 0)
    g_prefix_error (error, "%s:%d: ", where.file, where.line);
  else
    g_prefix_error (error, "%s: ", where.file);
  return FALSE;
}

gboolean
error_blame_flag (const char *flag, GError **error)
{
  (*error)->code = ERROR_USAGE;
  g_prefix_error (error, "%s: ", flag);
  return FALSE;
}

gboolean
error_append (GError **error, const char *format, ...)
{
  if (error == NULL || *error == NULL)
    return FALSE;

  va_list args;
  va_start (args, format);
  g_autofree char *tail = g_strdup_vprintf (format, args);
  va_end (args);
  g_autofree char *head = (*error)->message;
  (*error)->message = g_strconcat (head, tail, NULL);
  return FALSE;
}

gboolean
error_move (GError **to, GError **from)
{
  g_propagate_error (to, g_steal_pointer (from));
  return FALSE;
}
