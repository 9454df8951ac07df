/* cuDNN's backend descriptors cannot be read back reliably, so each has a shadow that follows what was set on it.
 * A finalised graph is a problem, and every heuristic, engine and plan made from it is charged to that problem. */
#include "decode/decoders.h"
#include "decode/nvidia.h"
#include "decode/problem.h"
#include "record/define.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#define HASH_NONFATAL_OOM 1
#include <uthash.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#define MAX_SHADOWS 16384U
#define MAX_ATTRIBUTES 24
#define MAX_OPERATIONS 256
#define PLAN_NUMBERS 0xffffU

/* What must be known to build a graph. It is dropped from descriptors that only derive from one. */
struct content {
    struct cs_facets facets;
    unsigned count;
    int attributes[MAX_ATTRIBUTES];
    uint64_t hashes[MAX_ATTRIBUTES];
};

struct shadow {
    const void *descriptor;
    int kind;
    uint32_t subject;
    uint32_t plan;
    struct content *content;
    struct cs_description *description; /* of a graph */
    UT_hash_handle hh;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct shadow *shadows;
static uint32_t plans_made;

static struct shadow *find(const void *descriptor)
{
    struct shadow *shadow;

    HASH_FIND_PTR(shadows, &descriptor, shadow);
    return shadow;
}

/* Executing reads this copy, which takes no lock. */
static uint64_t plan_hash(const void *descriptor)
{
    return cs_mix(CS_MEMO_DESCRIPTOR, (uintptr_t)descriptor);
}

static void discard(const void *descriptor)
{
    struct shadow *shadow = find(descriptor);

    if (!shadow)
        return;
    HASH_DEL(shadows, shadow);
    free(shadow->content);
    free(shadow->description);
    free(shadow);
}

/* The order in which attributes were set does not matter. */
static uint64_t identity_of(const struct shadow *shadow)
{
    uint64_t sum = 0;

    for (unsigned i = 0; shadow->content && i < shadow->content->count; i++)
        sum += shadow->content->hashes[i];
    return cs_mix(sum, (uint64_t)shadow->kind);
}

static void put_attribute(struct content *content, int attribute, uint64_t hash)
{
    unsigned at = 0;

    while (at < content->count && content->attributes[at] != attribute)
        at++;
    if (at == MAX_ATTRIBUTES)
        return;
    content->count = MAX(content->count, at + 1);
    content->attributes[at] = attribute;
    content->hashes[at] = cs_mix(hash, (uint64_t)attribute);
}

/* 0 for values that do not tell one problem from another: handles, pointers, scaling factors, and unknown types. */
static size_t value_bytes(int type)
{
    return type == CS_BACKEND_TYPE_FLOAT || type == CS_BACKEND_TYPE_DOUBLE ? 0 : cs_backend_value_bytes(type);
}

static void charge(struct cs_call *call, const struct shadow *shadow)
{
    if (shadow && shadow->subject) {
        call->key.subject = shadow->subject;
        call->key.role = CS_ROLE_PLAN;
    }
}

static void set_children(struct shadow *shadow, int attribute, int64_t count, void *const *descriptors)
{
    const struct cs_facets *operations[MAX_OPERATIONS];
    uint64_t sum = 0;

    for (int64_t i = 0; i < count; i++) {
        const struct shadow *child = find(descriptors[i]);
        const struct cs_facets *facets = child && child->content ? &child->content->facets : NULL;
        if (i < MAX_OPERATIONS)
            operations[i] = facets;
        if (child && child->subject)
            shadow->subject = child->subject;
        if (facets) {
            sum += identity_of(child);
            cs_facets_set_child(&shadow->content->facets, attribute, facets);
        }
    }
    put_attribute(shadow->content, attribute, sum);
    if (attribute == CS_BACKEND_GRAPH_OPERATIONS) {
        free(shadow->description);
        shadow->description = calloc(1, sizeof *shadow->description);
        if (shadow->description)
            cs_describe_problem(operations, (size_t)MIN(count, MAX_OPERATIONS), shadow->description);
    }
}

static uint64_t serialized_hash(const char *json, int64_t length)
{
    return cs_mix(CS_MEMO_SERIALIZED, XXH3_64bits(json, strnlen(json, (size_t)length)));
}

/* A plan that this process serialised itself keeps its problem. */
static void set_serialized(struct cs_call *call, struct shadow *shadow, const char *json, int64_t length)
{
    uint64_t hash = serialized_hash(json, length);
    char name[32];

    shadow->subject = (uint32_t)cs_memo_get(hash);
    if (!shadow->subject) {
        snprintf(name, sizeof name, "serialized plan %08x", (unsigned)hash);
        shadow->subject = cs_define_subject(hash, name);
    }
    charge(call, shadow);
    call->key.flags |= CS_KEY_BUILDS;
}

static void set(struct cs_call *call, struct shadow *shadow, int attribute)
{
    int type = (int)cs_argument_at(call, 2);
    int64_t count = (int64_t)cs_argument_at(call, 3);
    const void *values = cs_pointer_at(call, 4);

    if (!values || count <= 0 || attribute == CS_BACKEND_TENSOR_UID || attribute == CS_BACKEND_RNG_SEED ||
        attribute == CS_BACKEND_PLAN_KERNEL_CACHE)
        return;
    if (attribute == CS_BACKEND_PLAN_JSON) {
        set_serialized(call, shadow, values, count);
        return;
    }
    if (!shadow->content && !(shadow->content = calloc(1, sizeof *shadow->content)))
        return;
    shadow->content->facets.kind = shadow->kind;
    if (type == CS_BACKEND_TYPE_DESCRIPTOR) {
        set_children(shadow, attribute, count, values);
    } else if (value_bytes(type)) {
        put_attribute(shadow->content, attribute, XXH3_64bits(values, value_bytes(type) * (size_t)count));
        cs_facets_set(&shadow->content->facets, attribute, type, count, values);
    }
}

static void decode_set(struct cs_call *call)
{
    int attribute = (int)cs_argument_at(call, 1);

    if (attribute >= CS_BACKEND_PACK_FIRST && attribute <= CS_BACKEND_PACK_LAST)
        return;
    pthread_mutex_lock(&lock);
    struct shadow *shadow = find(cs_pointer_at(call, 0));
    if (shadow)
        set(call, shadow, attribute);
    pthread_mutex_unlock(&lock);
}

/* Heuristics hand out engine configurations, and those hand out engines, by filling in the caller's descriptors. */
static void hand_down(const struct cs_call *call, const struct shadow *shadow)
{
    int64_t count = (int64_t)cs_argument_at(call, 3);
    const int64_t *available = cs_pointer_at(call, 4);
    void *const *values = cs_pointer_at(call, 5);

    count = available ? MIN(count, *available) : count;
    if (!values || count <= 0)
        return;
    if ((int)cs_argument_at(call, 1) == CS_BACKEND_PLAN_JSON)
        cs_memo_offer(serialized_hash((const char *)values, count), shadow->subject);
    for (int64_t i = 0; i < count && (int)cs_argument_at(call, 2) == CS_BACKEND_TYPE_DESCRIPTOR; i++) {
        struct shadow *output = find(values[i]);
        if (output)
            output->subject = shadow->subject;
    }
}

/* Reading a plan's workspace size is part of running it, not of building it. */
static void decode_get(struct cs_call *call)
{
    pthread_mutex_lock(&lock);
    const struct shadow *shadow = find(cs_pointer_at(call, 0));
    if (shadow && shadow->subject && !call->key.status)
        hand_down(call, shadow);
    if (shadow && shadow->kind != CS_BACKEND_KIND_PLAN)
        charge(call, shadow);
    pthread_mutex_unlock(&lock);
}

/* Engines that cannot serve a problem fail here, which takes time too. */
static void decode_finalize(struct cs_call *call)
{
    pthread_mutex_lock(&lock);
    struct shadow *shadow = find(cs_pointer_at(call, 0));
    if (shadow && shadow->description && !call->key.status) {
        shadow->subject =
            cs_define_problem(identity_of(shadow), shadow->description->bytes, shadow->description->length);
        call->key.flags |= CS_KEY_BUILDS;
    }
    if (shadow && shadow->kind == CS_BACKEND_KIND_PLAN && !call->key.status) {
        shadow->plan = plans_made++ % PLAN_NUMBERS + 1;
        cs_memo_offer(plan_hash(shadow->descriptor), shadow->subject | (uint64_t)shadow->plan << 32);
    }
    if (shadow && shadow->subject) {
        free(shadow->content);
        shadow->content = NULL;
    }
    charge(call, shadow);
    pthread_mutex_unlock(&lock);
}

/* A variant pack, made for each run, holds only addresses. */
static void decode_create(struct cs_call *call)
{
    int kind = (int)cs_argument_at(call, 0);
    void *descriptor = *(void **)cs_pointer_at(call, 1);

    if (kind == CS_BACKEND_KIND_VARIANT_PACK)
        return;
    if (kind == CS_BACKEND_KIND_PLAN)
        cs_memo_offer(plan_hash(descriptor), 0);
    pthread_mutex_lock(&lock);
    discard(descriptor);
    struct shadow *shadow = HASH_COUNT(shadows) < MAX_SHADOWS ? calloc(1, sizeof *shadow) : NULL;
    if (shadow) {
        shadow->descriptor = descriptor;
        shadow->kind = kind;
        HASH_ADD_PTR(shadows, descriptor, shadow);
        if (!shadow->hh.tbl)
            free(shadow);
    }
    pthread_mutex_unlock(&lock);
}

/* Before the call: afterwards another thread may be given the same address. */
static void before_destroy(struct cs_call *call)
{
    pthread_mutex_lock(&lock);
    discard(cs_pointer_at(call, 0));
    pthread_mutex_unlock(&lock);
}

static void decode_execute(struct cs_call *call)
{
    uint64_t known = cs_memo_get(plan_hash(cs_pointer_at(call, 1)));

    call->key.subject = (uint32_t)known;
    call->amount = known >> 32;
    call->key.flags |= CS_KEY_AMOUNT | CS_KEY_PLAN;
}

void cs_backend_pause(void)
{
    pthread_mutex_lock(&lock);
}

/* The child's trace knows none of the parent's subjects. */
void cs_backend_resume(bool in_child)
{
    if (in_child)
        shadows = NULL;
    pthread_mutex_unlock(&lock);
}

const struct cs_decoder cs_decode_backend_create = {.after = decode_create};
const struct cs_decoder cs_decode_backend_destroy = {.before = before_destroy};
const struct cs_decoder cs_decode_backend_set = {.after = decode_set};
const struct cs_decoder cs_decode_backend_get = {.after = decode_get, .always = true};
const struct cs_decoder cs_decode_backend_finalize = {.after = decode_finalize, .always = true};
const struct cs_decoder cs_decode_backend_execute = {.after = decode_execute, .always = true};
