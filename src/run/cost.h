/* What some work reads and costs, and whether a cap allows that. */
#pragma once

#include "base/amount.h"
#include "engine/engine.h"

enum { BYTES_UNKNOWN = -1 };

/* The least that is billed for a statement, and for each table in it. */
#define LEAST_BILLED (10 * MIB)

#define NOT_BILLED (-1.0)

typedef struct {
  gint64 bytes;      /* with its time bounds, or BYTES_UNKNOWN */
  gint64 full_bytes; /* without them, likewise */
  double price;      /* of a TiB; or NOT_BILLED, and then the bytes come from statistics */
} Cost;

#define UNKNOWN_COST ((Cost) { BYTES_UNKNOWN, BYTES_UNKNOWN, NOT_BILLED })

/* What is billed for a statement that reads `bytes` from that many tables. */
gint64 cost_billed (gint64 bytes, guint tables);

/* NOT_BILLED if the price is, or the bytes are unknown. */
double cost_dollars (gint64 bytes, double price);

/* "1.50 GiB ($0.01)", or without dollars if they are NOT_BILLED. */
char *cost_describe (gint64 bytes, double dollars);

/* How much more may be read, and the cap that says so. */
typedef struct {
  gint64 bytes; /* or UNCAPPED */
  Caps caps;    /* that cap alone */
  gint64 used;  /* of it */
  const char *owner;
} Room;

#define ALL_THE_ROOM ((Room) { UNCAPPED, NO_CAPS, 0, NULL })

/* Narrows `room` by `caps`, of which `read` bytes are used, `billed` of them at a price. `owner`
 * says whose they are, as in "the project's". */
void room_narrow (Room *room, Caps caps, const char *owner, double price, gint64 read,
                  gint64 billed);

/* The same for the caps of a whole command. `project` may be NULL. */
void room_narrow_for_command (Room *room, Caps flags, const Project *project, double price,
                              gint64 read, gint64 billed);

/* "the project's `max_cost` of $5.00" */
char *room_describe (const Room *room);

/* Fails with ERROR_REFUSED unless `bytes` fit. `advice` is a way to read less. */
gboolean room_check (const Room *room, gint64 bytes, double price, const char *advice,
                     GError **error);

/* Has a server that bills refuse a statement that would not fit. */
void room_enforce (const Room *room, Engine *engine);

/* The same, by the caps of a whole command, for what is read outside any query. */
void cost_cap_engine (Engine *engine, Caps flags, const Project *project);
