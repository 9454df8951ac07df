#include "strict.h"

#include <dlfcn.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#define NOT_SUPPORTED 3000
#define HANDLE_MARK 0x68616e646c65
#define TENSORS 2
#define WORKSPACE_BYTES 5000

struct array {
    int64_t uid;
    int64_t sizes[2];
    int64_t strides[2];
    void *data;
};

/* Each kind takes over the tensors of what is set on it. */
struct descriptor {
    int kind;
    bool is_final;
    struct array tensors[TENSORS];
    void *workspace;
};

static _Atomic int calls_in_progress;

/* The real one's statics are destroyed at exit. */
static void finish(void)
{
    if (calls_in_progress)
        abort();
}

int cudnnCreate(void **handle)
{
    struct strict_handle *made = calloc(1, sizeof *made);
    const char *setting = getenv("CUDNN_SETTING");

    if (getenv("FAKE_PART"))
        dlopen(getenv("FAKE_PART"), RTLD_NOW);
    made->mark = HANDLE_MARK;
    *handle = made;
    atexit(finish);
    fake_tell("makes a handle%s%s", setting ? " with " : "", setting ? setting : "");
    return 0;
}

int cudnnSetStream(void *handle, void *stream)
{
    ((struct strict_handle *)handle)->stream = stream;
    return 0;
}

int cudnnBackendCreateDescriptor(int kind, void **descriptor)
{
    struct descriptor *made = calloc(1, sizeof *made);

    made->kind = kind;
    *descriptor = made;
    return 0;
}

int cudnnBackendDestroyDescriptor(void *descriptor)
{
    free(descriptor);
    return 0;
}

static int set_child(struct descriptor *parent, int attribute, const struct descriptor *child)
{
    if (child->kind == KIND_TENSOR)
        parent->tensors[attribute == CONVOLUTION_W] = child->tensors[0];
    else
        memcpy(parent->tensors, child->tensors, sizeof parent->tensors);
    return child->is_final ? 0 : BAD_PARAMETER;
}

int cudnnBackendSetAttribute(void *descriptor, int attribute, int type, int64_t count, const void *values)
{
    struct descriptor *self = descriptor;

    if (count < 1 || count > TENSORS || self->is_final)
        return BAD_PARAMETER;
    if (type == TYPE_DESCRIPTOR)
        return set_child(self, attribute, *(void *const *)values);
    if (type == TYPE_HANDLE)
        return (*(struct strict_handle *const *)values)->mark == HANDLE_MARK ? 0 : BAD_PARAMETER;
    for (int64_t i = 0; i < count && (type == TYPE_INT64 || type == TYPE_POINTER); i++) {
        int64_t value = ((const int64_t *)values)[i];
        if (attribute == TENSOR_SIZES)
            self->tensors[0].sizes[i] = value;
        else if (attribute == TENSOR_STRIDES)
            self->tensors[0].strides[i] = value;
        else if (attribute == TENSOR_UID || attribute == PACK_UIDS)
            self->tensors[i].uid = value;
        else if (attribute == PACK_POINTERS)
            self->tensors[i].data = (void *)value;
        else if (attribute == PACK_WORKSPACE)
            self->workspace = (void *)value;
    }
    return 0;
}

int cudnnBackendGetAttribute(void *descriptor, int attribute, int type, int64_t most, int64_t *count, void *values)
{
    static _Atomic char seen[256];
    const struct descriptor *self = descriptor;

    *count = most;
    if (!self->is_final)
        fake_tell("goes on after a failure");
    if (!self->is_final || most < 1)
        return BAD_PARAMETER;
    if (attribute == PLAN_WORKSPACE && type == TYPE_INT64) {
        *(int64_t *)values = WORKSPACE_BYTES;
        return 0;
    }
    if (attribute != HEURISTICS_RESULTS || type != TYPE_DESCRIPTOR)
        return BAD_PARAMETER;
    calls_in_progress++;
    fake_first_time(seen, "plans convolution", (uint64_t)self->tensors[0].sizes[0]);
    calls_in_progress--;
    for (int64_t i = 0; i < most; i++) {
        struct descriptor *configuration = ((void **)values)[i];
        *configuration = *self;
        configuration->kind = KIND_CONFIGURATION;
    }
    return 0;
}

int cudnnBackendFinalize(void *descriptor)
{
    struct descriptor *self = descriptor;

    if (self->kind == KIND_PLAN && self->tensors[0].sizes[0] == FAILING_SIZE && getenv("FAKE_NO_ENGINE"))
        return NOT_SUPPORTED;
    self->is_final = true;
    return 0;
}

int cudnnBackendExecute(void *handle, void *plan, void *pack)
{
    static _Atomic char seen[256];
    const struct descriptor *planned = plan, *packed = pack;
    struct fake_buffer buffers[TENSORS + 1] = {[TENSORS] = {packed->workspace, WORKSPACE_BYTES}};

    if (planned->kind != KIND_PLAN || !planned->is_final || !packed->is_final)
        return BAD_PARAMETER;
    for (int i = 0; i < TENSORS; i++) {
        const struct array *tensor = &planned->tensors[i];
        int64_t last = (tensor->sizes[0] - 1) * tensor->strides[0] + (tensor->sizes[1] - 1) * tensor->strides[1];
        buffers[i].start = packed->tensors[packed->tensors[1].uid == tensor->uid].data;
        buffers[i].bytes = (size_t)(last + 1) * sizeof(float);
    }
    /* A script that a test has garbled may describe what the real one would refuse. */
    if (!getenv("FAKE_LENIENT"))
        fake_check_work(((struct strict_handle *)handle)->stream, buffers, TENSORS + 1);
    fake_first_time(seen, "runs convolution", (uint64_t)planned->tensors[0].sizes[0]);
    return 0;
}
