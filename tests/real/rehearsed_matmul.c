/* Has the real cuBLASLt make descriptors as the rehearsal does, and reads them back as the shim does. It needs no GPU.
 */
#include "warm/preload/rehearsal/cublaslt.c" // NOLINT(bugprone-suspicious-include)

#include <stdio.h>

#define COMPUTE_32F 68

#define COMPARE(name, number, bytes) wrong += is_wrong(&access, #name, number, bytes, values[number]);
#define COMPARE_POINTER(name, number, bytes) \
    wrong += is_wrong(&access, #name, number, bytes, values[number] ? UNUSED_ADDRESS : 0);

static bool is_wrong(const struct access *access, const char *name, int attribute, size_t bytes, uint64_t wanted)
{
    uint64_t value = 0;
    size_t written = 0;
    int status = access->get(access->descriptor, attribute, &value, bytes, &written);

    if (!status && written == bytes && value == wanted)
        return false;
    printf("%s: status %d, %zu bytes, value %llu\n", name, status, written, (unsigned long long)value);
    return true;
}

int main(int count, char **arguments)
{
    static const struct cs_matmul matmul = {
        .problem.operation = {COMPUTE_32F, CS_REAL_F32, [CS_LT_TRANSPOSE_A] = 1, [6] = 2,
                              [CS_LT_EPILOGUE] = CS_LT_WITH_BIAS, [CS_LT_BIAS] = 1, [26] = UINT32_MAX},
        .problem.layouts = {[0 ... CS_MATRIX_D] = {CS_REAL_BF16, CS_LT_ORDER_ROWS, 64, 32, 48, 5, 4096}},
        .preference = {[CS_LT_MOST_WORKSPACE] = 1 << 20, [3] = 2, [5] = 16, 32, 64, 128, [12] = UINT64_MAX},
        .flags = CS_MATMUL_HAS_PREFERENCE,
    };
    void *library = dlopen(arguments[count - 1], RTLD_NOW);
    struct descriptors made = {0};
    int wrong = 0;

    if (!library || !find_calls(library) || make_descriptors(&made, &matmul))
        return 2;
    struct access access = {.get = calls.cublasLtMatmulDescGetAttribute, .descriptor = made.operation};
    const uint64_t *values = matmul.problem.operation;
    CS_LT_OPERATION_VALUES(COMPARE)
    CS_LT_OPERATION_POINTERS(COMPARE_POINTER)
    access = (struct access){.get = calls.cublasLtMatrixLayoutGetAttribute, .descriptor = made.layouts[CS_MATRIX_D]};
    values = matmul.problem.layouts[CS_MATRIX_D];
    CS_LT_LAYOUT_VALUES(COMPARE)
    access = (struct access){.get = calls.cublasLtMatmulPreferenceGetAttribute, .descriptor = made.preference};
    values = matmul.preference;
    CS_LT_PREFERENCE_VALUES(COMPARE)
    destroy_descriptors(&made);
    return wrong || !is_safe_to_run(&matmul);
}
