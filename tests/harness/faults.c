/* Preloaded into tidemark, this counts its calls to the engines and disturbs one of them.
 *
 *   FAULT_LOG    a file that gets a line for each statement
 *   FAULT_AT     the number, from 1, of the statement to disturb
 *   FAULT_MATCH  if set, only statements that contain this text are counted
 *   FAULT        "error", "kill", "kill-after", "drop", "drop-after", "full", or "!" and a shell
 *                command
 *
 * "drop" cuts a PostgreSQL connection before the statement is sent, and "drop-after" before its
 * reply is read. After "full", no file can be written past its first bytes. A command runs to its
 * end before the statement goes on. A bulk load through ADBC counts as a statement. */
#include <arrow-adbc/adbc.h>
#include <dlfcn.h>
#include <libpq-fe.h>
#include <poll.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>

#define BAD_SQL "select injected_fault()"
#define NEXT(function) ((__typeof__ (&(function))) dlsym (RTLD_NEXT, #function))

/* Not 0, so that a write to an empty file is torn rather than refused. */
enum { ROOM_WHEN_FULL = 100 };

static _Atomic long count;
static _Thread_local bool kill_after_execute, fail_execute;

/* The fault that is due at this statement, or "". */
static const char *
fault_for (const char *sql)
{
  const char *log = getenv ("FAULT_LOG"), *at = getenv ("FAULT_AT"),
             *match = getenv ("FAULT_MATCH");
  const char *fault = getenv ("FAULT");
  FILE *file = log != NULL ? fopen (log, "a") : NULL;

  if (file != NULL) {
    for (const char *c = sql; *c != '\0'; c++)
      (void) fputc (*c == '\n' ? ' ' : *c, file);
    (void) fputc ('\n', file);
    (void) fclose (file);
  }
  if (at == NULL || fault == NULL || (match != NULL && strstr (sql, match) == NULL)
      || ++count != strtol (at, NULL, 10))
    return "";

  if (strcmp (fault, "kill") == 0)
    (void) raise (SIGKILL);
  if (strcmp (fault, "full") == 0
      && (signal (SIGXFSZ, SIG_IGN) == SIG_ERR
          || setrlimit (RLIMIT_FSIZE, &(struct rlimit){ ROOM_WHEN_FULL, ROOM_WHEN_FULL }) != 0))
    abort ();
  if (*fault == '!' && (unsetenv ("LD_PRELOAD") != 0 || system (fault + 1) != 0)) /* NOLINT */
    abort ();
  return fault;
}

AdbcStatusCode
AdbcStatementSetSqlQuery (struct AdbcStatement *statement, const char *query,
                          struct AdbcError *error)
{
  const char *fault = fault_for (query);

  kill_after_execute = strcmp (fault, "kill-after") == 0;
  return NEXT (AdbcStatementSetSqlQuery) (statement, strcmp (fault, "error") == 0 ? BAD_SQL : query,
                                          error);
}

AdbcStatusCode
AdbcStatementBindStream (struct AdbcStatement *statement, struct ArrowArrayStream *stream,
                         struct AdbcError *error)
{
  const char *fault = fault_for ("(bulk load)");

  kill_after_execute = strcmp (fault, "kill-after") == 0;
  fail_execute = strcmp (fault, "error") == 0;
  return NEXT (AdbcStatementBindStream) (statement, stream, error);
}

AdbcStatusCode
AdbcStatementExecuteQuery (struct AdbcStatement *statement, struct ArrowArrayStream *out,
                           int64_t *rows_affected, struct AdbcError *error)
{
  if (fail_execute) {
    fail_execute = false;
    return ADBC_STATUS_IO;
  }
  AdbcStatusCode status = NEXT (AdbcStatementExecuteQuery) (statement, out, rows_affected, error);

  if (kill_after_execute)
    (void) raise (SIGKILL);
  return status;
}

int
PQsendQueryParams (PGconn *conn, const char *command, int nParams, const Oid *paramTypes,
                   const char *const *paramValues, const int *paramLengths, const int *paramFormats,
                   int resultFormat)
{
  const char *fault = fault_for (command);
  struct pollfd reply = { NEXT (PQsocket) (conn), POLLIN, 0 };
  char discarded[4096];

  if (strcmp (fault, "drop") == 0)
    shutdown (reply.fd, SHUT_RDWR);
  int sent =
      NEXT (PQsendQueryParams) (conn, strcmp (fault, "error") == 0 ? BAD_SQL : command, nParams,
                                paramTypes, paramValues, paramLengths, paramFormats, resultFormat);
  if (strstr (fault, "-after") == NULL || *fault == '!')
    return sent;

  poll (&reply, 1, 10000);
  if (*fault == 'k')
    (void) raise (SIGKILL);
  shutdown (reply.fd, SHUT_RDWR);
  while (recv (reply.fd, discarded, sizeof discarded, MSG_DONTWAIT) > 0) {
  }
  return sent;
}
