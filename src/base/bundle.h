/* The libraries and data that an installation carries in ../lib/tidemark, seen from the program. */
#pragma once

/* The path of the bundled file `name`, or `otherwise` if this program has no such file. */
const char *bundle_path (const char *name, const char *otherwise);

/* Points GLib at the time zones, and OpenSSL at the certificates, unless the environment does.
 * Call it before any thread starts. */
void bundle_set_environment (void);
