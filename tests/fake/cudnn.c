/* Like the real libcudnn, this one only forwards: to a part that it opens by name on first use. */
#include "fake.h"

#include <dlfcn.h>
#include <stdlib.h>

static void *find(const char *name)
{
    static void *part;

    if (!part)
        part = dlopen("libcudnn_engines.so.9", RTLD_NOW);
    if (!part)
        abort();
    return dlsym(part, name);
}

size_t cudnnGetVersion(void)
{
    return 91900;
}

int cudnnCreate(void **handle)
{
    int status = cudaFree(NULL);

    if (!getenv("FAKE_QUICK_HANDLES"))
        fake_delay_ms(HANDLE_MS);
    *handle = handle;
    return status;
}

int cudnnDestroy(void *handle)
{
    return !handle;
}

int cudnnGetTensorNdDescriptor(const struct tensor *tensor, int most, int *type, int *rank, int *sizes, int *strides)
{
    for (int i = 3, stride = 1; i >= 0 && i < most; stride *= sizes[i--]) {
        sizes[i] = tensor->sizes[i];
        strides[i] = stride;
    }
    *type = 0;
    *rank = 4;
    return 0;
}

int cudnnGetFilterNdDescriptor(const struct tensor *filter, int most, int *type, int *format, int *rank, int *sizes)
{
    int strides[4];

    *format = 0;
    return cudnnGetTensorNdDescriptor(filter, most, type, rank, sizes, strides);
}

int cudnnGetConvolutionNdDescriptor(const struct convolution *conv, int most, int *rank, int *padding, int *stride,
                                    int *dilation, int *mode, int *type)
{
    if (most > 6)
        return 3000;
    for (int i = 0; i < 2; i++) {
        padding[i] = 0;
        stride[i] = conv->stride;
        dilation[i] = 1;
    }
    *rank = 2;
    *mode = *type = 0;
    return 0;
}

int cudnnConvolutionForward(void *handle, const float *alpha, const struct tensor *x, const void *x_data,
                            const struct tensor *w, const void *w_data, const struct convolution *conv, int algo,
                            void *workspace, size_t workspace_bytes, const float *beta, const struct tensor *y,
                            void *y_data)
{
    static __typeof__(cudnnConvolutionForward) *real;

    if (!real)
        real = find("cudnnConvolutionForward");
    return real(handle, alpha, x, x_data, w, w_data, conv, algo, workspace, workspace_bytes, beta, y, y_data);
}

/* It hands back its floating-point arguments, which travel in other registers than the rest. */
int cudnnBatchNormalizationForwardTraining(void *handle, int mode, const void *alpha, const void *beta,
                                           const struct tensor *x, const void *x_data, const struct tensor *y,
                                           void *y_data, const struct tensor *scale, const void *scales,
                                           const void *biases, double factor, void *means, void *variances,
                                           double epsilon, void *saved_means, double *seen)
{
    seen[0] = factor;
    seen[1] = epsilon;
    return !handle || !mode || alpha || beta || !x || x_data || y || y_data || scale || scales || biases || means ||
           variances || saved_means;
}

/* It calls back, which lets a test say what a library does beneath its work. */
int cudnnDropoutForward(void (*work)(long), long number, const struct tensor *x)
{
    work(number);
    return !x;
}

enum { HEURISTICS = 4, PLAN = 5 };

int cudnnBackendCreateDescriptor(int kind, void **descriptor)
{
    int *memory = malloc(sizeof kind);

    *memory = kind;
    *descriptor = memory;
    return 0;
}

int cudnnBackendDestroyDescriptor(void *descriptor)
{
    free(descriptor);
    return 0;
}

int cudnnBackendSetAttribute(void *descriptor, int attribute, int type, int64_t count, const void *values)
{
    return !descriptor || attribute < 0 || type < 0 || !count || !values;
}

int cudnnBackendGetAttribute(void *descriptor, int attribute, int type, int64_t most, int64_t *count, void *values)
{
    if (*(int *)descriptor == HEURISTICS)
        fake_delay_ms(HEURISTICS_MS);
    *count = most;
    return attribute < 0 || type < 0 || !values;
}

int cudnnBackendFinalize(void *descriptor)
{
    if (*(int *)descriptor == PLAN)
        fake_delay_ms(PLAN_MS);
    return 0;
}

int cudnnBackendExecute(void *handle, void *plan, void *pack)
{
    static __typeof__(cudnnBackendExecute) *real;

    if (!real)
        real = find("cudnnBackendExecute");
    return real(handle, plan, pack);
}
