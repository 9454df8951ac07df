/* Like the real runtime, it opens the driver on first use and reaches it only through cuGetProcAddress. */
#include "fake.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>

#define DRIVER_CALLS(X)                                   \
    X(cuInit, cuInit)                                     \
    X(cuDevicePrimaryCtxRetain, cuDevicePrimaryCtxRetain) \
    X(cuCtxGetCurrent, cuCtxGetCurrent)                   \
    X(cuCtxSetCurrent, cuCtxSetCurrent)                   \
    X(cuCtxSynchronize, cuCtxSynchronize)                 \
    X(cuStreamSynchronize, cuStreamSynchronize)           \
    X(cuModuleLoadData, cuModuleLoadData)                 \
    X(cuLibraryLoadData, cuLibraryLoadData)               \
    X(cuModuleGetFunction, cuModuleGetFunction)           \
    X(cuLaunchKernel, cuLaunchKernel)                     \
    X(cuMemAlloc, cuMemAlloc_v2)                          \
    X(cuMemFree, cuMemFree_v2)                            \
    X(cuMemHostAlloc, cuMemHostAlloc)                     \
    X(cuMemcpy, cuMemcpy)                                 \
    X(cuMemcpyAsync, cuMemcpyAsync)

static struct {
    __typeof__(cuGetProcAddress_v2) *get;
#define DECLARE(name, symbol) __typeof__(symbol) *(name);
    DRIVER_CALLS(DECLARE)
} driver;

static pthread_once_t once = PTHREAD_ONCE_INIT;
static pthread_mutex_t loading = PTHREAD_MUTEX_INITIALIZER;
static int init_status;
static __thread void *context;
static __thread int device_number;

static void open_driver(void)
{
    void *library = dlopen("libcuda.so.1", RTLD_NOW), *nothing;

    if (!library)
        abort();
    driver.get = dlsym(library, "cuGetProcAddress_v2");
    driver.get("", &nothing, 12000, 0, NULL);
#define FIND(name, symbol) driver.get(#name, (void **)&driver.name, 12000, 0, NULL);
    DRIVER_CALLS(FIND)
    init_status = driver.cuInit(0);
}

static int start(void)
{
    void *current = NULL;

    if (context && !driver.cuCtxGetCurrent(&current) && current)
        return 0;
    pthread_once(&once, open_driver);
    if (init_status)
        return init_status;
    driver.cuDevicePrimaryCtxRetain(&context, device_number);
    return driver.cuCtxSetCurrent(context);
}

int cudaRuntimeGetVersion(int *version)
{
    *version = FAKE_VERSION;
    return 0;
}

/* Each copy of the runtime counts differently, so that a test can tell which one it reached. */
int cudaGetDeviceCount(int *count)
{
    pthread_once(&once, open_driver);
    *count = FAKE_VERSION;
    return init_status;
}

int cudaSetDevice(int device)
{
    device_number = device;
    context = NULL;
    return start();
}

int cudaMalloc(void **device, size_t bytes)
{
    return start() ? init_status : driver.cuMemAlloc((uint64_t *)device, bytes);
}

int cudaMallocHost(void **host, size_t bytes)
{
    return start() ? init_status : driver.cuMemHostAlloc(host, bytes, 0);
}

int cudaFree(void *device)
{
    return start() ? init_status : driver.cuMemFree((uintptr_t)device);
}

int cudaMemcpy(void *to, const void *from, size_t bytes, int kind)
{
    (void)kind;
    return start() ? init_status : driver.cuMemcpy((uintptr_t)to, (uintptr_t)from, bytes);
}

int cudaMemcpyAsync(void *to, const void *from, size_t bytes, int kind, void *stream)
{
    (void)kind;
    return start() ? init_status : driver.cuMemcpyAsync((uintptr_t)to, (uintptr_t)from, bytes, stream);
}

static void *load(struct kernel *kernel)
{
    void *module, *function = __atomic_load_n(&kernel->function, __ATOMIC_ACQUIRE);

    if (function)
        return function;
    pthread_mutex_lock(&loading);
    if (!kernel->function) {
        driver.cuModuleLoadData(&module, kernel);
        driver.cuModuleGetFunction(&function, module, kernel->name);
        __atomic_store_n(&kernel->function, function, __ATOMIC_RELEASE);
    }
    pthread_mutex_unlock(&loading);
    return kernel->function;
}

int cudaLaunchKernel(struct kernel *kernel, struct dim3 grid, struct dim3 block, void **parameters, size_t shared,
                     void *stream)
{
    return start() ? init_status
                   : driver.cuLaunchKernel(load(kernel), grid.x, grid.y, grid.z, block.x, block.y, block.z,
                                           (unsigned)shared, stream, parameters, NULL);
}

int cudaLaunchKernel_ptsz(struct kernel *kernel, struct dim3 grid, struct dim3 block, void **parameters, size_t shared,
                          void *stream)
{
    return cudaLaunchKernel(kernel, grid, block, parameters, shared, stream);
}

int cudaFuncGetAttributes(void *attributes, struct kernel *kernel)
{
    Dl_info found;

    /* The real one knows its kernels, and refuses any other address. */
    if (getenv("FAKE_LENIENT"))
        return !dladdr(kernel, &found);
    return start() ? init_status : !attributes || !load(kernel);
}

int __cudaGetKernel(void **handle, struct kernel *kernel)
{
    *handle = start() ? NULL : load(kernel);
    return init_status;
}

int cudaDeviceReset(void)
{
    return 0;
}

int cudaDeviceSynchronize(void)
{
    return start() ? init_status : driver.cuCtxSynchronize();
}

int cudaStreamSynchronize(void *stream)
{
    return start() ? init_status : driver.cuStreamSynchronize(stream);
}

/* It succeeds only if its structures arrive whole. */
int cudaMemset3DAsync(struct pitched memory, int value, struct extent extent, void *stream)
{
    return !(memory.pointer == 1 && memory.height == 4 && value == 5 && extent.width == 6 && extent.depth == 8 &&
             stream);
}

/* It calls back at once, which lets a test do anything from inside a CUDA call. */
int cudaLaunchHostFunc(void *stream, void (*function)(void *), void *data)
{
    (void)stream;
    function(data);
    return 0;
}

int cudaGetDriverEntryPoint(const char *name, void **function, unsigned long long flags, int *status)
{
    pthread_once(&once, open_driver);
    return driver.get(name, function, FAKE_VERSION * 1000, flags, status);
}

int cudaProfilerStart(void)
{
    return 0;
}

int cudaLibraryLoadData(void **library, const void *image, void *jit_options, void *jit_values, unsigned jit_count,
                        void *options, void *values, unsigned count)
{
    int status = start();

    return status
               ? status
               : driver.cuLibraryLoadData(library, image, jit_options, jit_values, jit_count, options, values, count);
}
