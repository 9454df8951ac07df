/* Optional marks for programs that are profiled by coldspot. Nothing needs to be linked: without the shim they do
 * nothing. */
#ifndef COLDSPOT_H
#define COLDSPOT_H

#ifdef __cplusplus
extern "C" {
#endif

/* The shim's entry point, which is absent unless it is preloaded. Scripts may look it up by this name. */
void coldspot_shim_warmup_done(void) __attribute__((weak, visibility("default")));

/* Says that the warm-up is over. `coldspot check --no-cold-after-warmup` fails on any cold work after the first. */
static inline void coldspot_warmup_done(void)
{
    if (coldspot_shim_warmup_done)
        coldspot_shim_warmup_done();
}

#ifdef __cplusplus
}
#endif

#endif
