#!/bin/sh
# Prints a C file that holds the files named, as assets.h declares them.
set -eu
echo '#include "web/assets.h"'
echo 'const Asset assets[] = {'
for file; do
  echo "{ \"/${file##*/}\", $(wc -c < "$file"), (const unsigned char[]) {"
  od -An -v -tu1 "$file" | sed 's/[0-9][0-9]*/&,/g'
  echo '0 } },'
done
echo '{ 0 } };'
