#include "call/rehearsable.h"

#include "decode/nvidia.h"
#include "record/call_log.h"

enum { SEEN_LIBRARY = 1, SEEN_STUB, SEEN_MATMUL };

typedef int lt_getter(void *descriptor, int attribute, void *value, size_t size, size_t *written);

#define HEADING(call, its_kind, its_library)                 \
    (&(struct cs_logged){.kind = (its_kind),                 \
                         .start_ns = (call)->start_ns,       \
                         .duration_ns = (call)->duration_ns, \
                         .library = (its_library)})

/* Returns its key. */
static uint64_t log_library(const struct cs_call *call, const struct cs_object *object)
{
    uint64_t identity = cs_library_identity(object->base, object->segments, object->segment_count);
    uint64_t key = cs_mix_text(cs_mix(SEEN_LIBRARY, identity), object->path);

    if (cs_call_log_is_new(key))
        cs_call_log_put(HEADING(call, CS_LOGGED_LIBRARY, key), &identity, sizeof identity, object->path,
                        strlen(object->path) + 1);
    return key;
}

static uint64_t log_called_library(const struct cs_call *call)
{
    struct cs_object object;

    return cs_object_at(call->slot->library->start, &object) ? log_library(call, &object) : 0;
}

/* What lies in no object is a kernel's handle, whose stub an earlier call has named. */
static void log_kernel(const struct cs_call *call, unsigned place)
{
    uintptr_t stub = cs_argument_at(call, place);
    struct cs_object module;

    if (!cs_call_log_is_new(cs_mix(SEEN_STUB, stub)) || !cs_object_at(stub, &module))
        return;
    struct cs_kernel_stub kernel = {.module = log_library(call, &module), .offset = stub - module.base};
    cs_call_log_put(HEADING(call, CS_LOGGED_KERNEL, log_called_library(call)), &kernel, sizeof kernel, NULL, 0);
}

static void log_reset(const struct cs_call *call, unsigned unused)
{
    (void)unused;
    cs_call_log_put(HEADING(call, CS_LOGGED_RESET, 0), NULL, 0, NULL, 0);
}

static bool log_if_helper(const struct cs_object *object, void *data)
{
    const struct cs_call *call = data;

    if (cs_starts_with(object->soname, "libcublasLt.") || cs_starts_with(object->soname, "libnvrtc."))
        cs_call_log_put(HEADING(call, CS_LOGGED_CUDNN_HELPER, log_library(call, object)), NULL, 0, NULL, 0);
    return false;
}

static void log_cudnn_handle(const struct cs_call *call, unsigned unused)
{
    (void)unused;
    cs_call_log_put(HEADING(call, CS_LOGGED_CUDNN_HANDLE, log_called_library(call)), NULL, 0, NULL, 0);
    cs_objects_each(0, log_if_helper, (void *)call);
}

static void put_backend_call(const struct cs_call *call, const struct cs_backend_call *logged, const void *values)
{
    cs_call_log_put(HEADING(call, CS_LOGGED_BACKEND_CALL, 0), logged, sizeof *logged, values, logged->value_bytes);
}

/* A variant pack holds only addresses. No destruction is logged: an address means what was last created there. */
static void log_create(const struct cs_call *call, unsigned unused)
{
    struct cs_backend_call logged = {.attribute = (int)cs_argument_at(call, 0),
                                     .descriptor = *(const uintptr_t *)cs_pointer_at(call, 1)};

    (void)unused;
    logged.verb = logged.attribute == CS_BACKEND_KIND_VARIANT_PACK ? CS_VERB_FORGET : CS_VERB_CREATE;
    put_backend_call(call, &logged, NULL);
}

static void read_access(const struct cs_call *call, struct cs_backend_call *logged)
{
    *logged = (struct cs_backend_call){
        .descriptor = cs_argument_at(call, 0),
        .attribute = (int)cs_argument_at(call, 1),
        .type = (int)cs_argument_at(call, 2),
        .count = cs_argument_at(call, 3),
    };
}

/* Characters are a serialised plan. A seed is the user's, and any other will do. */
static void log_set(const struct cs_call *call, unsigned place)
{
    static const int64_t no_seed;
    const void *values = cs_pointer_at(call, place);
    struct cs_backend_call logged;

    read_access(call, &logged);
    size_t each_bytes = logged.type == CS_BACKEND_TYPE_CHAR ? 0 : cs_backend_value_bytes(logged.type);
    if (logged.attribute >= CS_BACKEND_PACK_FIRST && logged.attribute <= CS_BACKEND_PACK_LAST)
        return;
    logged.verb = each_bytes ? CS_VERB_SET : CS_VERB_FORGET;
    if (!values || logged.count > CS_MOST_BACKEND_VALUES) {
        logged.verb = CS_VERB_FORGET;
    } else if (logged.type == CS_BACKEND_TYPE_HANDLE) {
        logged.verb = CS_VERB_SET_HANDLE;
    } else if (logged.type == CS_BACKEND_TYPE_DESCRIPTOR) {
        logged.verb = CS_VERB_SET_DESCRIPTORS;
        each_bytes = sizeof(void *);
    } else if (logged.attribute == CS_BACKEND_RNG_SEED && logged.count * each_bytes == sizeof no_seed) {
        values = &no_seed;
    }
    logged.value_bytes = logged.verb == CS_VERB_FORGET ? 0 : (uint32_t)(logged.count * each_bytes);
    put_backend_call(call, &logged, values);
}

/* With a count of 0 it asks how many there are. */
static void log_get(const struct cs_call *call, unsigned place)
{
    const uint64_t *available = cs_pointer_at(call, place - 1);
    const void *values = cs_pointer_at(call, place);
    struct cs_backend_call logged;

    read_access(call, &logged);
    logged.count = values ? MIN(logged.count, (uint64_t)CS_MOST_BACKEND_VALUES) : 0;
    logged.count = available ? MIN(logged.count, *available) : logged.count;
    bool fills_descriptors = logged.type == CS_BACKEND_TYPE_DESCRIPTOR && logged.count;
    logged.verb = fills_descriptors ? CS_VERB_GET_DESCRIPTORS : CS_VERB_GET;
    logged.value_bytes = fills_descriptors ? (uint32_t)(logged.count * sizeof(void *)) : 0;
    if (fills_descriptors || call->duration_ns >= CS_WORTH_REHEARSING_NS)
        put_backend_call(call, &logged, values);
}

static void log_finalize(const struct cs_call *call, unsigned place)
{
    struct cs_backend_call logged = {.verb = CS_VERB_FINALIZE, .descriptor = cs_argument_at(call, place)};

    put_backend_call(call, &logged, NULL);
}

static void log_execute(const struct cs_call *call, unsigned place)
{
    struct cs_backend_call logged = {.verb = CS_VERB_EXECUTE, .descriptor = cs_argument_at(call, place)};

    if (call->duration_ns >= CS_WORTH_REHEARSING_NS)
        put_backend_call(call, &logged, NULL);
}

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

static void put_matmul(const struct cs_call *call, const struct cs_matmul *matmul)
{
    const uint64_t *words = (const uint64_t *)matmul;
    uint64_t hash = SEEN_MATMUL;

    for (size_t i = 0; i < sizeof *matmul / sizeof *words; i++)
        hash = cs_mix(hash, words[i]);
    if (cs_call_log_is_new(hash))
        cs_call_log_put(HEADING(call, CS_LOGGED_MATMUL, log_called_library(call)), matmul, sizeof *matmul, NULL, 0);
}

static void log_heuristic(const struct cs_call *call, unsigned place)
{
    struct cs_matmul matmul = {.flags = CS_MATMUL_HAS_PREFERENCE};

    read_problem(call, &matmul, (const unsigned[]){2, 3, 4, 5});
    read_preference(matmul.preference, call->slot->library->cublasLtMatmulPreferenceGetAttribute,
                    cs_pointer_at(call, place));
    put_matmul(call, &matmul);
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
    put_matmul(call, &matmul);
}

/* place is that of the argument which the function is chiefly about. */
static const struct {
    const char *name;
    void (*log)(const struct cs_call *call, unsigned place);
    unsigned place;
} rehearsable[] = {
    {"cudaLaunchKernel", log_kernel, 0},
    {"cudaLaunchCooperativeKernel", log_kernel, 0},
    {"cudaLaunchKernelExC", log_kernel, 1},
    {"__cudaGetKernel", log_kernel, 1},
    {"cudaFuncGetAttributes", log_kernel, 1},
    {"cudaFuncSetAttribute", log_kernel, 0},
    {"cudaDeviceReset", log_reset, 0},
    {"cuDevicePrimaryCtxReset_v2", log_reset, 0},
    {"cudnnCreate", log_cudnn_handle, 0},
    {"cudnnBackendCreateDescriptor", log_create, 0},
    {"cudnnBackendSetAttribute", log_set, 4},
    {"cudnnBackendGetAttribute", log_get, 5},
    {"cudnnBackendFinalize", log_finalize, 0},
    {"cudnnBackendExecute", log_execute, 1},
    {"cublasLtMatmulAlgoGetHeuristic", log_heuristic, 6},
    {"cublasLtMatmulAlgoGetHeuristicForStream", log_heuristic, 6},
    {"cublasLtMatmul", log_matmul, 0},
};

CS_COLD void cs_log_if_rehearsable(const struct cs_call *call)
{
    if (call->key.status || !call->slot->library || !cs_call_log_is_open())
        return;
    for (size_t i = 0; i < CS_COUNT(rehearsable); i++)
        if (!strcmp(call->slot->api->name, rehearsable[i].name))
            rehearsable[i].log(call, rehearsable[i].place);
}
