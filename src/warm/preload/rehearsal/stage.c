#include "warm/preload/rehearsal/stage.h"

#include "format/basics.h"
#include "thread/library.h"

#define MOST_SCRATCH_BYTES (512ULL << 20)
#define PARTS_OF_FREE_MEMORY 16

/* Each buffer is aligned to this, and at least as far from the next. */
#define BUFFER_BYTES 1024

/* So that a slightly larger problem needs no new memory. */
#define SCRATCH_STEP_BYTES (32ULL << 20)

CS_DEFINE_CALLS(CS_STAGE_CALLS)

static int device;
static void *stream, *pool;
static uint64_t scratch, scratch_bytes;

bool cs_stage_enter(const struct cs_started *started)
{
    int mode = CS_CU_CAPTURE_RELAXED;

    device = started->device;
    return find_calls(started->driver) && !calls.cuThreadExchangeStreamCaptureMode(&mode) &&
           !calls.cuCtxSetCurrent(started->context);
}

uint64_t cs_stage_architecture(void)
{
    int major = 0, minor = 0;

    calls.cuDeviceGetAttribute(&major, CS_CU_CAPABILITY_MAJOR, device);
    calls.cuDeviceGetAttribute(&minor, CS_CU_CAPABILITY_MINOR, device);
    return (uint64_t)major * (minor < 10 ? 10 : 100) + (uint64_t)minor;
}

/* It is kept, since cuDNN's handle is. */
void *cs_stage_stream(void)
{
    if (!stream && calls.cuStreamCreate(&stream, CS_CU_STREAM_NON_BLOCKING))
        stream = NULL;
    return stream;
}

uint64_t cs_stage_reserve(uint64_t *total_bytes, uint64_t bytes)
{
    uint64_t offset = *total_bytes;

    *total_bytes = cs_scale_and_add(bytes / BUFFER_BYTES + 2, BUFFER_BYTES, offset);
    return offset;
}

static bool grow(uint64_t bytes)
{
    struct cs_pool_properties properties = {
        .allocation = CS_CU_ALLOCATION_PINNED, .location = CS_CU_LOCATION_DEVICE, .device = device};
    size_t free_bytes, total_bytes;

    if (bytes > MOST_SCRATCH_BYTES)
        return false;
    bytes = roundup(bytes, SCRATCH_STEP_BYTES);
    if (calls.cuMemGetInfo_v2(&free_bytes, &total_bytes) || bytes > free_bytes / PARTS_OF_FREE_MEMORY)
        return false;
    cs_stage_clear();
    if (calls.cuMemPoolCreate(&pool, &properties))
        pool = NULL;
    else if (!calls.cuMemAllocFromPoolAsync(&scratch, bytes, pool, stream))
        scratch_bytes = bytes;
    return scratch_bytes;
}

uint64_t cs_stage_scratch(uint64_t bytes)
{
    if (!bytes || !cs_stage_stream() || (bytes > scratch_bytes && !grow(bytes)))
        return 0;
    return calls.cuMemsetD8Async(scratch, 0, bytes, stream) ? 0 : scratch;
}

int cs_stage_wait(void)
{
    return calls.cuStreamSynchronize(stream);
}

void cs_stage_clear(void)
{
    if (scratch_bytes) {
        calls.cuMemFreeAsync(scratch, stream);
        cs_stage_wait();
    }
    if (pool)
        calls.cuMemPoolDestroy(pool);
    pool = NULL;
    scratch_bytes = 0;
}
