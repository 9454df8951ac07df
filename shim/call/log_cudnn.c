#include "call/loggers.h"
#include "decode/nvidia.h"

static bool log_if_helper(const struct cs_object *object, void *data)
{
    const struct cs_call *call = data;

    if (cs_starts_with(object->soname, "libcublasLt.") || cs_starts_with(object->soname, "libnvrtc."))
        cs_call_log_put(CS_HEADING(call, CS_LOGGED_CUDNN_HELPER, cs_log_library(call, object)), NULL, 0, NULL, 0);
    return false;
}

static void log_cudnn_handle(const struct cs_call *call, unsigned unused)
{
    (void)unused;
    cs_call_log_put(CS_HEADING(call, CS_LOGGED_CUDNN_HANDLE, cs_log_called_library(call)), NULL, 0, NULL, 0);
    cs_objects_each(0, log_if_helper, (void *)call);
}

static void put_backend_call(const struct cs_call *call, const struct cs_backend_call *logged, const void *values)
{
    cs_call_log_put(CS_HEADING(call, CS_LOGGED_BACKEND_CALL, 0), logged, sizeof *logged, values, logged->value_bytes);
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

/* The kernels of the persistent mode wait for each other, which is unsafe beside the program's own work. */
static void log_batch_norm(const struct cs_call *call, unsigned place, enum cs_batch_norm_pass pass)
{
    struct cs_batch_norm norm = {.pass = pass, .mode = (int)cs_argument_at(call, 1)};
    const struct cs_library *library = call->slot->library;

    if (call->duration_ns < CS_WORTH_REHEARSING_NS || norm.mode > CS_BATCH_NORM_SPATIAL ||
        !library->cudnnGetTensorNdDescriptor ||
        library->cudnnGetTensorNdDescriptor(cs_pointer_at(call, place), CS_BATCH_NORM_RANK, &norm.type, &norm.rank,
                                            norm.sizes, norm.strides))
        return;
    if (cs_is_new_content(&norm, sizeof norm))
        cs_call_log_put(CS_HEADING(call, CS_LOGGED_BATCH_NORM, cs_log_called_library(call)), &norm, sizeof norm, NULL,
                        0);
}

static void log_inference(const struct cs_call *call, unsigned place)
{
    log_batch_norm(call, place, CS_NORM_INFERENCE);
}

static void log_training(const struct cs_call *call, unsigned place)
{
    log_batch_norm(call, place, CS_NORM_TRAINING);
}

static void log_backward(const struct cs_call *call, unsigned place)
{
    log_batch_norm(call, place, CS_NORM_BACKWARD);
}

const struct cs_logger cs_cudnn_loggers[] = {
    {"cudnnCreate", log_cudnn_handle, 0},
    {"cudnnBackendCreateDescriptor", log_create, 0},
    {"cudnnBackendSetAttribute", log_set, 4},
    {"cudnnBackendGetAttribute", log_get, 5},
    {"cudnnBackendFinalize", log_finalize, 0},
    {"cudnnBackendExecute", log_execute, 1},
    {"cudnnBatchNormalizationForwardInference", log_inference, 4},
    {"cudnnBatchNormalizationForwardTraining", log_training, 4},
    {"cudnnBatchNormalizationForwardTrainingEx", log_training, 5},
    {"cudnnBatchNormalizationBackward", log_backward, 6},
    {"cudnnBatchNormalizationBackwardEx", log_backward, 7},
    {0},
};
