/* The functions of NVIDIA's that the rehearsal calls, as X(name, parameters...). Each returns a status.
 * tests/real/declarations.cpp holds them against the headers. */
#pragma once

#include "decode/nvidia.h"

#include <dlfcn.h>
#include <stdbool.h>

#define CS_DECLARE_CALL(name, ...) int (*(name))(__VA_ARGS__);
#define CS_FIND_CALL(name, ...) has_all &= !!(calls.name = dlsym(library, #name));

/* Defines a struct `calls`, and find_calls(), which fills it from the first library that it is given. That returns
 * false for any other library, and if a function is missing. */
#define CS_DEFINE_CALLS(LIST)               \
    static struct {                         \
        LIST(CS_DECLARE_CALL)               \
    } calls;                                \
    static bool find_calls(void *library)   \
    {                                       \
        static void *first;                 \
        static bool has_all = true;         \
        if (!first) {                       \
            first = library;                \
            LIST(CS_FIND_CALL)              \
        }                                   \
        return has_all && library == first; \
    }

#define CS_STAGE_CALLS(X)                                          \
    X(cuCtxSetCurrent, void *)                                     \
    X(cuThreadExchangeStreamCaptureMode, int *)                    \
    X(cuDeviceGetAttribute, int *, int, int)                       \
    X(cuStreamCreate, void **, unsigned)                           \
    X(cuStreamSynchronize, void *)                                 \
    X(cuMemGetInfo_v2, size_t *, size_t *)                         \
    X(cuMemPoolCreate, void **, const struct cs_pool_properties *) \
    X(cuMemPoolDestroy, void *)                                    \
    X(cuMemAllocFromPoolAsync, uint64_t *, size_t, void *, void *) \
    X(cuMemFreeAsync, uint64_t, void *)                            \
    X(cuMemsetD8Async, uint64_t, unsigned char, size_t, void *)

#define CS_CUDNN_CALLS(X)                                                     \
    X(cudnnCreate, void **)                                                   \
    X(cudnnSetStream, void *, void *)                                         \
    X(cudnnBackendCreateDescriptor, int, void **)                             \
    X(cudnnBackendDestroyDescriptor, void *)                                  \
    X(cudnnBackendSetAttribute, void *, int, int, int64_t, const void *)      \
    X(cudnnBackendGetAttribute, void *, int, int, int64_t, int64_t *, void *) \
    X(cudnnBackendFinalize, void *)                                           \
    X(cudnnBackendExecute, void *, void *, void *)

#define CS_BATCH_NORM_CALLS(X)                                                                                        \
    X(cudnnCreateTensorDescriptor, void **)                                                                           \
    X(cudnnDestroyTensorDescriptor, void *)                                                                           \
    X(cudnnSetTensorNdDescriptor, void *, int, int, const int *, const int *)                                         \
    X(cudnnDeriveBNTensorDescriptor, void *, void *, int)                                                             \
    X(cudnnBatchNormalizationForwardInference, void *, int, const void *, const void *, void *, const void *, void *, \
      void *, void *, const void *, const void *, const void *, const void *, double)                                 \
    X(cudnnBatchNormalizationForwardTraining, void *, int, const void *, const void *, void *, const void *, void *,  \
      void *, void *, const void *, const void *, double, void *, void *, double, void *, void *)                     \
    X(cudnnBatchNormalizationBackward, void *, int, const void *, const void *, const void *, const void *, void *,   \
      const void *, void *, const void *, void *, void *, void *, const void *, void *, void *, double, const void *, \
      const void *)

#define CS_CUBLASLT_CALLS(X)                                                                                  \
    X(cublasLtCreate, void **)                                                                                \
    X(cublasLtMatmulDescCreate, void **, int, int)                                                            \
    X(cublasLtMatmulDescDestroy, void *)                                                                      \
    X(cublasLtMatmulDescGetAttribute, void *, int, void *, size_t, size_t *)                                  \
    X(cublasLtMatmulDescSetAttribute, void *, int, const void *, size_t)                                      \
    X(cublasLtMatrixLayoutCreate, void **, int, uint64_t, uint64_t, int64_t)                                  \
    X(cublasLtMatrixLayoutDestroy, void *)                                                                    \
    X(cublasLtMatrixLayoutGetAttribute, void *, int, void *, size_t, size_t *)                                \
    X(cublasLtMatrixLayoutSetAttribute, void *, int, const void *, size_t)                                    \
    X(cublasLtMatmulPreferenceCreate, void **)                                                                \
    X(cublasLtMatmulPreferenceDestroy, void *)                                                                \
    X(cublasLtMatmulPreferenceGetAttribute, void *, int, void *, size_t, size_t *)                            \
    X(cublasLtMatmulPreferenceSetAttribute, void *, int, const void *, size_t)                                \
    X(cublasLtMatmulAlgoGetHeuristic, void *, void *, void *, void *, void *, void *, void *, int,            \
      struct cs_lt_heuristic *, int *)                                                                        \
    X(cublasLtMatmul, void *, void *, const void *, const void *, void *, const void *, void *, const void *, \
      const void *, void *, void *, void *, const void *, void *, size_t, void *)
