/* Part of the strict cuDNN. Its tensors are packed, and of floats. */
#include "strict.h"

#include <stdlib.h>
#include <string.h>

#define RANK 4

int cudnnCreateTensorDescriptor(struct tensor **tensor)
{
    *tensor = calloc(1, sizeof **tensor);
    return 0;
}

int cudnnDestroyTensorDescriptor(struct tensor *tensor)
{
    free(tensor);
    return 0;
}

int cudnnGetTensorNdDescriptor(const struct tensor *tensor, int most, int *type, int *rank, int *sizes, int *strides)
{
    *type = 0;
    *rank = RANK;
    for (int i = RANK - 1, stride = 1; i >= 0 && most >= RANK; stride *= tensor->sizes[i--]) {
        sizes[i] = tensor->sizes[i];
        strides[i] = stride;
    }
    return 0;
}

int cudnnSetTensorNdDescriptor(struct tensor *tensor, int type, int rank, const int *sizes, const int *strides)
{
    if (type || rank != RANK || strides[RANK - 1] != 1)
        return BAD_PARAMETER;
    memcpy(tensor->sizes, sizes, sizeof tensor->sizes);
    return 0;
}

int cudnnDeriveBNTensorDescriptor(struct tensor *derived, const struct tensor *x, int mode)
{
    *derived = mode ? (struct tensor){{1, x->sizes[1], 1, 1}} : *x;
    derived->sizes[0] = 1;
    return 0;
}

static struct fake_buffer buffer(const struct tensor *tensor, const void *data)
{
    size_t bytes = sizeof(float);

    for (int i = 0; i < RANK; i++)
        bytes *= (size_t)tensor->sizes[i];
    return (struct fake_buffer){data, bytes};
}

static int run(void *handle, int pass, const void *one, const struct tensor *x, const struct fake_buffer *buffers,
               size_t count)
{
    static const char *const passes[] = {"infers with norm", "trains norm", "goes back through norm"};
    static _Atomic char seen[3][256];

    if (*(const float *)one != 1)
        return BAD_PARAMETER;
    if (!getenv("FAKE_LENIENT"))
        fake_check_work(((struct strict_handle *)handle)->stream, buffers, count);
    fake_first_time(seen[pass], passes[pass], (uint64_t)x->sizes[0]);
    return 0;
}

#define RUN(pass, ...)                                               \
    run(handle, pass, alpha, x, (struct fake_buffer[]){__VA_ARGS__}, \
        sizeof((struct fake_buffer[]){__VA_ARGS__}) / sizeof(struct fake_buffer))

int cudnnBatchNormalizationForwardInference(void *handle, int mode, const void *alpha, const void *beta,
                                            const struct tensor *x, const void *x_data, const struct tensor *y,
                                            void *y_data, const struct tensor *scale, const void *scales,
                                            const void *biases, const void *means, const void *variances,
                                            double epsilon)
{
    (void)mode, (void)beta, (void)epsilon;
    return RUN(0, buffer(x, x_data), buffer(y, y_data), buffer(scale, scales), buffer(scale, biases),
               buffer(scale, means), buffer(scale, variances));
}

int cudnnBatchNormalizationForwardTraining(void *handle, int mode, const void *alpha, const void *beta,
                                           const struct tensor *x, const void *x_data, const struct tensor *y,
                                           void *y_data, const struct tensor *scale, const void *scales,
                                           const void *biases, double factor, void *means, void *variances,
                                           double epsilon, void *saved_means, double *seen)
{
    (void)mode, (void)beta, (void)factor, (void)epsilon;
    return RUN(1, buffer(x, x_data), buffer(y, y_data), buffer(scale, scales), buffer(scale, biases),
               buffer(scale, means), buffer(scale, variances), buffer(scale, saved_means), buffer(scale, seen));
}

int cudnnBatchNormalizationBackward(void *handle, int mode, const void *alpha, const void *beta,
                                    const void *scale_alpha, const void *scale_beta, const struct tensor *x,
                                    const void *x_data, const struct tensor *dy, const void *dy_data,
                                    const struct tensor *dx, void *dx_data, const struct tensor *scale,
                                    const void *scales, void *d_scales, void *d_biases, double epsilon,
                                    const void *means, const void *variances)
{
    (void)mode, (void)beta, (void)scale_alpha, (void)scale_beta, (void)epsilon;
    return RUN(2, buffer(x, x_data), buffer(dy, dy_data), buffer(dx, dx_data), buffer(scale, scales),
               buffer(scale, d_scales), buffer(scale, d_biases), buffer(scale, means), buffer(scale, variances));
}
