/* The life of a recording: the process's start, its first CUDA call, its threads, fork and exit. */
#pragma once

#include "call.h"
#include "record/settings.h"

#define EXPORT __attribute__((visibility("default")))

/* For what runs before a sanitizer has started, in a shim that is built with one. */
#define UNSANITIZED __attribute__((no_sanitize("address", "thread", "undefined")))

extern __thread struct cs_thread *cs_this_thread;

/* From the first constructor on. It reads the settings, and writes nothing. */
void cs_session_start(void);
bool cs_session_started(void);
void cs_session_set_arguments(char **arguments);
const struct cs_settings *cs_session_settings(void);

/* At a thread's first CUDA call; the process's first opens the trace. NULL if nothing can be recorded. */
struct cs_thread *cs_thread_begin(void);

/* Whether the shim itself is making calls on this thread. Those are not the program's, and pass through. */
static inline bool cs_thread_is_busy(void)
{
    return cs_this_thread && cs_this_thread->busy;
}

/* Keeps a thread's calls out of the trace between the two, even if it has made none before. */
void cs_thread_hide(void);
void cs_thread_show(void);
