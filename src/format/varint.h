/* Unsigned LEB128: seven bits a byte, the lowest first. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define CS_VARINT_MAX_BYTES 10

static inline uint8_t *cs_varint_put(uint8_t *out, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        *out++ = (uint8_t)(value | 0x80);
    *out++ = (uint8_t)value;
    return out;
}

/* False if the number runs past end, or is too long to be one. */
static inline bool cs_varint_get(const uint8_t **at, const uint8_t *end, uint64_t *value)
{
    const uint8_t *in = *at;
    uint64_t sum = 0;

    if (__builtin_expect(in < end && *in < 0x80, 1)) {
        *value = *(*at)++;
        return true;
    }
    for (unsigned shift = 0; shift < 64 && in < end; shift += 7) {
        uint8_t byte = *in++;
        sum |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80) {
            *at = in;
            *value = sum;
            return true;
        }
    }
    return false;
}
