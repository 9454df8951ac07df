// Compiles only if the shim's copies of NVIDIA's layouts and numbers agree with the real headers.
#include <cuda.h>
#include <cuda_runtime_api.h>

#include <cublasLt.h>
#include <cudnn.h>
#include <cupti.h>
#include <nvtx3/nvToolsExt.h>

#include "decode/cupti.h"
#include "decode/nvidia.h"
#include "thread/library.h"
#include "warm/preload/rehearsal/calls.h"

#include <type_traits>

#define SAME(ours, theirs) static_assert(static_cast<long>(ours) == static_cast<long>(theirs), #theirs)
#define FIELD(ours, our_field, theirs, their_field)                 \
    SAME(offsetof(ours, our_field), offsetof(theirs, their_field)); \
    SAME(sizeof(static_cast<ours *>(nullptr)->our_field), sizeof(static_cast<theirs *>(nullptr)->their_field))

FIELD(cs_launch_config, stream, CUlaunchConfig, hStream);
FIELD(cs_launch_config, stream, cudaLaunchConfig_t, stream);

SAME(CS_CU_CAPTURE_RELAXED, CU_STREAM_CAPTURE_MODE_RELAXED);
SAME(CS_CU_PCI_BUS, CU_DEVICE_ATTRIBUTE_PCI_BUS_ID);
SAME(CS_CU_PCI_SLOT, CU_DEVICE_ATTRIBUTE_PCI_DEVICE_ID);
SAME(CS_CU_PCI_DOMAIN, CU_DEVICE_ATTRIBUTE_PCI_DOMAIN_ID);
SAME(CS_CU_CAPABILITY_MAJOR, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
SAME(CS_CU_CAPABILITY_MINOR, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
SAME(CS_CU_HOST, CU_MEMORYTYPE_HOST);
SAME(CS_CU_DEVICE, CU_MEMORYTYPE_DEVICE);
SAME(CS_CU_ARRAY, CU_MEMORYTYPE_ARRAY);
SAME(CS_CU_UNIFIED, CU_MEMORYTYPE_UNIFIED);
SAME(CS_CU_POINTER_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_MEMORY_TYPE);
SAME(CS_CU_POINTER_IS_MANAGED, CU_POINTER_ATTRIBUTE_IS_MANAGED);
SAME(CS_KIND_HOST_TO_HOST, cudaMemcpyHostToHost);
SAME(CS_KIND_HOST_TO_DEVICE, cudaMemcpyHostToDevice);
SAME(CS_KIND_DEVICE_TO_HOST, cudaMemcpyDeviceToHost);
SAME(CS_KIND_DEVICE_TO_DEVICE, cudaMemcpyDeviceToDevice);

#define COPY(ours, theirs)                             \
    SAME(sizeof(ours), sizeof(theirs));                \
    FIELD(ours, from.end.type, theirs, srcMemoryType); \
    FIELD(ours, from.end.host, theirs, srcHost);       \
    FIELD(ours, from.end.device, theirs, srcDevice);   \
    FIELD(ours, to.end.type, theirs, dstMemoryType);   \
    FIELD(ours, to.end.host, theirs, dstHost);         \
    FIELD(ours, to.end.device, theirs, dstDevice);     \
    FIELD(ours, width_bytes, theirs, WidthInBytes);    \
    FIELD(ours, height, theirs, Height)
COPY(cs_copy_2d, CUDA_MEMCPY2D);
COPY(cs_copy_3d, CUDA_MEMCPY3D);
COPY(cs_copy_3d, CUDA_MEMCPY3D_PEER);
FIELD(cs_copy_3d, depth, CUDA_MEMCPY3D, Depth);
FIELD(cs_copy_3d, depth, CUDA_MEMCPY3D_PEER, Depth);

SAME(CS_CU_OPERAND_POINTER, CU_MEMCPY_OPERAND_TYPE_POINTER);
SAME(sizeof(cs_copy_3d_operation), sizeof(CUDA_MEMCPY3D_BATCH_OP));
FIELD(cs_copy_3d_operation, from.type, CUDA_MEMCPY3D_BATCH_OP, src.type);
FIELD(cs_copy_3d_operation, from.pointer, CUDA_MEMCPY3D_BATCH_OP, src.op.ptr.ptr);
FIELD(cs_copy_3d_operation, to.type, CUDA_MEMCPY3D_BATCH_OP, dst.type);
FIELD(cs_copy_3d_operation, to.pointer, CUDA_MEMCPY3D_BATCH_OP, dst.op.ptr.ptr);
FIELD(cs_copy_3d_operation, extent, CUDA_MEMCPY3D_BATCH_OP, extent);

SAME(CS_LT_LAYOUT_TYPE, CUBLASLT_MATRIX_LAYOUT_TYPE);
SAME(CS_LT_LAYOUT_ORDER, CUBLASLT_MATRIX_LAYOUT_ORDER);
SAME(CS_LT_LAYOUT_ROWS, CUBLASLT_MATRIX_LAYOUT_ROWS);
SAME(CS_LT_LAYOUT_COLUMNS, CUBLASLT_MATRIX_LAYOUT_COLS);
SAME(CS_LT_LAYOUT_BATCH, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT);
SAME(CS_LT_COMPUTE_TYPE, CUBLASLT_MATMUL_DESC_COMPUTE_TYPE);
SAME(CS_LT_TRANSPOSE_A, CUBLASLT_MATMUL_DESC_TRANSA);
SAME(CS_LT_TRANSPOSE_B, CUBLASLT_MATMUL_DESC_TRANSB);
SAME(CS_LT_EPILOGUE, CUBLASLT_MATMUL_DESC_EPILOGUE);
SAME(CS_LT_LAYOUT_LEADING, CUBLASLT_MATRIX_LAYOUT_LD);
SAME(CS_LT_LAYOUT_BATCH_STRIDE, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET);
SAME(CS_LT_LAYOUT_PLANE, CUBLASLT_MATRIX_LAYOUT_PLANE_OFFSET);
SAME(CS_LT_LAYOUT_BATCH_MODE, CUBLASLT_MATRIX_LAYOUT_BATCH_MODE);
SAME(CS_LT_SCALE_TYPE, CUBLASLT_MATMUL_DESC_SCALE_TYPE);
SAME(CS_LT_POINTER_MODE, CUBLASLT_MATMUL_DESC_POINTER_MODE);
SAME(CS_LT_BIAS, CUBLASLT_MATMUL_DESC_BIAS_POINTER);
SAME(CS_LT_BIAS_BATCH_STRIDE, CUBLASLT_MATMUL_DESC_BIAS_BATCH_STRIDE);
SAME(CS_LT_MOST_WORKSPACE, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES);
SAME(CS_LT_ORDER_COLUMNS, CUBLASLT_ORDER_COL);
SAME(CS_LT_ORDER_ROWS, CUBLASLT_ORDER_ROW);
SAME(CS_LT_POINTERS_ON_HOST, CUBLASLT_POINTER_MODE_HOST);
SAME(CS_LT_WITH_NOTHING, CUBLASLT_EPILOGUE_DEFAULT);
SAME(CS_LT_WITH_RELU, CUBLASLT_EPILOGUE_RELU);
SAME(CS_LT_WITH_BIAS, CUBLASLT_EPILOGUE_BIAS);
SAME(CS_LT_WITH_GELU, CUBLASLT_EPILOGUE_GELU);
SAME(CS_LT_FILL_MODE, CUBLASLT_MATMUL_DESC_FILL_MODE);
SAME(CS_LT_BIAS_TYPE, CUBLASLT_MATMUL_DESC_BIAS_DATA_TYPE);
SAME(CS_LT_FILL_FULL, CUBLAS_FILL_MODE_FULL);
SAME(CS_COMPUTE_16F, CUBLAS_COMPUTE_16F);
SAME(CS_COMPUTE_16F + 1, CUBLAS_COMPUTE_16F_PEDANTIC);
SAME(CS_COMPUTE_32F, CUBLAS_COMPUTE_32F);
SAME(CS_COMPUTE_64F, CUBLAS_COMPUTE_64F);
SAME(CS_COMPUTE_64F + 1, CUBLAS_COMPUTE_64F_PEDANTIC);
SAME(CS_COMPUTE_32I, CUBLAS_COMPUTE_32I);
SAME(CS_COMPUTE_32I + 1, CUBLAS_COMPUTE_32I_PEDANTIC);
SAME(CS_BATCH_NORM_SPATIAL, CUDNN_BATCHNORM_SPATIAL);
SAME(CS_REAL_F32, CUDA_R_32F);
SAME(CS_REAL_F64, CUDA_R_64F);
SAME(CS_REAL_F16, CUDA_R_16F);
SAME(CS_REAL_I8, CUDA_R_8I);
SAME(CS_REAL_I32, CUDA_R_32I);
SAME(CS_REAL_BF16, CUDA_R_16BF);
#define LT_ATTRIBUTE(theirs, number, bytes) SAME(number, theirs);
CS_LT_OPERATION_VALUES(LT_ATTRIBUTE)
CS_LT_OPERATION_POINTERS(LT_ATTRIBUTE)
CS_LT_LAYOUT_VALUES(LT_ATTRIBUTE)
CS_LT_PREFERENCE_VALUES(LT_ATTRIBUTE)
FIELD(cs_lt_heuristic, algorithm, cublasLtMatmulHeuristicResult_t, algo);
FIELD(cs_lt_heuristic, workspace_bytes, cublasLtMatmulHeuristicResult_t, workspaceSize);
FIELD(cs_lt_heuristic, status, cublasLtMatmulHeuristicResult_t, state);
SAME(sizeof(cs_lt_heuristic), sizeof(cublasLtMatmulHeuristicResult_t));

SAME(CS_CU_STREAM_NON_BLOCKING, CU_STREAM_NON_BLOCKING);
SAME(CS_CU_ALLOCATION_PINNED, CU_MEM_ALLOCATION_TYPE_PINNED);
SAME(CS_CU_LOCATION_DEVICE, CU_MEM_LOCATION_TYPE_DEVICE);
FIELD(cs_pool_properties, allocation, CUmemPoolProps, allocType);
FIELD(cs_pool_properties, location, CUmemPoolProps, location.type);
FIELD(cs_pool_properties, device, CUmemPoolProps, location.id);
SAME(sizeof(cs_pool_properties), sizeof(CUmemPoolProps));
static_assert(sizeof(cudaFuncAttributes) <= CS_FUNCTION_ATTRIBUTES_BYTES);

// The functions that the rehearsal calls take as many arguments as it gives them, each as large and of the same sort.
template <typename Ours, typename Theirs> constexpr bool passes_as()
{
    if constexpr (std::is_pointer_v<Ours> && std::is_pointer_v<Theirs>) {
        using Pointee = std::remove_pointer_t<Ours>;
        if constexpr (std::is_void_v<Pointee>)
            return true;
        else
            return sizeof(Pointee) == sizeof(std::remove_pointer_t<Theirs>);
    }
    return sizeof(Ours) == sizeof(Theirs) && std::is_pointer_v<Ours> == std::is_pointer_v<Theirs>;
}

template <typename... Ours, typename Status, typename... Theirs>
constexpr bool agree(int (*)(Ours...), Status (*)(Theirs...))
{
    return sizeof(Status) == sizeof(int) && (passes_as<Ours, Theirs>() && ...);
}

#define CALLED(name, ...) static_assert(agree(static_cast<int (*)(__VA_ARGS__)>(nullptr), name), #name);
CS_STAGE_CALLS(CALLED)
CS_CUDNN_CALLS(CALLED)
CS_BATCH_NORM_CALLS(CALLED)
CS_CUBLASLT_CALLS(CALLED)

SAME(CS_NVTX_CALLBACKS, NVTX_ETID_CALLBACKS);
SAME(CS_NVTX_CORE, NVTX_CB_MODULE_CORE);
SAME(CS_NVTX_ASCII, NVTX_MESSAGE_TYPE_ASCII);
SAME(CS_NVTX_NO_TRACKING, NVTX_NO_PUSH_POP_TRACKING);
SAME(CS_NVTX_PUSH_EX, NVTX_CBID_CORE_RangePushEx);
SAME(CS_NVTX_PUSH_A, NVTX_CBID_CORE_RangePushA);
SAME(CS_NVTX_PUSH_W, NVTX_CBID_CORE_RangePushW);
SAME(CS_NVTX_POP, NVTX_CBID_CORE_RangePop);
SAME(CS_NVTX_DOMAINS, NVTX_CB_MODULE_CORE2);
SAME(CS_NVTX_REGISTERED, NVTX_MESSAGE_TYPE_REGISTERED);
SAME(CS_NVTX_START_EX, NVTX_CBID_CORE_RangeStartEx);
SAME(CS_NVTX_START_A, NVTX_CBID_CORE_RangeStartA);
SAME(CS_NVTX_END, NVTX_CBID_CORE_RangeEnd);
SAME(CS_NVTX_START_IN, NVTX_CBID_CORE2_DomainRangeStartEx);
SAME(CS_NVTX_END_IN, NVTX_CBID_CORE2_DomainRangeEnd);
SAME(CS_NVTX_PUSH_IN, NVTX_CBID_CORE2_DomainRangePushEx);
SAME(CS_NVTX_POP_IN, NVTX_CBID_CORE2_DomainRangePop);
SAME(CS_NVTX_REGISTER_STRING, NVTX_CBID_CORE2_DomainRegisterStringA);
SAME(CS_NVTX_CREATE_DOMAIN, NVTX_CBID_CORE2_DomainCreateA);
FIELD(cs_nvtx_callbacks, get_table, NvtxExportTableCallbacks, GetModuleFunctionTable);
FIELD(cs_nvtx_attributes, message_type, nvtxEventAttributes_t, messageType);
FIELD(cs_nvtx_attributes, message, nvtxEventAttributes_t, message);

SAME(CS_CUPTI_MEMCPY, CUPTI_ACTIVITY_KIND_MEMCPY);
SAME(CS_CUPTI_PEER_COPY, CUPTI_ACTIVITY_KIND_MEMCPY2);
SAME(CS_CUPTI_MEMSET, CUPTI_ACTIVITY_KIND_MEMSET);
SAME(CS_CUPTI_KERNEL, CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
SAME(CS_CUPTI_BUSY, CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED);
SAME(CS_CUPTI_FLUSH_FORCED, CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
SAME(CS_CUPTI_HOST_TO_DEVICE, CUPTI_ACTIVITY_MEMCPY_KIND_HTOD);
SAME(CS_CUPTI_DEVICE_TO_HOST, CUPTI_ACTIVITY_MEMCPY_KIND_DTOH);
SAME(CS_CUPTI_HOST_TO_ARRAY, CUPTI_ACTIVITY_MEMCPY_KIND_HTOA);
SAME(CS_CUPTI_ARRAY_TO_HOST, CUPTI_ACTIVITY_MEMCPY_KIND_ATOH);

#define TIMED(theirs)                                \
    FIELD(cs_cupti_record, kind, theirs, kind);      \
    FIELD(cs_cupti_record, start_ns, theirs, start); \
    FIELD(cs_cupti_record, end_ns, theirs, end)
#define KERNEL(theirs)                                       \
    TIMED(theirs);                                           \
    FIELD(cs_cupti_record, kernel_device, theirs, deviceId); \
    FIELD(cs_cupti_record, kernel_stream, theirs, streamId); \
    FIELD(cs_cupti_record, kernel_name, theirs, name)
#define MEMSET(theirs)                                     \
    TIMED(theirs);                                         \
    FIELD(cs_cupti_record, copy_device, theirs, deviceId); \
    FIELD(cs_cupti_record, copy_stream, theirs, streamId); \
    FIELD(cs_cupti_record, bytes, theirs, bytes)
#define MEMCPY(theirs) \
    MEMSET(theirs);    \
    FIELD(cs_cupti_record, copy_kind, theirs, copyKind)
KERNEL(CUpti_ActivityKernel5);
KERNEL(CUpti_ActivityKernel6);
KERNEL(CUpti_ActivityKernel7);
KERNEL(CUpti_ActivityKernel8);
KERNEL(CUpti_ActivityKernel9);
KERNEL(CUpti_ActivityKernel10);
MEMCPY(CUpti_ActivityMemcpy3);
MEMCPY(CUpti_ActivityMemcpy4);
MEMCPY(CUpti_ActivityMemcpy5);
MEMCPY(CUpti_ActivityMemcpy6);
MEMCPY(CUpti_ActivityMemcpyPtoP2);
MEMCPY(CUpti_ActivityMemcpyPtoP3);
MEMCPY(CUpti_ActivityMemcpyPtoP4);
MEMSET(CUpti_ActivityMemset2);
MEMSET(CUpti_ActivityMemset3);
MEMSET(CUpti_ActivityMemset4);
#if CUDA_VERSION >= 13050
KERNEL(CUpti_ActivityKernel11);
KERNEL(CUpti_ActivityKernel12);
KERNEL(CUpti_ActivityKernel13);
MEMCPY(CUpti_ActivityMemcpy7);
MEMCPY(CUpti_ActivityMemcpyPtoP5);
MEMSET(CUpti_ActivityMemset5);
#endif

SAME(CS_CUPTI_MANAGED, CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER);
SAME(CS_CUPTI_ALL_DEVICES, CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_SCOPE_PROCESS_ALL_DEVICES);
SAME(CS_CUPTI_MOVED_UP, CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_HTOD);
SAME(CS_CUPTI_MOVED_DOWN, CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_DTOH);
SAME(CS_CUPTI_GPU_FAULT, CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_GPU_PAGE_FAULT);
FIELD(cs_cupti_counter, scope, CUpti_ActivityUnifiedMemoryCounterConfig, scope);
FIELD(cs_cupti_counter, kind, CUpti_ActivityUnifiedMemoryCounterConfig, kind);
FIELD(cs_cupti_counter, enable, CUpti_ActivityUnifiedMemoryCounterConfig, enable);
SAME(sizeof(cs_cupti_counter), sizeof(CUpti_ActivityUnifiedMemoryCounterConfig));
#define MANAGED(theirs)                                    \
    TIMED(theirs);                                         \
    FIELD(cs_cupti_managed, counter, theirs, counterKind); \
    FIELD(cs_cupti_managed, value, theirs, value);         \
    FIELD(cs_cupti_managed, source, theirs, srcId);        \
    FIELD(cs_cupti_managed, destination, theirs, dstId)
MANAGED(CUpti_ActivityUnifiedMemoryCounter2);
MANAGED(CUpti_ActivityUnifiedMemoryCounter3);
