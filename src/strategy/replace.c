/* `replace`: the table is the newest result, in whatever shape that has. */
#include "strategy/internal.h"

gboolean
replace_write (const Write *write, Statements *out, GError **error)
{
  g_auto (Output) output = output_begin (write);

  return output_finish (&output, write, error)
         && table_replace (write, &write->table, &output, write->stage, out, error);
}
