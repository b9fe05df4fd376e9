/* Sends a message by email or to a webhook. */
#pragma once

#include "project/notify.h"

gboolean notify_send (const Channel *channel, const char *subject, const char *body,
                      GError **error);
