/* Rehearses one problem of cuDNN's backend. */
#pragma once

#include "warm/preload/rehearsal/stage.h"
#include "warm/script.h"

/* The step's content may be anything. */
struct cs_outcome cs_rehearse_cudnn(void *library, const struct cs_script_item *step, bool (*may_go_on)(void));
