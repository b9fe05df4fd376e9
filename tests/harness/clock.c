/* Preloaded into tidemark, this moves its wall clock by the seconds that the file CLOCK_SHIFT names
 * holds at that moment. The monotonic clock is left alone, as it is by a suspend. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/time.h>

int64_t
g_get_real_time (void)
{
  const char *path = getenv ("CLOCK_SHIFT");
  FILE *file = path != NULL ? fopen (path, "re") : NULL;
  char shift[32];
  struct timeval now;

  if (file == NULL || fgets (shift, sizeof shift, file) == NULL || fclose (file) != 0)
    abort ();
  gettimeofday (&now, NULL);
  return (now.tv_sec + strtoll (shift, NULL, 10)) * 1000000 + now.tv_usec;
}
