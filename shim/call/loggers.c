#include "call/loggers.h"

uint64_t cs_log_library(const struct cs_call *call, const struct cs_object *object)
{
    uint64_t identity = cs_library_identity(object->base, object->segments, object->segment_count);
    uint64_t key = cs_mix_text(cs_mix(CS_SEEN_LIBRARY, identity), object->path);

    if (cs_call_log_is_new(key))
        cs_call_log_put(CS_HEADING(call, CS_LOGGED_LIBRARY, key), &identity, sizeof identity, object->path,
                        strlen(object->path) + 1);
    return key;
}

uint64_t cs_log_called_library(const struct cs_call *call)
{
    struct cs_object object;

    return cs_object_at(call->slot->library->start, &object) ? cs_log_library(call, &object) : 0;
}

bool cs_is_new_content(const void *content, size_t bytes)
{
    uint64_t hash = CS_SEEN_CONTENT, word;

    for (size_t at = 0; at < bytes; at += sizeof word) {
        memcpy(&word, (const char *)content + at, sizeof word);
        hash = cs_mix(hash, word);
    }
    return cs_call_log_is_new(hash);
}
