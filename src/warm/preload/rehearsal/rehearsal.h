/* The rehearsal: loads the kernels that the program will use, and has cuDNN and cuBLASLt do their first work. */
#pragma once

#include "warm/preload/rehearsal/stage.h"

/* Follows the script for this identity, if there is one, for as long as may_go_on. began_ns is when the thread did. */
void cs_rehearse(uint64_t identity, const struct cs_started *started, uint64_t began_ns, bool (*may_go_on)(void));

/* From any thread, once a variable of cuDNN's or cuBLAS's has been set. is_new says that its value changed. */
void cs_rehearsal_note_setting(bool is_new);
