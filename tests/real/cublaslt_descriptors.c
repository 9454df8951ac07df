/* Makes real descriptors with cuBLASLt, and gives them to the matmul of work_calls.c. */
#include "check.h"

#include <cublasLt.h>

static cublasLtMatrixLayout_t matrix(int32_t batch, uint64_t rows, uint64_t columns)
{
    cublasLtMatrixLayout_t made;

    CHECK(cublasLtMatrixLayoutCreate(&made, CUDA_R_16BF, rows, columns, (int64_t)rows));
    CHECK(cublasLtMatrixLayoutSetAttribute(made, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, &batch, sizeof batch));
    return made;
}

static void multiply(int32_t batch, cublasOperation_t a_is, cublasLtEpilogue_t epilogue)
{
    cublasLtMatmulDesc_t matmul;
    cublasLtMatrixLayout_t d = matrix(batch, 64, 16);

    CHECK(cublasLtMatmulDescCreate(&matmul, CUBLAS_COMPUTE_32F, CUDA_R_32F));
    CHECK(cublasLtMatmulDescSetAttribute(matmul, CUBLASLT_MATMUL_DESC_TRANSA, &a_is, sizeof a_is));
    CHECK(cublasLtMatmulDescSetAttribute(matmul, CUBLASLT_MATMUL_DESC_EPILOGUE, &epilogue, sizeof epilogue));
    CHECK(cublasLtMatmul(NULL, matmul, NULL, NULL, matrix(batch, 64, 64), NULL, matrix(batch, 64, 16), NULL, NULL, d,
                         NULL, d, NULL, NULL, 0, NULL));
}

int main(void)
{
    multiply(1, CUBLAS_OP_N, CUBLASLT_EPILOGUE_DEFAULT);
    multiply(1, CUBLAS_OP_N, CUBLASLT_EPILOGUE_DEFAULT);
    multiply(5, CUBLAS_OP_T, CUBLASLT_EPILOGUE_BIAS);
    return 0;
}
