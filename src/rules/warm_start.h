/* What `coldspot warm` would take off a start like this one. Findings already claim these seconds. */
#pragma once

#include "model/model.h"

struct cs_warm_gain {
    uint64_t startup_ns;
    uint64_t reading_ns;   /* by reading ahead */
    uint64_t compiling_ns; /* by full caches */
    uint64_t starting_ns;  /* by --cuda, on top of those */
};

/* Adds what the process paid once while the run was waiting for it. */
void cs_predict_warm_start(struct cs_warm_gain *sum, struct cs_model *model);

struct cs_cache_time {
    const struct cs_cache *cache;
    uint64_t ns;
};

/* Of some entries. Zeroed, it is empty. */
struct cs_spared {
    struct cs_warm_gain gain;
    CS_VECTOR(struct cs_cache_time) caches; /* what the compiling divides into */
};

/* Adds so much of the entry. */
void cs_add_spared(struct cs_spared *spared, struct cs_model *model, const struct cs_entry *entry, uint64_t ns);

/* Without --cuda. */
static inline uint64_t cs_warm_gain_ns(const struct cs_warm_gain *gain)
{
    return gain->reading_ns + gain->compiling_ns;
}

/* Whether a new shape made NVRTC compile what the driver's cache then holds for any later start with that shape. */
bool cs_fills_drivers_cache(const struct cs_model *model, const struct cs_entry *entry);
