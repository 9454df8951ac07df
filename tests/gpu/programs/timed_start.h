/* Included ahead of first_conv.c, it prints the seconds in cudnnCreate, the program's first CUDA call. */
#include <cudnn.h>
#include <stdio.h>
#include <time.h>

static cudnnStatus_t timed_create(cudnnHandle_t *handle)
{
    struct timespec start, end;

    clock_gettime(CLOCK_MONOTONIC, &start);
    cudnnStatus_t status = cudnnCreate(handle);
    clock_gettime(CLOCK_MONOTONIC, &end);
    printf("create: %.6f\n", (double)(end.tv_sec - start.tv_sec) + (double)(end.tv_nsec - start.tv_nsec) / 1e9);
    return status;
}

#define cudnnCreate timed_create
