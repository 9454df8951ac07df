/* Uses the strict fakes as PyTorch uses the real libraries. */
#include "strict.h"

#include <stdbool.h>
#include <stdlib.h>

/* A plan must not hold it. */
#define USER_DATA ((void *)0x5ec2e75ec2e700)

#define COLUMNS 1000

enum variant { PLAIN, ATTENTION, BY_VALUE, HUGE, WITH_POINTER, BACKWARDS, BIASED, SCALED, POINTER_ARRAYS, ADDING };

void convolve(int size, enum variant variant);
void multiply(int size, enum variant variant);
void normalise(int size, int mode);
void gemm(int size, int turns);

static void *made[16];
static size_t made_count;

static void check(int status)
{
    if (status)
        abort();
}

static void *create(int kind)
{
    check(cudnnBackendCreateDescriptor(kind, &made[made_count]));
    return made[made_count++];
}

static void set(void *descriptor, int attribute, int type, int64_t count, const void *values)
{
    check(cudnnBackendSetAttribute(descriptor, attribute, type, count, values));
}

static void *finish(void *descriptor, int attribute, void *child)
{
    if (child)
        set(descriptor, attribute, TYPE_DESCRIPTOR, 1, &child);
    check(cudnnBackendFinalize(descriptor));
    return descriptor;
}

/* Its rows lie far apart. */
static void *tensor(int64_t uid, int size, enum variant variant)
{
    void *descriptor = create(KIND_TENSOR);
    int64_t stride = variant == HUGE ? 1 << 26 : variant == BACKWARDS ? -COLUMNS : 3 * COLUMNS;

    set(descriptor, TENSOR_TYPE, TYPE_DATA, 1, &(int){0});
    set(descriptor, TENSOR_SIZES, TYPE_INT64, 2, (int64_t[]){size, COLUMNS});
    set(descriptor, TENSOR_STRIDES, TYPE_INT64, 2, (int64_t[]){stride, 1});
    set(descriptor, TENSOR_UID, TYPE_INT64, 1, &uid);
    set(descriptor, TENSOR_BY_VALUE, TYPE_BOOLEAN, 1, &(bool){variant == BY_VALUE});
    if (variant == WITH_POINTER)
        set(descriptor, TENSOR_BY_VALUE + 2, TYPE_POINTER, 1, &(void *){USER_DATA});
    return finish(descriptor, 0, NULL);
}

void convolve(int size, enum variant variant)
{
    static void *handle;
    int64_t count;

    if (!handle)
        check(cudnnCreate(&handle));
    void *x = tensor('x', size, variant), *w = tensor('w', 5, PLAIN);
    void *operation = create(variant == ATTENTION ? KIND_ATTENTION : KIND_CONVOLUTION);
    set(operation, CONVOLUTION_X, TYPE_DESCRIPTOR, 1, &x);
    void *graph = finish(create(KIND_GRAPH), GRAPH_OPERATIONS, finish(operation, CONVOLUTION_W, w));
    void *heuristics = finish(create(KIND_HEURISTICS), HEURISTICS_GRAPH, graph);
    void *configurations[] = {create(KIND_CONFIGURATION), create(KIND_CONFIGURATION)};
    check(cudnnBackendGetAttribute(heuristics, HEURISTICS_RESULTS, TYPE_DESCRIPTOR, 2, &count, configurations));
    void *plan = create(KIND_PLAN), *pack = create(KIND_PACK);
    set(plan, PLAN_HANDLE, TYPE_HANDLE, 1, &handle);
    set(plan, PLAN_CONFIGURATION, TYPE_DESCRIPTOR, 1, &configurations[1]);
    set(pack, PACK_UIDS, TYPE_INT64, 2, (int64_t[]){'w', 'x'});
    set(pack, PACK_POINTERS, TYPE_POINTER, 2, (void *[]){USER_DATA, USER_DATA});
    if (!cudnnBackendFinalize(plan))
        check(cudnnBackendExecute(handle, plan, finish(pack, 0, NULL)));
    while (made_count)
        cudnnBackendDestroyDescriptor(made[--made_count]);
}

void multiply(int size, enum variant variant)
{
    void *handle, *operation, *layout, *preference;
    struct heuristic result;
    float alpha = 2, beta = variant == ADDING ? 1 : 0;
    int count;

    cublasLtCreate(&handle);
    cublasLtMatmulDescCreate(&operation, 0, 0);
    cublasLtMatrixLayoutCreate(&layout, 0, (uint64_t)size, COLUMNS, variant == HUGE ? 1 << 20 : 2 * size);
    cublasLtMatrixLayoutSetAttribute(layout, LAYOUT_BATCH, &(int){3}, sizeof(int));
    cublasLtMatrixLayoutSetAttribute(layout, LAYOUT_STRIDE, &(int64_t){4 * size * COLUMNS}, sizeof(int64_t));
    cublasLtMatrixLayoutSetAttribute(layout, LAYOUT_MODE, &(int){variant == POINTER_ARRAYS}, sizeof(int));
    if (variant == BIASED)
        cublasLtMatmulDescSetAttribute(operation, MATMUL_EPILOGUE, &(int){WITH_BIAS}, sizeof(int));
    if (variant == BIASED || variant == SCALED)
        cublasLtMatmulDescSetAttribute(operation, variant == BIASED ? MATMUL_BIAS : MATMUL_A_SCALE,
                                       &(void *){USER_DATA}, sizeof(void *));
    cublasLtMatmulPreferenceCreate(&preference);
    cublasLtMatmulPreferenceSetAttribute(preference, PREFERENCE_WORKSPACE, &(uint64_t){1 << 20}, sizeof(uint64_t));
    check(cublasLtMatmulAlgoGetHeuristic(handle, operation, layout, layout, layout, layout, preference, 1, &result,
                                         &count));
    check(cublasLtMatmul(handle, operation, &alpha, USER_DATA, layout, USER_DATA, layout, &beta,
                         variant == ADDING ? NULL : USER_DATA, layout, USER_DATA, layout, result.algorithm, USER_DATA,
                         result.workspace_bytes, NULL));
    cublasLtMatmulPreferenceDestroy(preference);
    cublasLtMatrixLayoutDestroy(layout);
    cublasLtMatmulDescDestroy(operation);
}

void normalise(int size, int mode)
{
    struct tensor x = {{size, 300, 7, 9}}, scale;
    float one = 1, zero = 0;
    void *handle, *data = USER_DATA;

    check(cudnnCreate(&handle));
    cudnnDeriveBNTensorDescriptor(&scale, &x, mode);
    check(cudnnBatchNormalizationForwardInference(handle, mode, &one, &zero, &x, data, &x, data, &scale, data, data,
                                                  data, data, 1));
    check(cudnnBatchNormalizationForwardTraining(handle, mode, &one, &zero, &x, data, &x, data, &scale, data, data, 1,
                                                 data, data, 1, data, data));
    check(cudnnBatchNormalizationBackward(handle, mode, &one, &zero, &one, &zero, &x, data, &x, data, &x, data, &scale,
                                          data, data, data, 1, data, data));
    free(handle);
}

/* Bit 0 of turns is for A, and bit 1 for B. */
void gemm(int size, int turns)
{
    float one = 1, zero = 0;
    int m = size, n = size + 20, k = size + 40, turns_a = turns & 1, turns_b = turns >> 1;
    int a_leading = turns_a ? k : m, b_leading = turns_b ? n : k;

    check(cublasSgemm_v2(&one, turns_a, turns_b, m, n, k, &one, USER_DATA, a_leading, USER_DATA, b_leading, &zero,
                         USER_DATA, m));
    check(cublasGemmEx(&one, turns_a, turns_b, m + 1, n, k + 1, &one, USER_DATA, 0, a_leading + 1, USER_DATA, 0,
                       b_leading + 1, &zero, USER_DATA, 0, m + 1, COMPUTE_32F, 0));
}
