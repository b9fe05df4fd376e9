/* JSON Schemas for editors, made from the tables that declare the keys. */
#pragma once

#include <jansson.h>

/* Of tidemark.yaml, and of a query's header. */
json_t *project_schema (void);
json_t *header_schema (void);
