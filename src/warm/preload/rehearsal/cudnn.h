/* Rehearses one problem of cuDNN's backend. */
#pragma once

#include "warm/preload/rehearsal/stage.h"
#include "warm/script.h"

/* On the stage's stream. NULL if there can be none. */
void *cs_rehearsal_cudnn_handle(void *library);

/* The step's content may be anything. */
struct cs_outcome cs_rehearse_cudnn(void *library, const struct cs_script_item *step, bool (*may_go_on)(void));
