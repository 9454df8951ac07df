#include "model/transfers.h"

#include "base/words.h"

/* Fast for their kind, so that where nothing was measured, too little is put down to a copy rather than too much. */
#define PAGEABLE_NS_PER_BYTE (1 / 12.0)
#define PINNED_NS_PER_BYTE (1 / 45.0)
#define LATENCY_NS (15.0 * CS_US)
#define SLOWEST_LATENCY_NS (100.0 * CS_US)

#define LARGE_COPY_BITS 20
#define TOLERANCE 1.25

/* Only copies that had nothing to wait for are measured, and only once warm. */
void cs_bus_measure(struct cs_bus *bus, const struct cs_model *model)
{
    struct cs_summary large[CS_HOST_TO_HOST + 1][CS_MEMORY_DEVICE + 1] = {0}, tiny = {0};

    CS_EACH_CELL(cell, model) {
        const struct cs_key *key = cs_key_of_cell(model, cell);
        if (cs_crosses_bus(key) && cs_size_bits(key) >= LARGE_COPY_BITS)
            cs_summary_add(&large[cs_key_direction(key)][cs_key_memory(key)], &cell->steady);
        else if (cs_crosses_bus(key) && cs_size_bits(key) <= CS_TINY_COPY_BITS)
            cs_summary_add(&tiny, &cell->steady);
    }
    bus->latency_ns =
        tiny.clean_calls >= 5 ? MIN(cs_ratio(tiny.clean_ns, tiny.clean_calls), SLOWEST_LATENCY_NS) : LATENCY_NS;
    for (unsigned direction = 0; direction <= CS_HOST_TO_HOST; direction++)
        for (unsigned memory = 0; memory <= CS_MEMORY_DEVICE; memory++) {
            const struct cs_summary *seen = &large[direction][memory];
            double usual = memory == CS_MEMORY_PAGEABLE ? PAGEABLE_NS_PER_BYTE : PINNED_NS_PER_BYTE;
            bus->ns_per_byte[direction][memory] =
                seen->clean_bytes ? cs_ratio(seen->clean_ns, seen->clean_bytes) : usual;
        }
}

static uint64_t most_for(const struct cs_bus *bus, double ns_per_byte, uint64_t calls, uint64_t bytes)
{
    return cs_whole(TOLERANCE * ((double)calls * bus->latency_ns + (double)bytes * ns_per_byte));
}

struct cs_copy_cost cs_cost_of_copies(const struct cs_bus *bus, const struct cs_key *key,
                                      const struct cs_summary *copies)
{
    uint64_t elapsed_ns = copies->total_ns + copies->settle_ns, clean_ns = MIN(copies->clean_ns, elapsed_ns);
    uint64_t most_ns = clean_ns + most_for(bus, bus->ns_per_byte[cs_key_direction(key)][cs_key_memory(key)],
                                           cs_excess(copies->calls, copies->clean_calls),
                                           cs_excess(copies->bytes, copies->clean_bytes));
    /* With no work before them, or none waited for, all of their time is their own. */
    uint64_t own_ns =
        copies->after_work && (copies->drains || copies->settle_ns) ? MIN(elapsed_ns, most_ns) : elapsed_ns;

    return (struct cs_copy_cost){own_ns, MIN(own_ns, cs_whole((double)copies->calls * bus->latency_ns)),
                                 elapsed_ns - own_ns};
}

uint64_t cs_blocked_ns(const struct cs_bus *bus, const struct cs_key *key, const struct cs_summary *calls)
{
    if (key->role == CS_ROLE_COPY)
        return MIN(calls->total_ns, cs_cost_of_copies(bus, key, calls).waiting_ns);
    if (key->role == CS_ROLE_WAIT) {
        uint64_t copying_ns = most_for(bus, bus->ns_per_byte[CS_HOST_TO_DEVICE][CS_MEMORY_PINNED], 0, calls->bytes);
        return cs_excess(calls->total_ns, MIN(calls->settle_ns, copying_ns));
    }
    return key->flags & CS_KEY_WAITED ? calls->drain_ns : 0;
}
