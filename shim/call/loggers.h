/* What writes each library's rehearsable calls to the call log. */
#pragma once

#include "record/call_log.h"
#include "record/objects.h"
#include "thread/thread.h"

/* Seeds, so that the things which are logged once have different hashes. */
enum { CS_SEEN_LIBRARY = 1, CS_SEEN_STUB, CS_SEEN_CONTENT };

#define CS_HEADING(call, its_kind, its_library)              \
    (&(struct cs_logged){.kind = (its_kind),                 \
                         .start_ns = (call)->start_ns,       \
                         .duration_ns = (call)->duration_ns, \
                         .library = (its_library)})

struct cs_logger {
    const char *name; /* NULL ends a table */
    void (*log)(const struct cs_call *call, unsigned place);
    unsigned place; /* of the argument which the function is chiefly about */
};

extern const struct cs_logger cs_cudnn_loggers[], cs_cublas_loggers[];

/* Each returns the library's key. */
uint64_t cs_log_library(const struct cs_call *call, const struct cs_object *object);
uint64_t cs_log_called_library(const struct cs_call *call);

/* Whether no equal content, of whole words, has been logged. */
bool cs_is_new_content(const void *content, size_t bytes);
