#include "run/cost.h"

gint64
cost_billed (gint64 bytes, guint tables)
{
  return bytes <= 0 ? bytes : MAX (-floor_to (-bytes, MIB), MAX (tables, 1) * LEAST_BILLED);
}

double
cost_dollars (gint64 bytes, double price)
{
  return price < 0 || bytes < 0 ? NOT_BILLED : (double) bytes / (double) TIB * price;
}

char *
cost_describe (gint64 bytes, double dollars)
{
  g_autofree char *size = bytes_format (bytes);
  g_autofree char *sum = dollars >= 0 ? dollars_format (dollars) : NULL;
  return sum != NULL ? g_strdup_printf ("%s (%s)", size, sum) : g_steal_pointer (&size);
}

static void
narrow (Room *room, Room by)
{
  if (by.bytes < 0 || by.bytes == UNCAPPED)
    return;
  by.bytes = MAX (by.bytes - by.used, 0);
  if (by.bytes < room->bytes)
    *room = by;
}

void
room_narrow (Room *room, Caps caps, const char *owner, double price, gint64 read, gint64 billed)
{
  narrow (room, (Room){ caps.bytes, { caps.bytes, -1 }, read, owner });
  narrow (room, (Room){ caps_affordable (caps, price), { -1, caps.dollars }, billed, owner });
}

void
room_narrow_for_command (Room *room, Caps flags, const Project *project, double price, gint64 read,
                         gint64 billed)
{
  Caps own = project != NULL ? project->caps : NO_CAPS;
  const char *owner = caps_are_given (flags) ? "this command's"
                      : caps_are_given (own) ? "the project's"
                                             : "the default";
  room_narrow (room, caps_for_command (flags, own), owner, price, read, billed);
}

char *
room_describe (const Room *room)
{
  gboolean by_bytes = room->caps.bytes >= 0;
  g_autofree char *cap =
      by_bytes ? bytes_format (room->caps.bytes) : dollars_format (room->caps.dollars);
  g_autofree char *used = bytes_format (room->used);

  return g_strdup_printf ("%s `%s` of %s%s%s%s", room->owner, by_bytes ? "max_bytes" : "max_cost",
                          cap, room->used > 0 ? " (with " : "", room->used > 0 ? used : "",
                          room->used > 0 ? " already taken)" : "");
}

gboolean
room_check (const Room *room, gint64 bytes, double price, const char *advice, GError **error)
{
  if (bytes <= room->bytes)
    return TRUE;

  g_autofree char *cost = cost_describe (bytes, cost_dollars (bytes, price));
  g_autofree char *cap = room_describe (room);
  gboolean by_bytes = room->caps.bytes >= 0;
  return fail (error, ERROR_REFUSED,
               "refused: it would read %s%s, which is over %s" FIX
               "%s; or raise the cap, or pass %s for this command alone",
               price < 0 ? "an estimated " : "", cost, cap,
               price >= 0 && room->bytes < LEAST_BILLED ? "no statement is billed less than 10 MiB"
                                                        : advice,
               by_bytes ? "--max-bytes" : "--max-cost");
}

void
room_enforce (const Room *room, Engine *engine)
{
  /* Below the least that is billed, not even a failure could be logged. */
  engine->max_bytes =
      engine->dialect->bills && room->bytes != UNCAPPED ? MAX (room->bytes, LEAST_BILLED) : 0;
}

void
cost_cap_engine (Engine *engine, Caps flags, const Project *project)
{
  Room room = ALL_THE_ROOM;

  room_narrow_for_command (&room, flags, project,
                           project != NULL ? project->price_per_tib : DEFAULT_PRICE_PER_TIB, 0, 0);
  room_enforce (&room, engine);
}
