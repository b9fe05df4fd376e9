#include "project/schema.h"

#include "project/internal.h"

/* Any value may come from the environment, and is then text until it is read. */
#define FROM_ENVIRONMENT "\\$\\{.+\\}"

static json_t *keys_schema (const Key *keys, const Key *more);

static json_t *
of_type (const char *type)
{
  return json_pack ("{ss}", "type", type);
}

static json_t *
matching (const char *pattern)
{
  return json_pack ("{ss ss}", "type", "string", "pattern", pattern);
}

static json_t *
either (json_t *one, json_t *other)
{
  return json_pack ("{s[oo]}", "anyOf", one, other);
}

static json_t *
scalar (void)
{
  return json_pack ("{s[sss]}", "type", "string", "number", "boolean");
}

static json_t *
one_or_list (json_t *item)
{
  return either (item, json_pack ("{ss sO}", "type", "array", "items", item));
}

/* A map may be left empty, as in `sources:`. */
static json_t *
map_of (json_t *value)
{
  return json_pack ("{s[ss] so}", "type", "object", "null", "additionalProperties", value);
}

static json_t *
choice_of (const char *const *choices)
{
  json_t *names = json_array ();

  for (; *choices != NULL; choices++)
    json_array_append_new (names, json_string (*choices));
  return either (json_pack ("{so}", "enum", names), matching (FROM_ENVIRONMENT));
}

static json_t *
value_schema (const KeyUse *use)
{
  switch (use->type) {
  case VALUE_TEXT:
    return of_type ("string");
  case VALUE_SCALAR:
    return scalar ();
  case VALUE_FLAG:
    return either (of_type ("boolean"),
                   matching ("^(true|false|yes|no|on|off)$|" FROM_ENVIRONMENT));
  case VALUE_COUNT:
    return either (json_pack ("{ss si}", "type", "integer", "minimum", 0),
                   matching ("^[0-9]+$|" FROM_ENVIRONMENT));
  case VALUE_DURATION:
    return either (matching ("[A-Za-z]|^0$"), json_pack ("{si}", "const", 0));
  case VALUE_CHOICE:
    return choice_of (use->choices);
  case VALUE_TEXTS:
    return one_or_list (of_type ("string"));
  case VALUE_TEXT_MAP:
    return map_of (use->choices != NULL ? choice_of (use->choices) : scalar ());
  case VALUE_PARAMS:
    return map_of (one_or_list (either (scalar (), of_type ("null"))));
  case VALUE_LIST_MAP:
    return json_pack ("{ss si si s{ss si so}}", "type", "object", "minProperties", 1,
                      "maxProperties", 1, "additionalProperties", "type", "array", "minItems", 1,
                      "items", scalar ());
  case VALUE_KEYS_OR_URL:
    return either (keys_schema (use->keys, use->more), matching ("^https?://|" FROM_ENVIRONMENT));
  case VALUE_KEYS_LIST:
    return one_or_list (keys_schema (use->keys, use->more));
  case VALUE_KEYS_MAP:
    return map_of (keys_schema (use->keys, use->more));
  default:
    return keys_schema (use->keys, use->more);
  }
}

static void
add_properties (json_t *properties, const Key *keys)
{
  for (const Key *key = keys; key != NULL && key->name != NULL; key++) {
    json_t *property = json_pack ("{ss}", "description", key->use->help);
    json_object_update_new (property, value_schema (key->use));
    json_object_set_new (properties, key->name, property);
  }
}

static json_t *
keys_schema (const Key *keys, const Key *more)
{
  json_t *schema = map_of (json_false ()), *properties = json_object ();

  add_properties (properties, keys);
  add_properties (properties, more);
  json_object_set_new (schema, "properties", properties);
  return schema;
}

static json_t *
document (const char *title, const Key *keys)
{
  json_t *schema =
      json_pack ("{ss ss}", "$schema", "http://json-schema.org/draft-07/schema#", "title", title);

  json_object_update_new (schema, keys_schema (keys, NULL));
  return schema;
}

json_t *
project_schema (void)
{
  return document ("tidemark.yaml", project_keys);
}

json_t *
header_schema (void)
{
  return document ("The header of a tidemark query", header_keys);
}
