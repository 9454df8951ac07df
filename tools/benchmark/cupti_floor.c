/* The least that a profiler built on CUPTI can cost: it asks for kernel and copy records, and drops them. The driver
 * loads it through CUDA_INJECTION64_PATH. */
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#define BUFFER_BYTES (4U << 20)

enum { COPIES = 1, KERNELS = 10 };

int cuptiActivityRegisterCallbacks(void *request, void *complete);
int cuptiActivityEnable(int kind);
int InitializeInjection(void);

static void hand_out(uint8_t **buffer, size_t *bytes, size_t *most_records)
{
    *buffer = malloc(BUFFER_BYTES);
    *bytes = BUFFER_BYTES;
    *most_records = 0;
}

static void drop(void *context, uint32_t stream, uint8_t *buffer)
{
    (void)context, (void)stream;
    free(buffer);
}

int InitializeInjection(void)
{
    if (cuptiActivityRegisterCallbacks(hand_out, drop) || cuptiActivityEnable(KERNELS) || cuptiActivityEnable(COPIES))
        abort();
    return 1;
}
