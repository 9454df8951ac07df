#include "call/loggers.h"
#include "decode/nvidia.h"

/* As much as cuBLAS gives itself on a large GPU. */
#define GEMM_WORKSPACE_BYTES (32U << 20)

typedef int lt_getter(void *descriptor, int attribute, void *value, size_t size, size_t *written);

/* 0 for an attribute that the release lacks. */
static uint64_t lt_get(lt_getter *get, void *descriptor, int attribute, size_t bytes)
{
    uint64_t value = 0;
    size_t written;

    return get && descriptor && !get(descriptor, attribute, &value, bytes, &written) ? value : 0;
}

#define READ(name, number, bytes) values[number] = lt_get(get, descriptor, number, bytes);
#define READ_WHETHER_SET(name, number, bytes) values[number] = !!lt_get(get, descriptor, number, bytes);

static void read_operation(uint64_t *values, lt_getter *get, void *descriptor)
{
    CS_LT_OPERATION_VALUES(READ)
    CS_LT_OPERATION_POINTERS(READ_WHETHER_SET)
}

static void read_layout(uint64_t *values, lt_getter *get, void *descriptor)
{
    CS_LT_LAYOUT_VALUES(READ)
}

static void read_preference(uint64_t *values, lt_getter *get, void *descriptor)
{
    CS_LT_PREFERENCE_VALUES(READ)
}

static void read_problem(const struct cs_call *call, struct cs_matmul *matmul, const unsigned *layout_places)
{
    const struct cs_library *library = call->slot->library;

    read_operation(matmul->problem.operation, library->cublasLtMatmulDescGetAttribute, cs_pointer_at(call, 1));
    for (unsigned i = 0; i < CS_MATRICES; i++)
        read_layout(matmul->problem.layouts[i], library->cublasLtMatrixLayoutGetAttribute,
                    cs_pointer_at(call, layout_places[i]));
}

static void put_matmul(const struct cs_call *call, const struct cs_matmul *matmul, uint64_t library)
{
    if (cs_is_new_content(matmul, sizeof *matmul))
        cs_call_log_put(CS_HEADING(call, CS_LOGGED_MATMUL, library), matmul, sizeof *matmul, NULL, 0);
}

static void log_heuristic(const struct cs_call *call, unsigned place)
{
    struct cs_matmul matmul = {.flags = CS_MATMUL_HAS_PREFERENCE};

    read_problem(call, &matmul, (const unsigned[]){2, 3, 4, 5});
    read_preference(matmul.preference, call->slot->library->cublasLtMatmulPreferenceGetAttribute,
                    cs_pointer_at(call, place));
    put_matmul(call, &matmul, cs_log_called_library(call));
}

static bool is_zero(const void *scalar, uint64_t type)
{
    static const uint64_t zero;

    return !memcmp(scalar, &zero, type == CS_REAL_F64 ? 8 : type == CS_REAL_F32 || type == CS_REAL_I32 ? 4 : 2);
}

static void log_matmul(const struct cs_call *call, unsigned unused)
{
    enum { BETA = 7, C = 8, D = 10, WORKSPACE_BYTES = 14 };
    struct cs_matmul matmul = {.flags = CS_MATMUL_RUNS};
    const uint64_t *operation = matmul.problem.operation;
    const void *beta = cs_pointer_at(call, BETA);

    (void)unused;
    read_problem(call, &matmul, (const unsigned[]){4, 6, 9, 11});
    matmul.preference[CS_LT_MOST_WORKSPACE] = cs_argument_at(call, WORKSPACE_BYTES);
    if (operation[CS_LT_POINTER_MODE] == CS_LT_POINTERS_ON_HOST && beta && !is_zero(beta, operation[CS_LT_SCALE_TYPE]))
        matmul.flags |= CS_MATMUL_ADDS_C;
    if (cs_argument_at(call, C) == cs_argument_at(call, D))
        matmul.flags |= CS_MATMUL_IN_PLACE;
    put_matmul(call, &matmul, cs_log_called_library(call));
}

/* cuBLAS has cuBLASLt do its products, so each is rehearsed as one of those. */
struct gemm {
    const struct cs_call *call;
    struct cs_matmul matmul;
};

static bool put_if_cublaslt(const struct cs_object *object, void *data)
{
    const struct gemm *gemm = data;
    bool is_it = cs_starts_with(object->soname, "libcublasLt");

    if (is_it)
        put_matmul(gemm->call, &gemm->matmul, cs_log_library(gemm->call, object));
    return is_it;
}

static uint64_t int_at(const struct cs_call *call, unsigned place)
{
    return (uint32_t)cs_argument_at(call, place);
}

static uint64_t scale_type_of(uint64_t compute_type)
{
    uint64_t unpedantic = compute_type & ~1ULL;

    return unpedantic == CS_COMPUTE_16F   ? CS_REAL_F16
           : unpedantic == CS_COMPUTE_64F ? CS_REAL_F64
           : unpedantic == CS_COMPUTE_32I ? CS_REAL_I32
                                          : CS_REAL_F32;
}

/* The arrays are for A, B and C. beta is not read, since it may lie on the GPU. */
static void log_gemm(const struct cs_call *call, uint64_t compute_type, const uint64_t *types,
                     const unsigned *leading_places)
{
    enum { TRANSPOSE_A = 1, TRANSPOSE_B, M, N, K };
    const uint64_t is_turned[] = {int_at(call, TRANSPOSE_A), int_at(call, TRANSPOSE_B), 0};
    const unsigned extents[][2] = {{M, K}, {K, N}, {M, N}};
    struct gemm gemm = {call, {.flags = CS_MATMUL_RUNS | CS_MATMUL_IN_PLACE}};
    uint64_t *operation = gemm.matmul.problem.operation;

    if (call->duration_ns < CS_WORTH_REHEARSING_NS)
        return;
    operation[CS_LT_COMPUTE_TYPE] = compute_type;
    operation[CS_LT_SCALE_TYPE] = scale_type_of(compute_type);
    operation[CS_LT_TRANSPOSE_A] = is_turned[CS_MATRIX_A];
    operation[CS_LT_TRANSPOSE_B] = is_turned[CS_MATRIX_B];
    operation[CS_LT_FILL_MODE] = CS_LT_FILL_FULL;
    operation[CS_LT_EPILOGUE] = CS_LT_WITH_NOTHING;
    operation[CS_LT_BIAS_TYPE] = CS_LT_NO_BIAS_TYPE;
    for (unsigned matrix = 0; matrix < CS_MATRICES; matrix++) {
        uint64_t *layout = gemm.matmul.problem.layouts[matrix];
        unsigned i = MIN(matrix, (unsigned)CS_MATRIX_C);
        layout[CS_LT_LAYOUT_TYPE] = types[i];
        layout[CS_LT_LAYOUT_ROWS] = int_at(call, extents[i][!!is_turned[i]]);
        layout[CS_LT_LAYOUT_COLUMNS] = int_at(call, extents[i][!is_turned[i]]);
        layout[CS_LT_LAYOUT_LEADING] = int_at(call, leading_places[i]);
        layout[CS_LT_LAYOUT_BATCH] = 1;
    }
    gemm.matmul.preference[CS_LT_MOST_WORKSPACE] = GEMM_WORKSPACE_BYTES;
    cs_objects_each(0, put_if_cublaslt, &gemm);
}

static void log_single_gemm(const struct cs_call *call, unsigned unused)
{
    (void)unused;
    log_gemm(call, CS_COMPUTE_32F, (const uint64_t[]){CS_REAL_F32, CS_REAL_F32, CS_REAL_F32},
             (const unsigned[]){8, 10, 13});
}

static void log_typed_gemm(const struct cs_call *call, unsigned compute_place)
{
    const uint64_t types[] = {int_at(call, 8), int_at(call, 11), int_at(call, 15)};

    log_gemm(call, int_at(call, compute_place), types, (const unsigned[]){9, 12, 16});
}

const struct cs_logger cs_cublas_loggers[] = {
    {"cublasLtMatmulAlgoGetHeuristic", log_heuristic, 6},
    {"cublasLtMatmulAlgoGetHeuristicForStream", log_heuristic, 6},
    {"cublasLtMatmul", log_matmul, 0},
    {"cublasSgemm_v2", log_single_gemm, 0},
    {"cublasGemmEx", log_typed_gemm, 17},
    {0},
};
