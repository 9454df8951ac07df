/* As the real one does, it has cuBLASLt do the work. */
#include "strict.h"

int cublasGemmEx(void *handle, int turns_a, int turns_b, int m, int n, int k, const void *alpha, const void *a,
                 int a_type, int a_leading, const void *b, int b_type, int b_leading, const void *beta, void *c,
                 int c_type, int c_leading, int compute_type, int algorithm)
{
    void *operation, *layouts[3], *preference;
    struct heuristic result;
    int count;

    (void)algorithm;
    cublasLtMatmulDescCreate(&operation, compute_type, 0);
    cublasLtMatmulDescSetAttribute(operation, MATMUL_TURNS_A, &turns_a, sizeof turns_a);
    cublasLtMatmulDescSetAttribute(operation, MATMUL_TURNS_B, &turns_b, sizeof turns_b);
    cublasLtMatrixLayoutCreate(&layouts[0], a_type, (uint64_t)(turns_a ? k : m), (uint64_t)(turns_a ? m : k),
                               a_leading);
    cublasLtMatrixLayoutCreate(&layouts[1], b_type, (uint64_t)(turns_b ? n : k), (uint64_t)(turns_b ? k : n),
                               b_leading);
    cublasLtMatrixLayoutCreate(&layouts[2], c_type, (uint64_t)m, (uint64_t)n, c_leading);
    cublasLtMatmulPreferenceCreate(&preference);
    cublasLtMatmulPreferenceSetAttribute(preference, PREFERENCE_WORKSPACE, &(uint64_t){1 << 20}, sizeof(uint64_t));
    cublasLtMatmulAlgoGetHeuristic(handle, operation, layouts[0], layouts[1], layouts[2], layouts[2], preference, 1,
                                   &result, &count);
    int status = cublasLtMatmul(handle, operation, alpha, a, layouts[0], b, layouts[1], beta, c, layouts[2], c,
                                layouts[2], result.algorithm, c, result.workspace_bytes, NULL);
    cublasLtMatmulPreferenceDestroy(preference);
    for (int i = 0; i < 3; i++)
        cublasLtMatrixLayoutDestroy(layouts[i]);
    cublasLtMatmulDescDestroy(operation);
    return status;
}

int cublasSgemm_v2(void *handle, int turns_a, int turns_b, int m, int n, int k, const float *alpha, const float *a,
                   int a_leading, const float *b, int b_leading, const float *beta, float *c, int c_leading)
{
    return cublasGemmEx(handle, turns_a, turns_b, m, n, k, alpha, a, 0, a_leading, b, 0, b_leading, beta, c, 0,
                        c_leading, COMPUTE_32F, 0);
}
