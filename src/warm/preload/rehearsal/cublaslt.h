/* Rehearses one problem of cuBLASLt's. */
#pragma once

#include "warm/preload/rehearsal/stage.h"
#include "warm/script.h"

struct cs_outcome cs_rehearse_matmul(void *library, const struct cs_matmul *matmul, bool (*may_go_on)(void));
