/* What every use of libcurl shares. */
#pragma once

#include "base/error.h"

#include <curl/curl.h>

typedef struct curl_slist CurlList;

G_DEFINE_AUTOPTR_CLEANUP_FUNC (CURL, curl_easy_cleanup)
G_DEFINE_AUTOPTR_CLEANUP_FUNC (CURLU, curl_url_cleanup)
G_DEFINE_AUTOPTR_CLEANUP_FUNC (CurlList, curl_slist_free_all)

/* A handle that speaks only the comma-separated `protocols`, follows no redirect, and stops on
 * Ctrl-C. `reason` gets the cause of a failure, and has CURL_ERROR_SIZE bytes. */
CURL *http_new (const char *protocols, gint64 timeout, char *reason);

/* One part of a URL, or "". */
char *url_part (CURLU *url, CURLUPart part);

/* The last reply's `index`th header of this name, or NULL. */
const char *reply_header (CURL *curl, const char *name, size_t index);
