#include "fake.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define DEVICE_MEMORY 0x7e0000000000ULL
#define DEVICE_BYTES (1ULL << 36)
#define PINNED_BYTES (64U << 20)
#define NO_DEVICE 100
#define INVALID_VALUE 1

static atomic_int initialised, contexts[2];
static _Atomic uint64_t busy_until_ns, allocated, pinned_used;
static _Atomic(void *) capturing;
static __thread void *current;
static char pinned[PINNED_BYTES];

/* Tests of anything but time skip the delays. */
static void delay_ms(unsigned ms)
{
    if (!getenv("FAKE_QUICK"))
        fake_delay_ms(ms);
}

int cuInit(unsigned flags)
{
    if (!atomic_exchange(&initialised, 1))
        delay_ms(INIT_MS);
    return flags || getenv("FAKE_NO_DEVICE") ? NO_DEVICE : 0;
}

int cuDriverGetVersion(int *version)
{
    *version = 13000;
    return 0;
}

/* Like the real one, it gives the newest variant that the version knows. */
int cuGetProcAddress_v2(const char *name, void **function, int version, uint64_t flags, int *status)
{
    void *self = dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD);
    char newer[100];

    (void)flags, (void)status;
    snprintf(newer, sizeof newer, "%s_v2", name);
    *function = version >= 3020 ? dlsym(self, newer) : NULL;
    if (!*function)
        *function = dlsym(self, name);
    dlclose(self);
    return *function ? 0 : 500;
}

int cuDevicePrimaryCtxRetain(void **context, int device)
{
    if (!atomic_exchange(&contexts[device], 1))
        delay_ms(CONTEXT_MS);
    *context = &contexts[device];
    return 0;
}

int cuCtxDestroy_v2(void *context)
{
    return context ? 0 : INVALID_VALUE;
}

int cuCtxGetCurrent(void **context)
{
    *context = current;
    return 0;
}

int cuCtxSetCurrent(void *context)
{
    current = context;
    return 0;
}

int cuCtxSynchronize(void)
{
    fake_wait_until(busy_until_ns);
    return 0;
}

int cuStreamSynchronize(void *stream)
{
    (void)stream;
    return cuCtxSynchronize();
}

int cuStreamQuery(void *stream)
{
    (void)stream;
    if (capturing)
        abort(); /* this could spoil a capture */
    return fake_now_ns() < busy_until_ns ? 600 : 0;
}

int cuModuleLoadData(void **module, const void *image)
{
    delay_ms(MODULE_MS);
    *module = (void *)image;
    return 0;
}

int cuModuleGetFunction(void **function, void *module, const char *name)
{
    (void)module;
    *function = (void *)name;
    return 0;
}

/* Always slow, so that a trace shows each one that was timed. */
int cuKernelGetAttribute(int *value, int attribute, void *kernel, int device)
{
    fake_delay_ms(1);
    *value = attribute + device;
    return kernel ? 0 : INVALID_VALUE;
}

/* Every argument is checked, so that a wrapper which loses one on the stack is caught. */
int cuLaunchKernel(void *function, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by, unsigned bz,
                   unsigned shared, void *stream, void **parameters, void **extra)
{
    if (!function || !gx || gy != 2 || gz != 3 || bx != 4 || by != 5 || bz != 6 || shared != 7 || parameters || extra)
        return INVALID_VALUE;
    if (stream == FULL_STREAM)
        fake_delay_ms(1);
    if (gx > 1 && (!stream || stream != capturing)) {
        uint64_t now_ns = fake_now_ns();
        busy_until_ns = (busy_until_ns > now_ns ? busy_until_ns : now_ns) + (gx - 1) * 1000ULL;
    }
    return 0;
}

int cuMemAlloc_v2(uint64_t *device, size_t bytes)
{
    *device = DEVICE_MEMORY + atomic_fetch_add(&allocated, bytes) % DEVICE_BYTES;
    return bytes < DEVICE_BYTES ? 0 : 2;
}

int cuMemFree_v2(uint64_t device)
{
    (void)device;
    return 0;
}

int cuMemHostAlloc(void **host, size_t bytes, unsigned flags)
{
    (void)flags;
    *host = pinned + atomic_fetch_add(&pinned_used, bytes);
    return pinned_used <= PINNED_BYTES ? 0 : 2;
}

int cuPointerGetAttributes(unsigned count, const int *attributes, void **values, uint64_t address)
{
    unsigned type = address - DEVICE_MEMORY < DEVICE_BYTES ? 2 : address - (uintptr_t)pinned < PINNED_BYTES;

    for (unsigned i = 0; i < count; i++)
        *(unsigned *)values[i] = attributes[i] == 2 ? type : 0;
    return 0;
}

int cuMemcpy(uint64_t to, uint64_t from, size_t bytes)
{
    (void)bytes;
    return to && from ? cuCtxSynchronize() : INVALID_VALUE;
}

int cuMemcpyAsync(uint64_t to, uint64_t from, size_t bytes, void *stream)
{
    (void)bytes, (void)stream;
    return to && from ? 0 : INVALID_VALUE;
}

int cuMemcpy2D_v2(const void *copy)
{
    return copy ? 0 : INVALID_VALUE;
}

int cuMemcpyBatchAsync_v2(uint64_t *to, uint64_t *from, size_t *sizes, size_t count, void *attributes, size_t *indices,
                          size_t attribute_count, void *stream)
{
    (void)attributes, (void)indices, (void)attribute_count;
    return to && from && sizes && count && stream ? 0 : INVALID_VALUE;
}

int cuStreamBeginCapture_v2(void *stream, int mode)
{
    (void)mode;
    capturing = stream;
    return 0;
}

int cuStreamEndCapture(void *stream, void **graph)
{
    *graph = stream;
    capturing = NULL;
    return 0;
}

int cuStreamIsCapturing(void *stream, int *status)
{
    if (!stream)
        abort(); /* during a capture, the real driver takes this amiss */
    *status = stream == capturing;
    return 0;
}

int cuEventRecord(void *event, void *stream)
{
    (void)stream;
    return event ? 0 : INVALID_VALUE;
}

int cuStreamWaitEvent(void *stream, void *event, unsigned flags)
{
    (void)stream, (void)flags;
    return event ? 0 : INVALID_VALUE;
}
