/* Loads and gaps as a picture. Each kind of mark has a shape of its own, besides its colour. */
#pragma once

#include "run/gaps.h"

/* A calendar for one series, or a strip for each of several. It ends in an empty line, unless there
 * is nothing to draw. */
void picture_print (const GapReport *report);

/* The name of a series in a grouped report, which is "NULL" for that value. */
const char *series_label (const Series *series);
