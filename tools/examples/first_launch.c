/* Launches one kernel five times, with nothing but the driver. With --probe, only says whether there is a GPU. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

#define CALL(name, parameters, ...) check(#name, ((int(*) parameters)find(#name))(__VA_ARGS__))

static const char kernel[] = ".version 6.0\n.target sm_50\n.address_size 64\n.visible .entry nothing() { ret; }\n";
static void *driver;

static void *find(const char *name)
{
    void *function = dlsym(driver, name);

    if (!function) {
        fprintf(stderr, "the driver has no %s\n", name);
        exit(1);
    }
    return function;
}

static void check(const char *name, int status)
{
    if (status) {
        fprintf(stderr, "%s failed with status %d\n", name, status);
        exit(1);
    }
}

int main(int argc, char **argv)
{
    void *context = NULL, *module = NULL, *function = NULL;

    (void)argv;
    driver = dlopen("libcuda.so.1", RTLD_NOW);
    if (!driver)
        return 1;
    if (argc > 1)
        return ((int (*)(unsigned))find("cuInit"))(0) != 0;

    CALL(cuInit, (unsigned), 0);
    CALL(cuDevicePrimaryCtxRetain, (void **, int), &context, 0);
    CALL(cuCtxSetCurrent, (void *), context);
    CALL(cuModuleLoadData, (void **, const void *), &module, kernel);
    CALL(cuModuleGetFunction, (void **, void *, const char *), &function, module, "nothing");
    for (int i = 0; i < 5; i++) {
        CALL(cuLaunchKernel, (void *, int, int, int, int, int, int, int, void *, void **, void **), function, 1, 1, 1,
             1, 1, 1, 0, NULL, NULL, NULL);
        CALL(cuStreamSynchronize, (void *), NULL);
    }
    return 0;
}
