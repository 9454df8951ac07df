/* The part of the fake driver that a rehearsal uses: one stream, and one allocation from one pool at a time. */
#include "fake.h"

#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#define SCRATCH 0x7d0000000000ULL
#define NON_BLOCKING 1
#define RELAXED 2

static char streams[2];
static bool has_pool;
static size_t scratch_bytes, zeroed_bytes;

static bool is_early(void)
{
    char name[17] = "";

    prctl(PR_GET_NAME, name);
    return !strcmp(name, "coldspot-warm");
}

void fake_tell(const char *format, ...)
{
    char line[200];
    va_list values;

    if (!getenv("FAKE_TELL"))
        return;
    va_start(values, format);
    vsnprintf(line, sizeof line, format, values);
    va_end(values);
    dprintf(STDOUT_FILENO, "%s %s\n", is_early() ? "early" : "program", line);
}

static void require(bool condition, const char *what)
{
    if (condition)
        return;
    dprintf(STDERR_FILENO, "fault: %s\n", what);
    abort();
}

static void check_stream(const void *stream)
{
    int mode = RELAXED;
    void *context;

    cuThreadExchangeStreamCaptureMode(&mode);
    cuCtxGetCurrent(&context);
    require(context && mode == RELAXED && stream == &streams[NON_BLOCKING], "it could spoil a capture");
}

void fake_check_work(const void *stream, const struct fake_buffer *buffers, size_t count)
{
    if (!is_early())
        return;
    check_stream(stream);
    for (size_t i = 0; i < count; i++) {
        uintptr_t start = (uintptr_t)buffers[i].start;
        require(start >= SCRATCH && start % 256 == 0 && start + buffers[i].bytes <= SCRATCH + zeroed_bytes,
                "a buffer is not in zeroed scratch memory");
        for (size_t j = 0; j < count; j++)
            require(i == j || (uintptr_t)buffers[j].start - start >= buffers[i].bytes, "buffers overlap");
    }
    zeroed_bytes = 0;
}

int cuStreamCreate(void **stream, unsigned flags)
{
    *stream = &streams[flags == NON_BLOCKING];
    return 0;
}

int cuMemPoolCreate(void **pool, const void *properties)
{
    require(properties && !has_pool, "a pool was left");
    has_pool = true;
    *pool = &has_pool;
    fake_tell("takes memory");
    return 0;
}

int cuMemPoolDestroy(void *pool)
{
    require(pool == &has_pool && !scratch_bytes, "memory was left");
    has_pool = false;
    fake_tell("frees memory");
    return 0;
}

int cuMemAllocFromPoolAsync(uint64_t *device, size_t bytes, void *pool, void *stream)
{
    check_stream(stream);
    require(pool == &has_pool && has_pool && !scratch_bytes, "memory was left");
    scratch_bytes = bytes;
    *device = SCRATCH;
    return 0;
}

int cuMemFreeAsync(uint64_t device, void *stream)
{
    check_stream(stream);
    scratch_bytes = zeroed_bytes = 0;
    return device != SCRATCH;
}

int cuMemsetD8Async(uint64_t device, unsigned char value, size_t bytes, void *stream)
{
    check_stream(stream);
    require(device == SCRATCH && bytes <= scratch_bytes && !value, "a wrong memset");
    zeroed_bytes = bytes;
    return 0;
}
