/* Requests to a server that answers in JSON, over one kept connection. */
#pragma once

#include "engine/http.h"

#include <jansson.h>

typedef struct Rest Rest;

typedef struct {
  const char *method, *url;
  GPtrArray *headers; /* "Name: value"; may be NULL */
  const char *body;   /* or NULL */
  gsize length;       /* of the body, if it is not text */
  gboolean once;      /* it must not be sent again if it may have arrived */
  gboolean hurried;   /* it only tidies up, and is not worth waiting for */

  /* Says whether a refusal with another status than 429 or 5xx will pass. It may be NULL. */
  gboolean (*passes) (const json_t *reply);
} Call;

typedef struct {
  long status;
  json_t *json; /* NULL if the body is not JSON */
  char *text;   /* the start of the body, if so */
} Answer;

Rest *rest_new (void);
void rest_free (Rest *rest);

/* Sends the call again, with backoff, while the fault is a passing one. Any status is an answer:
 * it fails only if none came. */
gboolean rest_call (Rest *rest, const Call *call, Answer *answer, GError **error);

/* A header of the last answer, or NULL. */
const char *rest_header (Rest *rest, const char *name);

void answer_clear (Answer *answer);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Answer, answer_clear)

/* The value at a path of keys such as "status.state", or NULL. */
json_t *json_at (const json_t *object, const char *path);

/* The same, as a string, or NULL; and as a number, which may be written as a string, or 0. */
const char *json_text_at (const json_t *object, const char *path);
gint64 json_number_at (const json_t *object, const char *path);
