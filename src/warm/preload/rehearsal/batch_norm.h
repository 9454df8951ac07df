/* Rehearses one batch normalisation by cuDNN's legacy API, which PyTorch still uses. */
#pragma once

#include "format/call_log.h"
#include "warm/preload/rehearsal/stage.h"

/* Its content may be anything. */
struct cs_outcome cs_rehearse_batch_norm(void *library, const struct cs_batch_norm *norm);
