/* The thread that starts the driver and the contexts ahead of the program, and then rehearses. It makes no context
 * current on any of the program's threads. */
#pragma once

#include "warm/early_start.h"

#include <stdbool.h>

/* Only the first call does anything. */
void cs_starter_begin(const struct cs_early_start *start);

bool cs_starter_has_begun(void);

/* Lets the step in hand finish, and waits for the thread to end. */
void cs_starter_stop(void);

/* Whether this is that thread. */
bool cs_is_starter(void);
