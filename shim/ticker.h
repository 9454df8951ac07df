/* CLOCK_MONOTONIC at a third of the price. A thread reads the real clock once a millisecond, and in between adds the
 * time-stamp counter's progress, so an error can never grow beyond a few parts in a million of that millisecond. */
#pragma once

#include <stdint.h>

#define CS_TICKER_SHIFT 24

struct cs_ticker {
    uint64_t anchor_ticks;
    uint64_t anchor_ns;
    uint64_t valid_ticks; /* 0 while the counter is not to be used */
    uint64_t scale;       /* nanoseconds a tick, shifted left by CS_TICKER_SHIFT */
    uint64_t last_ns;
};

uint64_t cs_ticker_anchor(struct cs_ticker *ticker);

/* Never goes backwards. */
static inline uint64_t cs_ticker_now(struct cs_ticker *ticker)
{
    uint64_t ticks = ticker->valid_ticks ? __builtin_ia32_rdtsc() - ticker->anchor_ticks : 0;
    uint64_t now_ns = ticks < ticker->valid_ticks ? ticker->anchor_ns + (ticks * ticker->scale >> CS_TICKER_SHIFT)
                                                  : cs_ticker_anchor(ticker);

    ticker->last_ns = now_ns > ticker->last_ns ? now_ns : ticker->last_ns;
    return ticker->last_ns;
}
