#include "warm/preload/rehearsal/cublaslt.h"

/* The heuristics look only at whether a pointer is set, and how it is aligned. */
#define UNUSED_ADDRESS (1ULL << 20)

#define MOST_ELEMENT_BYTES 8

struct descriptors {
    void *operation;
    void *layouts[CS_MATRICES];
    void *preference;
};

struct access {
    int (*get)(void *descriptor, int attribute, void *value, size_t bytes, size_t *written);
    int (*set)(void *descriptor, int attribute, const void *value, size_t bytes);
    void *descriptor;
};

union scalar {
    float f32;
    double f64;
    uint16_t f16;
    int32_t i32;
};

CS_DEFINE_CALLS(CS_CUBLASLT_CALLS)

/* It is never destroyed, since that waits for the device. */
static void *handle;

static bool open_handle(void *library)
{
    static bool has_tried;
    void *created;

    if (!find_calls(library))
        return false;
    if (!has_tried && !calls.cublasLtCreate(&created))
        handle = created;
    has_tried = true;
    return handle;
}

/* A default is left alone, and so is an attribute that the release lacks, which was recorded as 0. */
static int put(const struct access *access, int attribute, uint64_t value, size_t bytes)
{
    uint64_t present = 0;
    size_t written;

    access->get(access->descriptor, attribute, &present, bytes, &written);
    return present == value ? 0 : access->set(access->descriptor, attribute, &value, bytes);
}

#define PUT(name, number, bytes) status = status ? status : put(&access, number, values[number], bytes);
#define PUT_POINTER(name, number, bytes) \
    status = status ? status : put(&access, number, values[number] ? UNUSED_ADDRESS : 0, bytes);

static int make_operation(void **descriptor, const uint64_t *values)
{
    int status =
        calls.cublasLtMatmulDescCreate(descriptor, (int)values[CS_LT_COMPUTE_TYPE], (int)values[CS_LT_SCALE_TYPE]);
    struct access access = {calls.cublasLtMatmulDescGetAttribute, calls.cublasLtMatmulDescSetAttribute, *descriptor};

    CS_LT_OPERATION_VALUES(PUT)
    CS_LT_OPERATION_POINTERS(PUT_POINTER)
    return status;
}

static int make_layout(void **descriptor, const uint64_t *values)
{
    int status = calls.cublasLtMatrixLayoutCreate(descriptor, (int)values[CS_LT_LAYOUT_TYPE], values[CS_LT_LAYOUT_ROWS],
                                                  values[CS_LT_LAYOUT_COLUMNS], (int64_t)values[CS_LT_LAYOUT_LEADING]);
    struct access access = {calls.cublasLtMatrixLayoutGetAttribute, calls.cublasLtMatrixLayoutSetAttribute,
                            *descriptor};

    CS_LT_LAYOUT_VALUES(PUT)
    return status;
}

static int make_preference(void **descriptor, const struct cs_matmul *matmul)
{
    const uint64_t *values = matmul->preference;
    int status = calls.cublasLtMatmulPreferenceCreate(descriptor);
    struct access access = {calls.cublasLtMatmulPreferenceGetAttribute, calls.cublasLtMatmulPreferenceSetAttribute,
                            *descriptor};

    if (!(matmul->flags & CS_MATMUL_HAS_PREFERENCE))
        return status ? status : put(&access, CS_LT_MOST_WORKSPACE, values[CS_LT_MOST_WORKSPACE], sizeof *values);
    CS_LT_PREFERENCE_VALUES(PUT)
    return status;
}

static int make_descriptors(struct descriptors *made, const struct cs_matmul *matmul)
{
    int status = make_operation(&made->operation, matmul->problem.operation);

    for (size_t i = 0; i < CS_MATRICES && !status; i++)
        status = make_layout(&made->layouts[i], matmul->problem.layouts[i]);
    return status ? status : make_preference(&made->preference, matmul);
}

static void destroy_descriptors(const struct descriptors *made)
{
    if (made->preference)
        calls.cublasLtMatmulPreferenceDestroy(made->preference);
    for (size_t i = 0; i < CS_MATRICES && made->layouts[i]; i++)
        calls.cublasLtMatrixLayoutDestroy(made->layouts[i]);
    if (made->operation)
        calls.cublasLtMatmulDescDestroy(made->operation);
}

static uint64_t bytes_of_type(uint64_t type)
{
    switch (type) {
    case CS_REAL_F64:
        return 8;
    case CS_REAL_F32:
    case CS_REAL_I32:
        return 4;
    case CS_REAL_F16:
    case CS_REAL_BF16:
        return 2;
    default:
        return type == CS_REAL_I8;
    }
}

/* Returns false for a type that is not known. */
static bool make_one(union scalar *one, uint64_t type)
{
    if (type == CS_REAL_F32)
        one->f32 = 1;
    else if (type == CS_REAL_F64)
        one->f64 = 1;
    else if (type == CS_REAL_F16)
        one->f16 = 0x3c00;
    else if (type == CS_REAL_I32)
        one->i32 = 1;
    else
        return false;
    return true;
}

/* Plain matrices, scalars on the host, and no other pointer than a bias that is read. */
static bool is_safe_to_run(const struct cs_matmul *matmul)
{
    const uint64_t *operation = matmul->problem.operation;
    uint64_t activation = operation[CS_LT_EPILOGUE] & ~(uint64_t)CS_LT_WITH_BIAS;
    bool is_safe = operation[CS_LT_POINTER_MODE] == CS_LT_POINTERS_ON_HOST &&
                   (activation <= CS_LT_WITH_RELU || activation == CS_LT_WITH_GELU);

#define REFUSE(name, number, bytes) is_safe &= (number) == CS_LT_BIAS || !operation[number];
    CS_LT_OPERATION_POINTERS(REFUSE)
    for (size_t i = 0; i < CS_MATRICES; i++) {
        const uint64_t *layout = matmul->problem.layouts[i];
        is_safe &= layout[CS_LT_LAYOUT_ORDER] <= CS_LT_ORDER_ROWS && bytes_of_type(layout[CS_LT_LAYOUT_TYPE]) &&
                   !layout[CS_LT_LAYOUT_PLANE] && !layout[CS_LT_LAYOUT_BATCH_MODE];
    }
    return is_safe;
}

/* A negative stride makes it too large to run. */
static uint64_t matrix_bytes(const uint64_t *layout)
{
    bool is_by_rows = layout[CS_LT_LAYOUT_ORDER] == CS_LT_ORDER_ROWS;
    uint64_t lines = layout[is_by_rows ? CS_LT_LAYOUT_ROWS : CS_LT_LAYOUT_COLUMNS];
    uint64_t length = layout[is_by_rows ? CS_LT_LAYOUT_COLUMNS : CS_LT_LAYOUT_ROWS];
    uint64_t one = cs_scale_and_add(lines, layout[CS_LT_LAYOUT_LEADING], length);
    uint64_t all = cs_scale_and_add(layout[CS_LT_LAYOUT_BATCH] - 1, layout[CS_LT_LAYOUT_BATCH_STRIDE], one);

    return cs_scale_and_add(all, bytes_of_type(layout[CS_LT_LAYOUT_TYPE]), 0);
}

static uint64_t bias_bytes(const struct cs_matmul *matmul)
{
    const uint64_t *result = matmul->problem.layouts[CS_MATRIX_D];
    uint64_t one = MAX(result[CS_LT_LAYOUT_ROWS], result[CS_LT_LAYOUT_COLUMNS]);
    uint64_t all =
        cs_scale_and_add(result[CS_LT_LAYOUT_BATCH] - 1, matmul->problem.operation[CS_LT_BIAS_BATCH_STRIDE], one);

    return cs_scale_and_add(all, MOST_ELEMENT_BYTES, 0);
}

static struct cs_outcome run(const struct cs_matmul *matmul, const struct descriptors *made,
                             const struct cs_lt_heuristic *choice)
{
    union scalar one = {.f64 = 0}, zero = {.f64 = 0};
    uint64_t sizes[CS_MATRICES], offsets[CS_MATRICES], bytes = 0;

    if (!is_safe_to_run(matmul) || !make_one(&one, matmul->problem.operation[CS_LT_SCALE_TYPE]))
        return (struct cs_outcome){.what = "planned; not safe to run"};
    for (size_t i = 0; i < CS_MATRICES; i++)
        sizes[i] = matrix_bytes(matmul->problem.layouts[i]);
    bool is_in_place = matmul->flags & CS_MATMUL_IN_PLACE && sizes[CS_MATRIX_C] == sizes[CS_MATRIX_D];
    for (size_t i = 0; i < CS_MATRICES; i++)
        offsets[i] = i == CS_MATRIX_D && is_in_place ? offsets[CS_MATRIX_C] : cs_stage_reserve(&bytes, sizes[i]);
    uint64_t bias = cs_stage_reserve(&bytes, bias_bytes(matmul));
    uint64_t workspace = cs_stage_reserve(&bytes, choice->workspace_bytes);
    char *scratch = (char *)cs_stage_scratch(bytes);
    if (!scratch)
        return (struct cs_outcome){.what = "planned; no room to run"};
    void *bias_address = matmul->problem.operation[CS_LT_EPILOGUE] & CS_LT_WITH_BIAS ? scratch + bias : NULL;
    int status = calls.cublasLtMatmulDescSetAttribute(made->operation, CS_LT_BIAS, &bias_address, sizeof bias_address);
    if (!status)
        status =
            calls.cublasLtMatmul(handle, made->operation, &one, scratch + offsets[CS_MATRIX_A],
                                 made->layouts[CS_MATRIX_A], scratch + offsets[CS_MATRIX_B], made->layouts[CS_MATRIX_B],
                                 matmul->flags & CS_MATMUL_ADDS_C ? &one : &zero, scratch + offsets[CS_MATRIX_C],
                                 made->layouts[CS_MATRIX_C], scratch + offsets[CS_MATRIX_D], made->layouts[CS_MATRIX_D],
                                 choice->algorithm, scratch + workspace, choice->workspace_bytes, cs_stage_stream());
    int waited = cs_stage_wait();
    return (struct cs_outcome){.what = status || waited ? "its run failed" : "run", .status = status ? status : waited};
}

static struct cs_outcome plan_and_run(const struct cs_matmul *matmul, struct descriptors *made, bool (*may_go_on)(void))
{
    struct cs_lt_heuristic choice = {0};
    int count = 0, status = make_descriptors(made, matmul);

    if (status)
        return (struct cs_outcome){.what = "a descriptor failed", .status = status};
    status = calls.cublasLtMatmulAlgoGetHeuristic(handle, made->operation, made->layouts[CS_MATRIX_A],
                                                  made->layouts[CS_MATRIX_B], made->layouts[CS_MATRIX_C],
                                                  made->layouts[CS_MATRIX_D], made->preference, 1, &choice, &count);
    if (status || !count || choice.status)
        return (struct cs_outcome){.what = "the heuristics failed", .status = status ? status : choice.status};
    if (!(matmul->flags & CS_MATMUL_RUNS) || !may_go_on())
        return (struct cs_outcome){.what = "planned"};
    return run(matmul, made, &choice);
}

struct cs_outcome cs_rehearse_matmul(void *library, const struct cs_matmul *matmul, bool (*may_go_on)(void))
{
    struct descriptors made = {0};

    if (!open_handle(library))
        return (struct cs_outcome){.what = "no handle"};
    struct cs_outcome outcome = plan_and_run(matmul, &made, may_go_on);
    destroy_descriptors(&made);
    return outcome;
}
