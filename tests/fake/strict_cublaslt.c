#include "strict.h"

#include <stdlib.h>
#include <string.h>

#define INVALID_VALUE 7
#define ATTRIBUTES 40

/* Every descriptor is an array of its attributes. */
int cublasLtMatmulPreferenceCreate(void **descriptor)
{
    *descriptor = calloc(ATTRIBUTES, sizeof(uint64_t));
    return 0;
}

int cublasLtCreate(void **handle)
{
    *handle = handle;
    return 0;
}

int cublasLtMatmulDescCreate(void **descriptor, int compute_type, int scale_type)
{
    cublasLtMatmulPreferenceCreate(descriptor);
    memcpy(*descriptor, (uint64_t[]){(uint64_t)compute_type, (uint64_t)scale_type, [MATMUL_EPILOGUE] = 1},
           (MATMUL_EPILOGUE + 1) * sizeof(uint64_t));
    return 0;
}

int cublasLtMatrixLayoutCreate(void **descriptor, int type, uint64_t rows, uint64_t columns, int64_t leading)
{
    cublasLtMatmulPreferenceCreate(descriptor);
    memcpy(*descriptor, (uint64_t[]){(uint64_t)type, 0, rows, columns, (uint64_t)leading, 1},
           (LAYOUT_BATCH + 1) * sizeof(uint64_t));
    return 0;
}

#define DEFINE_ACCESS(Kind)                                                                                       \
    int cublasLt##Kind##Destroy(void *descriptor)                                                                 \
    {                                                                                                             \
        free(descriptor);                                                                                         \
        return 0;                                                                                                 \
    }                                                                                                             \
    int cublasLt##Kind##SetAttribute(void *descriptor, int attribute, const void *value, size_t bytes)            \
    {                                                                                                             \
        memcpy((uint64_t *)descriptor + attribute, value, bytes);                                                 \
        return 0;                                                                                                 \
    }                                                                                                             \
    int cublasLt##Kind##GetAttribute(void *descriptor, int attribute, void *value, size_t bytes, size_t *written) \
    {                                                                                                             \
        memcpy(value, (uint64_t *)descriptor + attribute, *written = bytes);                                      \
        return 0;                                                                                                 \
    }
LT_DESCRIPTORS(DEFINE_ACCESS)

static int shapes_agree(const uint64_t *operation, const uint64_t *a, const uint64_t *b, const uint64_t *d)
{
    const uint64_t *a_extents = a + LAYOUT_ROWS, *b_extents = b + LAYOUT_ROWS;
    int turns_a = !!operation[MATMUL_TURNS_A], turns_b = !!operation[MATMUL_TURNS_B];

    return a_extents[turns_a] == d[LAYOUT_ROWS] && a_extents[!turns_a] == b_extents[turns_b] &&
           b_extents[!turns_b] == d[LAYOUT_COLUMNS] && a[LAYOUT_LEADING] >= a[LAYOUT_ROWS] &&
           b[LAYOUT_LEADING] >= b[LAYOUT_ROWS] && d[LAYOUT_LEADING] >= d[LAYOUT_ROWS];
}

/* It takes all the workspace that it may, and its algorithm is that number. */
int cublasLtMatmulAlgoGetHeuristic(void *handle, void *operation, void *a, void *b, void *c, void *d, void *preference,
                                   int most, struct heuristic *results, int *count)
{
    static _Atomic char seen[256];
    uint64_t limit = ((uint64_t *)preference)[PREFERENCE_WORKSPACE];

    if (!handle || !operation || !b || !c || !d || most < 1)
        return INVALID_VALUE;
    if (((uint64_t *)operation)[COMPUTE_TYPE] && !shapes_agree(operation, a, b, d))
        return INVALID_VALUE;
    fake_first_time(seen, "plans product", ((uint64_t *)a)[LAYOUT_ROWS]);
    *results = (struct heuristic){.algorithm = {limit}, .workspace_bytes = limit};
    *count = 1;
    return 0;
}

static struct fake_buffer matrix(const void *data, const uint64_t *layout)
{
    uint64_t last = (layout[LAYOUT_BATCH] - 1) * layout[LAYOUT_STRIDE] +
                    (layout[LAYOUT_COLUMNS] - 1) * layout[LAYOUT_LEADING] + layout[LAYOUT_ROWS];

    return (struct fake_buffer){data, last * sizeof(float)};
}

/* As with the real one, the kernel depends on whether beta is 0. */
int cublasLtMatmul(void *handle, void *operation, const void *alpha, const void *a_data, void *a, const void *b_data,
                   void *b, const void *beta, const void *c_data, void *c, void *d_data, void *d, const void *algorithm,
                   void *workspace, size_t workspace_bytes, void *stream)
{
    static _Atomic char seen[2][256];
    const uint64_t *attributes = operation;
    struct fake_buffer buffers[6] = {
        matrix(a_data, a), matrix(b_data, b), matrix(d_data, d), {workspace, workspace_bytes}};
    size_t count = 4;
    int adds = *(const float *)beta != 0;

    if (!handle || *(const float *)alpha == 0 || !workspace_bytes || *(const uint64_t *)algorithm > workspace_bytes)
        return INVALID_VALUE;
    if (c_data != d_data)
        buffers[count++] = matrix(c_data, c);
    if (attributes[MATMUL_EPILOGUE] & WITH_BIAS)
        buffers[count++] =
            (struct fake_buffer){(void *)attributes[MATMUL_BIAS], ((uint64_t *)d)[LAYOUT_ROWS] * sizeof(float)};
    if (!getenv("FAKE_LENIENT"))
        fake_check_work(stream, buffers, count);
    fake_first_time(seen[adds], adds ? "runs sum of product" : "runs product", ((uint64_t *)a)[LAYOUT_ROWS]);
    return 0;
}
