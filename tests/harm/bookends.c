/* A library of the program's: it is constructed before a preloaded one, and destroyed after it. */
#include "program.h"

const int bookends_status = 3;

__attribute__((constructor)) static void before(void)
{
    void *device;

    CHECK(cudaMalloc(&device, 1));
}

__attribute__((destructor)) static void after(void)
{
    CHECK(cudaFree(NULL));
}
