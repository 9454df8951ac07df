#include "record/native.h"

#include "format/clock.h"
#include "processor.h"
#include "record/define.h"
#include "record/objects.h"
#include "record/unwind.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define MAX_NATIVE_FRAMES 48U
#define CACHE_STEPS 4096U
#define LAST_STEP (1U << 31)

/* Unwinding may take this long, and a hundredth of the thread's time after that. A build for an emulator allows more.
 */
#ifndef FREE_UNWINDING_MS
#define FREE_UNWINDING_MS 20
#endif

/* Keyed by the stack pointer and the return addresses read so far. */
struct step {
    uint32_t check;
    uint32_t next; /* the words from the first return address to the next one, or LAST_STEP and the stack's id */
};

struct cs_stack_cache {
    uint64_t created_ns;
    uint64_t unwinding_ns;
    struct step steps[CACHE_STEPS];
};

static CS_HOT_DATA uint64_t generation;

uint64_t cs_native_generation(void)
{
    return __atomic_load_n(&generation, __ATOMIC_RELAXED);
}

static uint64_t seed(void)
{
    return cs_mix(CS_MEMO_NATIVE, cs_native_generation());
}

void cs_native_invalidate(void)
{
    __atomic_fetch_add(&generation, 1, __ATOMIC_RELAXED);
}

static uint32_t define_module(const struct cs_object *object)
{
    char path[PATH_MAX] = "", build_id[129];

    cs_object_build_id(object, build_id, sizeof build_id);
    uint64_t hash = cs_mix_text(cs_mix_text(CS_MEMO_MODULE, object->path), build_id);
    uint32_t id = (uint32_t)cs_memo_get(hash);
    if (id)
        return id;
    if (!realpath(*object->path ? object->path : "/proc/self/exe", path))
        snprintf(path, sizeof path, "%s", object->path);
    uint64_t field = cs_define_string(build_id);
    return cs_define(CS_TAG_MODULE, hash, &field, 1, path);
}

/* An address in no object, such as a JIT compiler's code, has module 0 and offset 0. */
static uint32_t define_stack(const struct cs_native_frame *frames, unsigned count)
{
    uint64_t fields[1 + 2 * MAX_NATIVE_FRAMES] = {count}, hash = seed();
    struct cs_object object = {0};
    uint32_t module = 0;

    for (unsigned i = 0; i < count; i++)
        hash = cs_mix(hash, frames[i].address);
    uint32_t id = (uint32_t)cs_memo_get(hash);
    if (id || !cs_memo_has_room())
        return id;
    for (unsigned i = 0; i < count; i++) {
        uintptr_t address = frames[i].address;
        if (!module || address < object.start || address >= object.end)
            module = cs_object_at(address, &object) ? define_module(&object) : 0;
        fields[1 + 2 * i] = module;
        fields[2 + 2 * i] = module ? address - object.base : 0;
    }
    return cs_define(CS_TAG_NATIVE_STACK, hash, fields, 1 + 2 * count, NULL);
}

uint32_t cs_native_caller(uintptr_t address)
{
    uint32_t id = (uint32_t)cs_memo_get(cs_mix(seed(), address));

    return id ? id : define_stack(&(struct cs_native_frame){.address = address}, 1);
}

/* Two ways, so that two hot stacks that meet in one slot do not evict each other for ever. */
static struct step *find_step(struct cs_stack_cache *cache, uint64_t hash)
{
    struct step *first = &cache->steps[(uint32_t)hash / (UINT32_MAX / CACHE_STEPS + 1)],
                *second = &cache->steps[(hash >> 8) % CACHE_STEPS];

    if (first->check == (uint32_t)(hash >> 32))
        return first;
    if (second->check == (uint32_t)(hash >> 32))
        return second;
    return !first->next || (second->next && cache->unwinding_ns & 1) ? first : second;
}

/* Fills in the slots after the first, up to a return address that is not where a plain call leaves it, as after a
 * signal. Returns how many there are. */
static unsigned find_slots(const struct cs_native_frame *frames, unsigned count, const uintptr_t **slots)
{
    for (unsigned i = 1; i < count; i++) {
        uintptr_t bottom = frames[i - 1].stack, top = frames[i].stack;
        if (top <= bottom || top - bottom > (64U << 20))
            return i;
        slots[i] =
            cs_find_return_slot(slots[i - 1], (const uintptr_t *)bottom, (const uintptr_t *)top, frames[i].address);
        if (!slots[i])
            return i;
    }
    return count;
}

static uint32_t learn(struct cs_stack_cache *cache, const uintptr_t *return_slot, uint64_t hash, uint64_t *spent_ns)
{
    struct cs_native_frame frames[MAX_NATIVE_FRAMES];
    const uintptr_t *slots[MAX_NATIVE_FRAMES] = {return_slot};
    uint64_t start_ns = cs_now_ns();

    if (cache->unwinding_ns > FREE_UNWINDING_MS * CS_MS + (start_ns - cache->created_ns) / 100)
        return cs_native_caller(*return_slot);
    /* By the wall clock, being descheduled once would use up the allowance, and cost seconds of stacks. */
    uint64_t start_cpu_ns = cs_clock_ns(CLOCK_THREAD_CPUTIME_ID);
    unsigned count = cs_unwind((uintptr_t)(return_slot + 1), frames, MAX_NATIVE_FRAMES);
    if (!count || frames[0].stack != (uintptr_t)(return_slot + 1) || frames[0].address != *return_slot) {
        frames[0] = (struct cs_native_frame){*return_slot, (uintptr_t)(return_slot + 1)};
        count = 1;
    }
    count = find_slots(frames, count, slots);
    uint32_t id = define_stack(frames, count);
    for (unsigned i = 0; i < count; i++) {
        hash = cs_stir(hash, *slots[i]);
        uint32_t next = i + 1 < count ? (uint32_t)(slots[i + 1] - return_slot) : LAST_STEP | id;
        *find_step(cache, hash) = (struct step){(uint32_t)(hash >> 32), next};
    }
    cache->unwinding_ns += cs_clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_cpu_ns;
    *spent_ns += cs_now_ns() - start_ns;
    return id;
}

uint32_t cs_native_stack(struct cs_stack_cache **cache, const uintptr_t *return_slot, uint64_t *spent_ns)
{
    const uint64_t root = cs_mix(seed(), (uintptr_t)return_slot);
    uint64_t hash = root;

    if (!*cache) {
        *cache = calloc(1, sizeof **cache);
        if (!*cache)
            return cs_native_caller(*return_slot);
        (*cache)->created_ns = cs_now_ns();
    }
    for (uint32_t word = 0;;) {
        hash = cs_stir(hash, return_slot[word]);
        const struct step *step = find_step(*cache, hash);
        if (step->check != (uint32_t)(hash >> 32) || step->next <= word)
            return learn(*cache, return_slot, root, spent_ns);
        if (step->next & LAST_STEP)
            return step->next & ~LAST_STEP;
        word = step->next;
    }
}
