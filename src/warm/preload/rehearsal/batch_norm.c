#include "warm/preload/rehearsal/batch_norm.h"

#include "warm/preload/rehearsal/cudnn.h"
#include "warm/preload/rehearsal/cudnn_graph.h"

#define LEAST_RANK 4
#define EPSILON 1e-3
#define MOMENTUM 0.1

/* The most that any pass takes: as large as its input, and as large as its statistics. */
#define LARGE_BUFFERS 3
#define SMALL_BUFFERS 6

CS_DEFINE_CALLS(CS_BATCH_NORM_CALLS)

struct operands {
    void *large_descriptor, *small_descriptor;
    void *large[LARGE_BUFFERS], *small[SMALL_BUFFERS];
};

static bool is_sound(const struct cs_batch_norm *norm)
{
    bool fits = norm->pass <= CS_NORM_BACKWARD && (uint32_t)norm->mode <= CS_BATCH_NORM_SPATIAL &&
                norm->rank >= LEAST_RANK && norm->rank <= CS_BATCH_NORM_RANK && cs_bytes_of_cudnn_type(norm->type);

    for (int i = 0; fits && i < norm->rank; i++)
        fits = norm->sizes[i] > 0 && norm->strides[i] > 0;
    return fits;
}

/* Returns false if there is no room. Statistics are kept for each channel, or else for each element of a sample. */
static bool place(struct operands *operands, const struct cs_batch_norm *norm)
{
    uint64_t rank = (uint64_t)norm->rank;
    struct cs_tensor input = {.element_bytes = cs_bytes_of_cudnn_type(norm->type), .rank = rank, .stride_count = rank};
    uint64_t small_bytes = sizeof(double), bytes = 0, offsets[LARGE_BUFFERS + SMALL_BUFFERS];

    _Static_assert(CS_BATCH_NORM_RANK <= CS_MOST_RANK, "the input fits");
    for (size_t i = 0; i < rank; i++) {
        input.sizes[i] = (uint64_t)norm->sizes[i];
        input.strides[i] = (uint64_t)norm->strides[i];
        if (i == 1 || (i && norm->mode != CS_BATCH_NORM_SPATIAL))
            small_bytes = cs_scale_and_add(small_bytes, input.sizes[i], 0);
    }
    for (size_t i = 0; i < CS_COUNT(offsets); i++)
        offsets[i] = cs_stage_reserve(&bytes, i < LARGE_BUFFERS ? cs_tensor_bytes(&input) : small_bytes);
    uint64_t scratch = cs_stage_scratch(bytes);
    for (size_t i = 0; i < LARGE_BUFFERS; i++)
        operands->large[i] = (void *)(scratch + offsets[i]);
    for (size_t i = 0; i < SMALL_BUFFERS; i++)
        operands->small[i] = (void *)(scratch + offsets[LARGE_BUFFERS + i]);
    return scratch;
}

static int run(void *handle, const struct cs_batch_norm *norm, const struct operands *operands)
{
    static const double precise_one = 1, zero = 0;
    static const float single_one = 1;
    const void *one = cs_bytes_of_cudnn_type(norm->type) == sizeof(double) ? (const void *)&precise_one : &single_one;
    void *tensor = operands->large_descriptor, *statistics = operands->small_descriptor;
    void *const *large = operands->large, *const *small = operands->small;

    if (norm->pass == CS_NORM_INFERENCE)
        return calls.cudnnBatchNormalizationForwardInference(handle, norm->mode, one, &zero, tensor, large[0], tensor,
                                                             large[1], statistics, small[0], small[1], small[2],
                                                             small[3], EPSILON);
    if (norm->pass == CS_NORM_TRAINING)
        return calls.cudnnBatchNormalizationForwardTraining(handle, norm->mode, one, &zero, tensor, large[0], tensor,
                                                            large[1], statistics, small[0], small[1], MOMENTUM,
                                                            small[2], small[3], EPSILON, small[4], small[5]);
    return calls.cudnnBatchNormalizationBackward(handle, norm->mode, one, &zero, one, &zero, tensor, large[0], tensor,
                                                 large[1], tensor, large[2], statistics, small[0], small[1], small[2],
                                                 EPSILON, small[3], small[4]);
}

static struct cs_outcome describe_and_run(void *handle, const struct cs_batch_norm *norm, struct operands *operands)
{
    int status = calls.cudnnCreateTensorDescriptor(&operands->large_descriptor);

    status = status ? status : calls.cudnnCreateTensorDescriptor(&operands->small_descriptor);
    if (!status)
        status = calls.cudnnSetTensorNdDescriptor(operands->large_descriptor, norm->type, norm->rank, norm->sizes,
                                                  norm->strides);
    if (!status)
        status =
            calls.cudnnDeriveBNTensorDescriptor(operands->small_descriptor, operands->large_descriptor, norm->mode);
    if (status)
        return (struct cs_outcome){.what = "a descriptor failed", .status = status};
    if (!place(operands, norm))
        return (struct cs_outcome){.what = "no room to run"};
    status = run(handle, norm, operands);
    int waited = cs_stage_wait();
    return (struct cs_outcome){.what = status || waited ? "its run failed" : "run", .status = status ? status : waited};
}

struct cs_outcome cs_rehearse_batch_norm(void *library, const struct cs_batch_norm *norm)
{
    void *handle = cs_rehearsal_cudnn_handle(library);
    struct operands operands = {0};

    if (!is_sound(norm))
        return (struct cs_outcome){.what = "damaged"};
    if (!handle || !find_calls(library))
        return (struct cs_outcome){.what = "no handle"};
    struct cs_outcome outcome = describe_and_run(handle, norm, &operands);
    if (operands.small_descriptor)
        calls.cudnnDestroyTensorDescriptor(operands.small_descriptor);
    if (operands.large_descriptor)
        calls.cudnnDestroyTensorDescriptor(operands.large_descriptor);
    return outcome;
}
