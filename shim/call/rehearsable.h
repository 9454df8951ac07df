/* Writes down the calls that `coldspot warm --cuda` can rehearse in a later start. */
#pragma once

#include "thread/thread.h"

/* For an outermost call that has returned, while there is a call log. */
void cs_log_if_rehearsable(const struct cs_call *call);
