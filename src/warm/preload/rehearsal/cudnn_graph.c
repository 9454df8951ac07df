#include "warm/preload/rehearsal/cudnn_graph.h"

#include "warm/preload/rehearsal/stage.h"

/* cuDNN numbers each kind's attributes from a round number. */
#define ATTRIBUTES_A_KIND 100

static bool is_safe_kind(int kind)
{
    switch (kind) {
    case CS_BACKEND_KIND_TENSOR:
    case CS_BACKEND_KIND_CONVOLUTION:
    case CS_BACKEND_KIND_CONV_FORWARD:
    case CS_BACKEND_KIND_CONV_FILTER:
    case CS_BACKEND_KIND_CONV_DATA:
    case CS_BACKEND_KIND_POINTWISE:
    case CS_BACKEND_KIND_POINTWISE_OP:
    case CS_BACKEND_KIND_MATMUL_SETTINGS:
    case CS_BACKEND_KIND_MATMUL:
    case CS_BACKEND_KIND_REDUCTION_SETTINGS:
    case CS_BACKEND_KIND_REDUCTION:
    case CS_BACKEND_KIND_GRAPH:
    case CS_BACKEND_KIND_HEURISTICS:
    case CS_BACKEND_KIND_ENGINE:
    case CS_BACKEND_KIND_CONFIGURATION:
    case CS_BACKEND_KIND_KNOB_CHOICE:
    case CS_BACKEND_KIND_KNOB_INFO:
    case CS_BACKEND_KIND_DEVICE:
    case CS_BACKEND_KIND_PLAN:
        return true;
    default:
        return false;
    }
}

/* From the first one that is not plain to the end of its kind's, so that newer ones are in. They make a graph's shapes
 * dynamic, a tensor by-value, reordered or ragged, or a product's sizes data. */
static bool is_special(int attribute)
{
    static const int firsts[] = {CS_BACKEND_GRAPH_IS_DYNAMIC, CS_BACKEND_TENSOR_IS_VIRTUAL + 1,
                                 CS_BACKEND_MATMUL_SETTINGS + 1};

    for (size_t i = 0; i < CS_COUNT(firsts); i++)
        if (attribute >= firsts[i] && attribute < roundup(firsts[i], ATTRIBUTES_A_KIND))
            return true;
    return false;
}

static bool sets_only_zeros(const struct cs_backend_call *call)
{
    for (size_t i = 0; i < call->value_bytes; i++)
        if (((const uint8_t *)call->values)[i])
            return false;
    return call->verb == CS_VERB_SET;
}

uint64_t cs_bytes_of_cudnn_type(uint64_t type)
{
    switch (type) {
    case CS_BACKEND_DATA_F64:
        return 8;
    case CS_BACKEND_DATA_F32:
    case CS_BACKEND_DATA_I32:
        return 4;
    case CS_BACKEND_DATA_F16:
    case CS_BACKEND_DATA_BF16:
        return 2;
    default:
        return type == CS_BACKEND_DATA_I8;
    }
}

/* Returns how many, or 0 if they do not fit. */
static uint64_t copy_extents(uint64_t *extents, const struct cs_backend_call *call)
{
    if (call->type != CS_BACKEND_TYPE_INT64 || call->count > CS_MOST_RANK)
        return 0;
    memcpy(extents, call->values, call->value_bytes);
    return call->count;
}

static void describe_tensor(struct cs_graph *graph, struct cs_tensor *tensor, const struct cs_backend_call *call)
{
    uint64_t first = 0;

    memcpy(&first, call->values, MIN((size_t)call->value_bytes, sizeof first));
    if (call->attribute == CS_BACKEND_TENSOR_TYPE)
        tensor->element_bytes = cs_bytes_of_cudnn_type(first);
    else if (call->attribute == CS_BACKEND_TENSOR_DIMENSIONS)
        tensor->rank = copy_extents(tensor->sizes, call);
    else if (call->attribute == CS_BACKEND_TENSOR_STRIDES)
        tensor->stride_count = copy_extents(tensor->strides, call);
    else if (call->attribute == CS_BACKEND_TENSOR_UID)
        tensor->uid = (int64_t)first;
    else if (call->attribute == CS_BACKEND_TENSOR_IS_VIRTUAL)
        tensor->is_virtual = first;
    else if (call->attribute == CS_BACKEND_TENSOR_VECTOR_COUNT)
        graph->is_unsafe |= first != 1;
}

static void follow_creation(struct cs_graph *graph, const struct cs_backend_call *call)
{
    bool is_tensor = call->attribute == CS_BACKEND_KIND_TENSOR;

    graph->graph_count += call->attribute == CS_BACKEND_KIND_GRAPH;
    if (!is_safe_kind(call->attribute) || (is_tensor && graph->tensor_count == CS_MOST_TENSORS))
        graph->is_unsafe = true;
    else if (is_tensor)
        graph->tensors[graph->tensor_count++] = (struct cs_tensor){.descriptor = call->descriptor};
}

void cs_graph_follow(struct cs_graph *graph, const struct cs_backend_call *call)
{
    if (call->verb == CS_VERB_CREATE)
        follow_creation(graph, call);
    if (call->verb == CS_VERB_SET || call->verb == CS_VERB_SET_DESCRIPTORS)
        graph->is_unsafe |= is_special(call->attribute) && !sets_only_zeros(call);
    for (size_t i = 0; call->verb == CS_VERB_SET && i < graph->tensor_count; i++)
        if (graph->tensors[i].descriptor == call->descriptor)
            describe_tensor(graph, &graph->tensors[i], call);
}

uint64_t cs_tensor_bytes(const struct cs_tensor *tensor)
{
    uint64_t elements = 1;

    if (!tensor->element_bytes || !tensor->rank || tensor->rank != tensor->stride_count)
        return UINT64_MAX;
    for (size_t i = 0; i < tensor->rank; i++)
        elements = cs_scale_and_add(tensor->sizes[i] - 1, tensor->strides[i], elements);
    return cs_scale_and_add(elements, tensor->element_bytes, 0);
}

/* Several descriptors may describe one tensor. */
bool cs_graph_place(const struct cs_graph *graph, struct cs_placement *placement)
{
    uint64_t bytes[CS_MOST_TENSORS] = {0};

    *placement = (struct cs_placement){0};
    for (const struct cs_tensor *tensor = graph->tensors; tensor < graph->tensors + graph->tensor_count; tensor++) {
        size_t at = 0;
        if (tensor->is_virtual)
            continue;
        while (at < placement->count && placement->uids[at] != tensor->uid)
            at++;
        placement->count = MAX(placement->count, at + 1);
        placement->uids[at] = tensor->uid;
        bytes[at] = MAX(bytes[at], cs_tensor_bytes(tensor));
    }
    for (size_t i = 0; i < placement->count; i++)
        placement->offsets[i] = cs_stage_reserve(&placement->bytes, bytes[i]);
    return !graph->is_unsafe && graph->graph_count == 1 && placement->count;
}
