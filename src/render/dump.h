#pragma once

#include "read/trace.h"

#include <stdio.h>

/* Every record as a line of text: the facts, then each lane's events in the order of the file, then the summaries. */
void cs_render_dump(FILE *out, struct cs_trace *trace);
