/* Another tool's preload. It wraps a CUDA call, the loader and the allocator, and finds each by RTLD_NEXT. */
#include "fake.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int cudaDeviceSynchronize(void)
{
    __typeof__(cudaDeviceSynchronize) *next = dlsym(RTLD_NEXT, "cudaDeviceSynchronize");

    puts("neighbour: synchronize");
    return next();
}

void *dlopen(const char *path, int mode)
{
    __typeof__(dlopen) *next = dlsym(RTLD_NEXT, "dlopen");

    if (path && !strcmp(path, "libcuda.so.1") && !(mode & RTLD_NOLOAD))
        puts("neighbour: driver");
    return next(path, mode);
}

void *malloc(size_t bytes)
{
    static __typeof__(malloc) *next;

    if (!next)
        next = dlsym(RTLD_NEXT, "malloc");
    return next(bytes);
}
