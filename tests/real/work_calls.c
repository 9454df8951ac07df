/* A part of cuDNN, or a renamed cuBLASLt, whose work always succeeds. With it the shim decodes the real library's
 * descriptors through the real library's getters, and no GPU is needed. */
#include <dlfcn.h>
#include <stddef.h>

#define SUCCEED(name) \
    int name(void);   \
    int name(void)    \
    {                 \
        return 0;     \
    }

#ifdef CUBLASLT
/* The shim looks for cuBLASLt's getters only in the library that did the work. */
#define FORWARD(name)                                                                                       \
    int name(void *descriptor, int attribute, void *value, size_t size, size_t *written);                   \
    int name(void *descriptor, int attribute, void *value, size_t size, size_t *written)                    \
    {                                                                                                       \
        return ((__typeof__(&(name)))dlsym(RTLD_NEXT, #name))(descriptor, attribute, value, size, written); \
    }

FORWARD(cublasLtMatrixLayoutGetAttribute)
FORWARD(cublasLtMatmulDescGetAttribute)
SUCCEED(cublasLtMatmul)
#else
SUCCEED(cudnnConvolutionForward)
SUCCEED(cudnnConvolutionBackwardData)
SUCCEED(cudnnConvolutionBackwardFilter)
SUCCEED(cudnnFindConvolutionForwardAlgorithm)
SUCCEED(cudnnPoolingForward)
SUCCEED(cudnnActivationForward)
SUCCEED(cudnnSoftmaxForward)
SUCCEED(cudnnBatchNormalizationForwardInference)
SUCCEED(cudnnRNNForward)

/* A graph cannot be finalised without a handle, which needs a GPU. */
int cudnnBackendFinalize(void *descriptor);
int cudnnBackendFinalize(void *descriptor)
{
    ((int (*)(void *))dlsym(RTLD_NEXT, "cudnnBackendFinalize"))(descriptor);
    return 0;
}
#endif
