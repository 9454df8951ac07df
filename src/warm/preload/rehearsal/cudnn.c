#include "warm/preload/rehearsal/cudnn.h"

#include "warm/preload/rehearsal/cudnn_graph.h"

#include <stdlib.h>

#define MOST_VALUE_BYTES 16

struct problem {
    void *descriptors[CS_MOST_DESCRIPTORS];
    int kinds[CS_MOST_DESCRIPTORS];
    size_t count;
    struct cs_graph graph;
    const char *progress;
    void *arguments[CS_MOST_BACKEND_VALUES * MOST_VALUE_BYTES / sizeof(void *)];
};

CS_DEFINE_CALLS(CS_CUDNN_CALLS)

/* It is never destroyed, since that waits for the device. */
static void *handle;

void *cs_rehearsal_cudnn_handle(void *library)
{
    static bool has_tried;
    void *stream = cs_stage_stream(), *created;

    if (!find_calls(library))
        return NULL;
    if (!has_tried && stream && !calls.cudnnCreate(&created) && !calls.cudnnSetStream(created, stream))
        handle = created;
    has_tried = true;
    return handle;
}

static bool has_right_values(const struct cs_backend_call *call)
{
    size_t each_bytes = cs_backend_value_bytes(call->type);

    switch (call->verb) {
    case CS_VERB_SET:
        return each_bytes && call->type != CS_BACKEND_TYPE_CHAR && call->value_bytes == call->count * each_bytes;
    case CS_VERB_SET_DESCRIPTORS:
    case CS_VERB_GET_DESCRIPTORS:
        return call->type == CS_BACKEND_TYPE_DESCRIPTOR && call->value_bytes == call->count * sizeof *call->values;
    case CS_VERB_GET:
        return !call->value_bytes && (each_bytes || !call->count);
    default:
        return !call->value_bytes && call->verb < CS_VERB_FORGET;
    }
}

static bool is_sound(const struct problem *problem, const struct cs_backend_call *call, size_t left_bytes)
{
    if (left_bytes < sizeof *call || left_bytes < cs_backend_call_bytes(call) || call->count > CS_MOST_BACKEND_VALUES ||
        !has_right_values(call))
        return false;
    for (size_t i = 0; i < cs_backend_call_descriptors(call); i++)
        if (call->values[i] >= problem->count)
            return false;
    if (call->verb == CS_VERB_CREATE)
        return call->descriptor == problem->count && problem->count < CS_MOST_DESCRIPTORS;
    return call->descriptor < problem->count;
}

static int run_on(void *plan, const struct cs_placement *placement, uint64_t scratch, uint64_t workspace_offset)
{
    void *pack, *pointers[CS_MOST_TENSORS], *workspace = (void *)(scratch + workspace_offset);
    int64_t count = (int64_t)placement->count;
    int status = calls.cudnnBackendCreateDescriptor(CS_BACKEND_KIND_VARIANT_PACK, &pack);

    if (status)
        return status;
    for (size_t i = 0; i < placement->count; i++)
        pointers[i] = (void *)(scratch + placement->offsets[i]);
    status = calls.cudnnBackendSetAttribute(pack, CS_BACKEND_PACK_POINTERS, CS_BACKEND_TYPE_POINTER, count, pointers);
    if (!status)
        status =
            calls.cudnnBackendSetAttribute(pack, CS_BACKEND_PACK_UIDS, CS_BACKEND_TYPE_INT64, count, placement->uids);
    if (!status)
        status =
            calls.cudnnBackendSetAttribute(pack, CS_BACKEND_PACK_WORKSPACE, CS_BACKEND_TYPE_POINTER, 1, &workspace);
    status = status ? status : calls.cudnnBackendFinalize(pack);
    status = status ? status : calls.cudnnBackendExecute(handle, plan, pack);
    int waited = cs_stage_wait();
    calls.cudnnBackendDestroyDescriptor(pack);
    return status ? status : waited;
}

static int run(struct problem *problem, void *plan)
{
    struct cs_placement placement;
    int64_t workspace_bytes = -1, count;

    problem->progress = "planned; not safe to run";
    if (!cs_graph_place(&problem->graph, &placement))
        return 0;
    int status = calls.cudnnBackendGetAttribute(plan, CS_BACKEND_PLAN_WORKSPACE, CS_BACKEND_TYPE_INT64, 1, &count,
                                                &workspace_bytes);
    if (status)
        return status;
    uint64_t workspace_offset = cs_stage_reserve(&placement.bytes, (uint64_t)workspace_bytes);
    uint64_t scratch = cs_stage_scratch(placement.bytes);
    problem->progress = scratch ? "run" : "planned; no room to run";
    return scratch ? run_on(plan, &placement, scratch, workspace_offset) : 0;
}

static int create(struct problem *problem, int kind)
{
    int status = calls.cudnnBackendCreateDescriptor(kind, &problem->descriptors[problem->count]);

    if (!status)
        problem->kinds[problem->count++] = kind;
    return status;
}

static int make_call(struct problem *problem, const struct cs_backend_call *call)
{
    void *descriptor = problem->descriptors[call->descriptor];
    int64_t count = (int64_t)call->count, available;

    for (size_t i = 0; i < cs_backend_call_descriptors(call); i++)
        problem->arguments[i] = problem->descriptors[call->values[i]];
    switch (call->verb) {
    case CS_VERB_CREATE:
        return create(problem, call->attribute);
    case CS_VERB_SET:
        return calls.cudnnBackendSetAttribute(descriptor, call->attribute, call->type, count, call->values);
    case CS_VERB_SET_HANDLE:
        return calls.cudnnBackendSetAttribute(descriptor, call->attribute, CS_BACKEND_TYPE_HANDLE, 1, &handle);
    case CS_VERB_SET_DESCRIPTORS:
        return calls.cudnnBackendSetAttribute(descriptor, call->attribute, call->type, count, problem->arguments);
    case CS_VERB_FINALIZE:
        return calls.cudnnBackendFinalize(descriptor);
    case CS_VERB_EXECUTE:
        return run(problem, descriptor);
    default:
        return calls.cudnnBackendGetAttribute(descriptor, call->attribute, call->type, count, &available,
                                              count ? problem->arguments : NULL);
    }
}

static struct cs_outcome make_calls(struct problem *problem, const struct cs_script_item *step, bool (*may_go_on)(void))
{
    static const char *const failures[] = {
        [CS_VERB_CREATE] = "a creation failed",   [CS_VERB_SET] = "a set failed",
        [CS_VERB_SET_HANDLE] = "a set failed",    [CS_VERB_SET_DESCRIPTORS] = "a set failed",
        [CS_VERB_GET] = "a get failed",           [CS_VERB_GET_DESCRIPTORS] = "a get failed",
        [CS_VERB_FINALIZE] = "a finalize failed", [CS_VERB_EXECUTE] = "its run failed",
    };

    for (size_t at = sizeof *step; at < step->bytes;) {
        const struct cs_backend_call *call = (const void *)((const char *)step + at);
        if (!may_go_on())
            return (struct cs_outcome){.what = "stopped"};
        if (!is_sound(problem, call, step->bytes - at))
            return (struct cs_outcome){.what = "damaged"};
        cs_graph_follow(&problem->graph, call);
        int status = make_call(problem, call);
        if (status)
            return (struct cs_outcome){.what = failures[call->verb], .status = status};
        at += cs_backend_call_bytes(call);
    }
    return (struct cs_outcome){.what = problem->progress};
}

/* Destroying a plan may unload a kernel that was compiled for it, which can wait for the device. */
static bool holds_kernels(int kind)
{
    return kind == CS_BACKEND_KIND_PLAN || kind == CS_BACKEND_KIND_KERNEL_CACHE;
}

/* Where a leak checker finds it. */
static void keep(void *descriptor)
{
    static struct kept {
        struct kept *next;
        void *descriptor;
    } *volatile all;
    struct kept *kept = malloc(sizeof *kept);

    if (kept) {
        *kept = (struct kept){.next = all, .descriptor = descriptor};
        all = kept;
    }
}

struct cs_outcome cs_rehearse_cudnn(void *library, const struct cs_script_item *step, bool (*may_go_on)(void))
{
    struct problem *problem = cs_rehearsal_cudnn_handle(library) ? calloc(1, sizeof *problem) : NULL;

    if (!problem)
        return (struct cs_outcome){.what = "no handle"};
    problem->progress = step->bytes > sizeof *step ? "planned" : "handle made";
    struct cs_outcome outcome = make_calls(problem, step, may_go_on);
    for (size_t i = problem->count; i--;)
        if (holds_kernels(problem->kinds[i]))
            keep(problem->descriptors[i]);
        else
            calls.cudnnBackendDestroyDescriptor(problem->descriptors[i]);
    free(problem);
    return outcome;
}
