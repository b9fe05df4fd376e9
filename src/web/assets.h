/* The files of assets/, built into the program by embed.sh. */
#pragma once

#include <stddef.h>

typedef struct {
  const char *path;
  size_t size;
  const unsigned char *bytes;
} Asset;

/* It ends in one whose path is NULL. */
extern const Asset assets[];
