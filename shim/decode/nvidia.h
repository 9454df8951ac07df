/* The layouts and numbers of NVIDIA's that the shim and the rehearsal rely on, so that they build without the toolkit.
 * tests/real/declarations.cpp holds each against the real headers. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* The start of both CUlaunchConfig and cudaLaunchConfig_t. */
struct cs_launch_config {
    unsigned grid_block_and_shared[8];
    void *stream;
};

struct cs_fatbin_header {
    uint32_t magic;
    uint16_t version;
    uint16_t header_bytes;
    uint64_t bytes;
};

enum { CS_CU_STREAM_LEGACY = 1, CS_CU_STREAM_PER_THREAD = 2, CS_CU_NOT_READY = 600, CS_CU_CAPTURE_RELAXED = 2 };
enum { CS_CU_HOST = 1, CS_CU_DEVICE = 2, CS_CU_ARRAY = 3, CS_CU_UNIFIED = 4 };
enum { CS_CU_POINTER_MEMORY_TYPE = 2, CS_CU_POINTER_IS_MANAGED = 8, CS_CU_OPERAND_POINTER = 1 };
enum { CS_KIND_HOST_TO_HOST, CS_KIND_HOST_TO_DEVICE, CS_KIND_DEVICE_TO_HOST, CS_KIND_DEVICE_TO_DEVICE };

struct cs_copy_end {
    int type;
    const void *host;
    uint64_t device;
    void *array;
};

struct cs_copy_2d {
    struct {
        size_t offset[2];
        struct cs_copy_end end;
        size_t pitch;
    } from, to;
    size_t width_bytes;
    size_t height;
};

/* CUDA_MEMCPY3D and CUDA_MEMCPY3D_PEER. */
struct cs_copy_3d {
    struct {
        size_t offset[4];
        struct cs_copy_end end;
        void *context;
        size_t pitch[2];
    } from, to;
    size_t width_bytes;
    size_t height;
    size_t depth;
};

struct cs_copy_3d_operation {
    struct {
        int type;
        uint64_t pointer;
        size_t rest[3];
    } from, to;
    size_t extent[3];
    int order_and_flags[2];
};

enum { CS_LT_LAYOUT_TYPE, CS_LT_LAYOUT_ORDER, CS_LT_LAYOUT_ROWS, CS_LT_LAYOUT_COLUMNS, CS_LT_LAYOUT_BATCH = 5 };
enum { CS_LT_COMPUTE_TYPE = 0, CS_LT_TRANSPOSE_A = 3, CS_LT_TRANSPOSE_B = 4, CS_LT_EPILOGUE = 7 };

enum { CS_LT_LAYOUT_LEADING = 4, CS_LT_LAYOUT_BATCH_STRIDE = 6, CS_LT_LAYOUT_PLANE = 7, CS_LT_LAYOUT_BATCH_MODE = 8 };
enum { CS_LT_SCALE_TYPE = 1, CS_LT_POINTER_MODE = 2, CS_LT_BIAS = 8, CS_LT_BIAS_BATCH_STRIDE = 10 };
enum { CS_LT_MOST_WORKSPACE = 1, CS_LT_ORDER_COLUMNS = 0, CS_LT_ORDER_ROWS = 1, CS_LT_POINTERS_ON_HOST = 0 };
enum { CS_LT_WITH_NOTHING = 1, CS_LT_WITH_RELU = 2, CS_LT_WITH_BIAS = 4, CS_LT_WITH_GELU = 32 };
enum { CS_REAL_F32 = 0, CS_REAL_F64 = 1, CS_REAL_F16 = 2, CS_REAL_I8 = 3, CS_REAL_I32 = 10, CS_REAL_BF16 = 14 };
enum { CS_LT_FILL_MODE = 6, CS_LT_BIAS_TYPE = 26, CS_LT_FILL_FULL = 2 };
enum { CS_COMPUTE_16F = 64, CS_COMPUTE_32F = 68, CS_COMPUTE_64F = 70, CS_COMPUTE_32I = 72 }; /* pedantic: one more */
enum { CS_BATCH_NORM_SPATIAL = 1 };

#define CS_LT_NO_BIAS_TYPE 0xffffffffU

/* The attributes that make a problem of cuBLASLt's: NVIDIA's name, the number, and its bytes. */
#define CS_LT_OPERATION_VALUES(X)                    \
    X(CUBLASLT_MATMUL_DESC_COMPUTE_TYPE, 0, 4)       \
    X(CUBLASLT_MATMUL_DESC_SCALE_TYPE, 1, 4)         \
    X(CUBLASLT_MATMUL_DESC_POINTER_MODE, 2, 4)       \
    X(CUBLASLT_MATMUL_DESC_TRANSA, 3, 4)             \
    X(CUBLASLT_MATMUL_DESC_TRANSB, 4, 4)             \
    X(CUBLASLT_MATMUL_DESC_TRANSC, 5, 4)             \
    X(CUBLASLT_MATMUL_DESC_FILL_MODE, 6, 4)          \
    X(CUBLASLT_MATMUL_DESC_EPILOGUE, 7, 4)           \
    X(CUBLASLT_MATMUL_DESC_BIAS_BATCH_STRIDE, 10, 8) \
    X(CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_LD, 12, 8)   \
    X(CUBLASLT_MATMUL_DESC_SM_COUNT_TARGET, 15, 4)   \
    X(CUBLASLT_MATMUL_DESC_FAST_ACCUM, 25, 1)        \
    X(CUBLASLT_MATMUL_DESC_BIAS_DATA_TYPE, 26, 4)    \
    X(CUBLASLT_MATMUL_DESC_A_SCALE_MODE, 31, 4)      \
    X(CUBLASLT_MATMUL_DESC_B_SCALE_MODE, 32, 4)

#define CS_LT_OPERATION_POINTERS(X)                     \
    X(CUBLASLT_MATMUL_DESC_BIAS_POINTER, 8, 8)          \
    X(CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_POINTER, 11, 8) \
    X(CUBLASLT_MATMUL_DESC_A_SCALE_POINTER, 17, 8)      \
    X(CUBLASLT_MATMUL_DESC_B_SCALE_POINTER, 18, 8)      \
    X(CUBLASLT_MATMUL_DESC_C_SCALE_POINTER, 19, 8)      \
    X(CUBLASLT_MATMUL_DESC_D_SCALE_POINTER, 20, 8)      \
    X(CUBLASLT_MATMUL_DESC_AMAX_D_POINTER, 21, 8)       \
    X(CUBLASLT_MATMUL_DESC_D_OUT_SCALE_POINTER, 36, 8)

#define CS_LT_LAYOUT_VALUES(X)                           \
    X(CUBLASLT_MATRIX_LAYOUT_TYPE, 0, 4)                 \
    X(CUBLASLT_MATRIX_LAYOUT_ORDER, 1, 4)                \
    X(CUBLASLT_MATRIX_LAYOUT_ROWS, 2, 8)                 \
    X(CUBLASLT_MATRIX_LAYOUT_COLS, 3, 8)                 \
    X(CUBLASLT_MATRIX_LAYOUT_LD, 4, 8)                   \
    X(CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, 5, 4)          \
    X(CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, 6, 8) \
    X(CUBLASLT_MATRIX_LAYOUT_PLANE_OFFSET, 7, 8)         \
    X(CUBLASLT_MATRIX_LAYOUT_BATCH_MODE, 8, 4)

#define CS_LT_PREFERENCE_VALUES(X)                      \
    X(CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, 1, 8)   \
    X(CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK, 3, 4) \
    X(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, 5, 4) \
    X(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, 6, 4) \
    X(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, 7, 4) \
    X(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, 8, 4) \
    X(CUBLASLT_MATMUL_PREF_MAX_WAVES_COUNT, 9, 4)       \
    X(CUBLASLT_MATMUL_PREF_IMPL_MASK, 12, 8)

struct cs_lt_heuristic {
    uint64_t algorithm[8];
    size_t workspace_bytes;
    int status;
    int rest[5];
};

enum { CS_CU_STREAM_NON_BLOCKING = 1, CS_CU_ALLOCATION_PINNED = 1, CS_CU_LOCATION_DEVICE = 1 };

struct cs_pool_properties {
    int allocation;
    int handles;
    int location;
    int device;
    uint64_t rest[9];
};

/* Room for a cudaFuncAttributes, which grows with each release. */
#define CS_FUNCTION_ATTRIBUTES_BYTES 1024

enum { CS_NVTX_CALLBACKS = 1, CS_NVTX_CORE = 1, CS_NVTX_DOMAINS = 5 };
enum { CS_NVTX_ASCII = 1, CS_NVTX_REGISTERED = 3, CS_NVTX_NO_TRACKING = -2 };
enum { CS_NVTX_START_EX = 4, CS_NVTX_START_A, CS_NVTX_END = 7 };
enum { CS_NVTX_PUSH_EX = 8, CS_NVTX_PUSH_A, CS_NVTX_PUSH_W, CS_NVTX_POP };
enum { CS_NVTX_START_IN = 2, CS_NVTX_END_IN, CS_NVTX_PUSH_IN, CS_NVTX_POP_IN };
enum { CS_NVTX_REGISTER_STRING = 10, CS_NVTX_CREATE_DOMAIN = 12 };

struct cs_nvtx_callbacks {
    size_t bytes;
    int (*get_table)(int module, void ****table, unsigned *count);
};

struct cs_nvtx_attributes {
    uint8_t colour_and_payload[32];
    int32_t message_type;
    const char *message;
};

/* cuDNN's backend API: our name, NVIDIA's, and the number. */
#define CS_BACKEND_NUMBERS(X)                                                               \
    X(TYPE_HANDLE, CUDNN_TYPE_HANDLE, 0)                                                    \
    X(TYPE_BOOLEAN, CUDNN_TYPE_BOOLEAN, 2)                                                  \
    X(TYPE_INT64, CUDNN_TYPE_INT64, 3)                                                      \
    X(TYPE_FLOAT, CUDNN_TYPE_FLOAT, 4)                                                      \
    X(TYPE_DOUBLE, CUDNN_TYPE_DOUBLE, 5)                                                    \
    X(TYPE_POINTER, CUDNN_TYPE_VOID_PTR, 6)                                                 \
    X(TYPE_DESCRIPTOR, CUDNN_TYPE_BACKEND_DESCRIPTOR, 15)                                   \
    X(TYPE_CHAR, CUDNN_TYPE_CHAR, 24)                                                       \
    X(TYPE_FRACTION, CUDNN_TYPE_FRACTION, 26)                                               \
    X(TYPE_LAST, CUDNN_TYPE_CUDA_GRAPH_RETENTION, 33)                                       \
    X(KIND_POINTWISE, CUDNN_BACKEND_POINTWISE_DESCRIPTOR, 0)                                \
    X(KIND_CONVOLUTION, CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR, 1)                            \
    X(KIND_PLAN, CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR, 5)                                \
    X(KIND_CONV_FORWARD, CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR, 10)        \
    X(KIND_CONV_FILTER, CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_FILTER_DESCRIPTOR, 11) \
    X(KIND_CONV_DATA, CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_DATA_DESCRIPTOR, 12)     \
    X(KIND_POINTWISE_OP, CUDNN_BACKEND_OPERATION_POINTWISE_DESCRIPTOR, 13)                  \
    X(KIND_GRAPH, CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR, 15)                              \
    X(KIND_VARIANT_PACK, CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR, 16)                         \
    X(KIND_TENSOR, CUDNN_BACKEND_TENSOR_DESCRIPTOR, 17)                                     \
    X(KIND_MATMUL, CUDNN_BACKEND_OPERATION_MATMUL_DESCRIPTOR, 19)                           \
    X(KIND_REDUCTION, CUDNN_BACKEND_OPERATION_REDUCTION_DESCRIPTOR, 22)                     \
    X(KIND_RESAMPLE_FORWARD, CUDNN_BACKEND_OPERATION_RESAMPLE_FWD_DESCRIPTOR, 25)           \
    X(KIND_RESAMPLE_BACKWARD, CUDNN_BACKEND_OPERATION_RESAMPLE_BWD_DESCRIPTOR, 26)          \
    X(KIND_NORM_FORWARD, CUDNN_BACKEND_OPERATION_NORM_FORWARD_DESCRIPTOR, 29)               \
    X(KIND_NORM_BACKWARD, CUDNN_BACKEND_OPERATION_NORM_BACKWARD_DESCRIPTOR, 30)             \
    X(KIND_ATTENTION_FORWARD, CUDNN_BACKEND_OPERATION_SDPA_FWD_DESCRIPTOR, 41)              \
    X(KIND_ATTENTION_BACKWARD, CUDNN_BACKEND_OPERATION_SDPA_BWD_DESCRIPTOR, 43)             \
    X(POINTWISE_MODE, CUDNN_ATTR_POINTWISE_MODE, 0)                                         \
    X(MODE_EXP, CUDNN_POINTWISE_EXP, 13)                                                    \
    X(CONV_DILATION, CUDNN_ATTR_CONVOLUTION_DILATIONS, 102)                                 \
    X(CONV_STRIDE, CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES, 103)                              \
    X(CONV_PADDING, CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS, 105)                               \
    X(PLAN_JSON, CUDNN_ATTR_EXECUTION_PLAN_JSON_REPRESENTATION, 405)                        \
    X(PLAN_KERNEL_CACHE, CUDNN_ATTR_EXECUTION_PLAN_KERNEL_CACHE, 406)                       \
    X(FORWARD_CONV, CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_CONV_DESC, 702)                \
    X(FORWARD_W, CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_W, 703)                           \
    X(FORWARD_X, CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_X, 704)                           \
    X(DATA_CONV, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_CONV_DESC, 708)                  \
    X(DATA_W, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_W, 709)                             \
    X(DATA_X, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DX, 710)                            \
    X(FILTER_CONV, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_CONV_DESC, 714)              \
    X(FILTER_W, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_DW, 715)                        \
    X(FILTER_X, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_X, 716)                         \
    X(POINTWISE_DESC, CUDNN_ATTR_OPERATION_POINTWISE_PW_DESCRIPTOR, 750)                    \
    X(POINTWISE_X, CUDNN_ATTR_OPERATION_POINTWISE_XDESC, 751)                               \
    X(GRAPH_OPERATIONS, CUDNN_ATTR_OPERATIONGRAPH_OPS, 801)                                 \
    X(TENSOR_ALIGNMENT, CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT, 900)                              \
    X(TENSOR_TYPE, CUDNN_ATTR_TENSOR_DATA_TYPE, 901)                                        \
    X(TENSOR_DIMENSIONS, CUDNN_ATTR_TENSOR_DIMENSIONS, 902)                                 \
    X(TENSOR_STRIDES, CUDNN_ATTR_TENSOR_STRIDES, 903)                                       \
    X(TENSOR_UID, CUDNN_ATTR_TENSOR_UNIQUE_ID, 906)                                         \
    X(PACK_FIRST, CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, 1000)                                 \
    X(PACK_LAST, CUDNN_ATTR_VARIANT_PACK_OVERRIDE_STRIDES, 1012)                            \
    X(MATMUL_A, CUDNN_ATTR_OPERATION_MATMUL_ADESC, 1520)                                    \
    X(MATMUL_B, CUDNN_ATTR_OPERATION_MATMUL_BDESC, 1521)                                    \
    X(REDUCTION_X, CUDNN_ATTR_OPERATION_REDUCTION_XDESC, 1610)                              \
    X(RESAMPLE_X, CUDNN_ATTR_OPERATION_RESAMPLE_FWD_XDESC, 1710)                            \
    X(RESAMPLE_DX, CUDNN_ATTR_OPERATION_RESAMPLE_BWD_DXDESC, 1720)                          \
    X(NORM_FORWARD_X, CUDNN_ATTR_OPERATION_NORM_FWD_XDESC, 2002)                            \
    X(NORM_BACKWARD_X, CUDNN_ATTR_OPERATION_NORM_BWD_XDESC, 2101)                           \
    X(RNG_SEED, CUDNN_ATTR_OPERATION_RNG_SEED, 2311)                                        \
    X(KIND_ENGINE, CUDNN_BACKEND_ENGINE_DESCRIPTOR, 2)                                      \
    X(KIND_CONFIGURATION, CUDNN_BACKEND_ENGINECFG_DESCRIPTOR, 3)                            \
    X(KIND_HEURISTICS, CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR, 4)                              \
    X(KIND_KNOB_CHOICE, CUDNN_BACKEND_KNOB_CHOICE_DESCRIPTOR, 7)                            \
    X(KIND_KNOB_INFO, CUDNN_BACKEND_KNOB_INFO_DESCRIPTOR, 8)                                \
    X(KIND_MATMUL_SETTINGS, CUDNN_BACKEND_MATMUL_DESCRIPTOR, 18)                            \
    X(KIND_REDUCTION_SETTINGS, CUDNN_BACKEND_REDUCTION_DESCRIPTOR, 21)                      \
    X(KIND_KERNEL_CACHE, CUDNN_BACKEND_KERNEL_CACHE_DESCRIPTOR, 34)                         \
    X(KIND_DEVICE, CUDNN_BACKEND_DEVICEPROP_DESCRIPTOR, 38)                                 \
    X(PLAN_WORKSPACE, CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE, 402)                        \
    X(GRAPH_IS_DYNAMIC, CUDNN_ATTR_OPERATIONGRAPH_IS_DYNAMIC_SHAPE_ENABLED, 803)            \
    X(TENSOR_VECTOR_COUNT, CUDNN_ATTR_TENSOR_VECTOR_COUNT, 904)                             \
    X(TENSOR_VECTOR_DIMENSION, CUDNN_ATTR_TENSOR_VECTORIZED_DIMENSION, 905)                 \
    X(TENSOR_IS_VIRTUAL, CUDNN_ATTR_TENSOR_IS_VIRTUAL, 907)                                 \
    X(PACK_UIDS, CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, 1000)                                  \
    X(PACK_POINTERS, CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, 1001)                           \
    X(PACK_WORKSPACE, CUDNN_ATTR_VARIANT_PACK_WORKSPACE, 1003)                              \
    X(MATMUL_SETTINGS, CUDNN_ATTR_OPERATION_MATMUL_DESC, 1523)                              \
    X(DATA_F32, CUDNN_DATA_FLOAT, 0)                                                        \
    X(DATA_F64, CUDNN_DATA_DOUBLE, 1)                                                       \
    X(DATA_F16, CUDNN_DATA_HALF, 2)                                                         \
    X(DATA_I8, CUDNN_DATA_INT8, 3)                                                          \
    X(DATA_I32, CUDNN_DATA_INT32, 4)                                                        \
    X(DATA_BF16, CUDNN_DATA_BFLOAT16, 9)                                                    \
    X(ATTENTION_FORWARD_Q, CUDNN_ATTR_OPERATION_SDPA_FWD_QDESC, 2800)                       \
    X(ATTENTION_FORWARD_K, CUDNN_ATTR_OPERATION_SDPA_FWD_KDESC, 2801)                       \
    X(ATTENTION_BACKWARD_Q, CUDNN_ATTR_OPERATION_SDPA_BWD_QDESC, 2851)                      \
    X(ATTENTION_BACKWARD_K, CUDNN_ATTR_OPERATION_SDPA_BWD_KDESC, 2852)

#define CS_DECLARE(ours, theirs, number) CS_BACKEND_##ours = (number),
enum { CS_BACKEND_NUMBERS(CS_DECLARE) };
#undef CS_DECLARE

/* The bytes of one value of an attribute. 0 for handles, pointers, descriptors and unknown types. */
static inline size_t cs_backend_value_bytes(int type)
{
    switch (type) {
    case CS_BACKEND_TYPE_HANDLE:
    case CS_BACKEND_TYPE_POINTER:
    case CS_BACKEND_TYPE_DESCRIPTOR:
        return 0;
    case CS_BACKEND_TYPE_BOOLEAN:
    case CS_BACKEND_TYPE_CHAR:
        return 1;
    case CS_BACKEND_TYPE_INT64:
    case CS_BACKEND_TYPE_DOUBLE:
        return sizeof(int64_t);
    case CS_BACKEND_TYPE_FRACTION:
        return 2 * sizeof(int64_t);
    default:
        return type > 0 && type <= CS_BACKEND_TYPE_LAST ? sizeof(int) : 0;
    }
}
