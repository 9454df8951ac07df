/* What copies cost by themselves. A blocking copy also holds the wait for earlier kernels, which is kept apart. */
#pragma once

#include "model/model.h"

/* Up to this many bits of size, a copy's time is all latency. */
#define CS_TINY_COPY_BITS 15

/* The speed of the bus, as this trace shows it or else as it usually is. */
struct cs_bus {
    double ns_per_byte[CS_HOST_TO_HOST + 1][CS_MEMORY_DEVICE + 1];
    double latency_ns;
};

struct cs_copy_cost {
    uint64_t own_ns;     /* the host's time that is the copies' own */
    uint64_t latency_ns; /* the part of that which any copy takes, however small */
    uint64_t waiting_ns; /* for earlier work */
};

void cs_bus_measure(struct cs_bus *bus, const struct cs_model *model);

/* With the waits that followed the copies. */
struct cs_copy_cost cs_cost_of_copies(const struct cs_bus *bus, const struct cs_key *key,
                                      const struct cs_summary *copies);

/* The time for which these calls, of any kind, waited for earlier work. */
uint64_t cs_blocked_ns(const struct cs_bus *bus, const struct cs_key *key, const struct cs_summary *calls);

static inline bool cs_crosses_bus(const struct cs_key *key)
{
    enum cs_direction direction = cs_key_direction(key);

    return cs_key_ran(key) && (direction == CS_HOST_TO_DEVICE || direction == CS_DEVICE_TO_HOST);
}

static inline unsigned cs_size_bits(const struct cs_key *key)
{
    return MIN(key->detail >> 8, 64);
}
