#include "warm/preload/rehearsal/rehearsal.h"

#include "format/clock.h"
#include "warm/debugging.h"
#include "warm/preload/rehearsal/batch_norm.h"
#include "warm/preload/rehearsal/cublaslt.h"
#include "warm/preload/rehearsal/cudnn.h"
#include "warm/preload/rehearsal/libraries.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define REMAKE_PLAN "delete the plan, and the next start makes a new one"

#define POLL_NS (2 * CS_MS)

/* A start may be much colder than the recorded one. */
#define WAITS_A_RECORDED_START 4
#define LEAST_WAIT_NS (5 * CS_SECOND)
#define LONGEST_WAIT_NS (300 * CS_SECOND)

struct rehearsal {
    struct cs_script script; /* a step that is over becomes NULL */
    struct cs_libraries libraries;
    size_t first_left;
    bool (*may_go_on)(void);
    uint64_t began_ns;
    bool is_debugged;
    bool has_told_of_stale;
};

static uint64_t settings;
static bool has_used_settings;

void cs_rehearsal_note_setting(bool is_new)
{
    __atomic_fetch_add(&settings, 1, __ATOMIC_SEQ_CST);
    if (is_new && __atomic_exchange_n(&has_used_settings, false, __ATOMIC_SEQ_CST))
        dprintf(STDERR_FILENO, "coldspot: the program set a variable of cuDNN's or cuBLAS's later than its plan says, "
                               "so they may IGNORE it; delete the plan, and start it again\n");
}

static void debug(const struct rehearsal *rehearsal, uint64_t start_ns, const char *subject, struct cs_outcome outcome)
{
    uint64_t took_us = (cs_now_ns() - start_ns) / CS_US, at_us = (start_ns - rehearsal->began_ns) / CS_US;

    if (rehearsal->is_debugged)
        dprintf(STDERR_FILENO, "coldspot: at %8lu us, for %7lu us: %s: %s, status %d\n", (unsigned long)at_us,
                (unsigned long)took_us, subject, outcome.what, outcome.status);
}

static const char *name_of(const struct rehearsal *rehearsal, size_t library)
{
    const char *path = rehearsal->script.libraries[library]->path;

    return *path ? path : "the executable";
}

/* Asking about a kernel loads it. */
static struct cs_outcome load_kernel(const struct cs_libraries *libraries, const struct cs_script_item *step)
{
    const struct cs_kernel_stub *stub = (const void *)step->content;
    const struct cs_loaded *module = &libraries->loaded[stub->module];
    int (*get_attributes)(void *, const void *) =
        dlsym(libraries->loaded[step->library].handle, "cudaFuncGetAttributes");
    uint64_t attributes[CS_FUNCTION_ATTRIBUTES_BYTES / sizeof(uint64_t)];

    if (!get_attributes || stub->offset >= module->bytes)
        return (struct cs_outcome){.what = "not found"};
    int status = get_attributes(attributes, (const void *)(module->base + stub->offset));
    return (struct cs_outcome){.what = status ? "failed" : "loaded", .status = status};
}

static void take_step(struct rehearsal *rehearsal, const struct cs_script_item *step)
{
    static bool has_called_library;
    void *library = rehearsal->libraries.loaded[step->library].handle;
    uint64_t start_ns = cs_now_ns();

    if (step->kind != CS_ITEM_KERNEL && !has_called_library) {
        has_called_library = true;
        __atomic_store_n(&has_used_settings, true, __ATOMIC_SEQ_CST);
    }
    if (step->kind == CS_ITEM_KERNEL)
        debug(rehearsal, start_ns, "kernel", load_kernel(&rehearsal->libraries, step));
    else if (step->kind == CS_ITEM_CUDNN)
        debug(rehearsal, start_ns, "cuDNN", cs_rehearse_cudnn(library, step, rehearsal->may_go_on));
    else if (step->kind == CS_ITEM_BATCH_NORM)
        debug(rehearsal, start_ns, "batch norm", cs_rehearse_batch_norm(library, (const void *)step->content));
    else
        debug(rehearsal, start_ns, "cuBLASLt",
              cs_rehearse_matmul(library, (const void *)step->content, rehearsal->may_go_on));
}

static void look_for_libraries(struct rehearsal *rehearsal)
{
    struct cs_libraries *libraries = &rehearsal->libraries;
    uint64_t start_ns = cs_now_ns(), before = libraries->ready;

    cs_libraries_look(libraries, &rehearsal->script);
    for (uint64_t new = libraries->ready & ~before; new; new &= new - 1)
        debug(rehearsal, start_ns, name_of(rehearsal, __builtin_ctzll(new)), (struct cs_outcome){.what = "found"});
    if (libraries->stale && !rehearsal->has_told_of_stale) {
        rehearsal->has_told_of_stale = true;
        dprintf(STDERR_FILENO, "coldspot: not rehearsing what needs %s, which has changed; " REMAKE_PLAN "\n",
                name_of(rehearsal, __builtin_ctzll(libraries->stale)));
    }
}

/* The first whose libraries are there, or NULL. It is then over, as are those that need a stale one. */
static const struct cs_script_item *next_step(struct rehearsal *rehearsal)
{
    const struct cs_script_item **steps = rehearsal->script.steps;

    for (size_t i = rehearsal->first_left; i < rehearsal->script.step_count; i++) {
        const struct cs_script_item *step = steps[i];
        uint64_t needs = step ? step->needs | 1ULL << step->library : 0;
        bool is_ready = !(needs & ~rehearsal->libraries.ready);
        if (!is_ready && !(needs & rehearsal->libraries.stale))
            continue;
        steps[i] = NULL;
        rehearsal->first_left += i == rehearsal->first_left;
        if (step && is_ready)
            return step;
    }
    return NULL;
}

/* Returns why it ended. */
static const char *take_steps(struct rehearsal *rehearsal)
{
    const struct cs_script_heading *heading = rehearsal->script.heading;
    uint64_t wait_ns =
        MIN(cs_scale_and_add(heading->needed_ns, WAITS_A_RECORDED_START, LEAST_WAIT_NS), LONGEST_WAIT_NS);

    while (rehearsal->first_left < rehearsal->script.step_count) {
        const struct cs_script_item *step = NULL;
        if (__atomic_load_n(&settings, __ATOMIC_SEQ_CST) >= heading->settings) {
            look_for_libraries(rehearsal);
            step = next_step(rehearsal);
        }
        if (!rehearsal->may_go_on())
            return "stopped";
        if (step) {
            take_step(rehearsal, step);
            continue;
        }
        cs_stage_clear();
        if (cs_now_ns() - rehearsal->began_ns > wait_ns)
            return "tired of waiting";
        usleep(POLL_NS / CS_US);
    }
    return "done";
}

void cs_rehearse(uint64_t identity, const struct cs_started *started, uint64_t began_ns, bool (*may_go_on)(void))
{
    struct rehearsal rehearsal = {.may_go_on = may_go_on, .began_ns = began_ns, .is_debugged = cs_warm_is_debugged()};

    debug(&rehearsal, began_ns, "driver and context", (struct cs_outcome){.what = "started"});
    const char *problem = cs_script_read(&rehearsal.script, identity);
    const struct cs_script_heading *heading = problem ? NULL : rehearsal.script.heading;
    if (heading && !cs_stage_enter(started)) {
        dprintf(STDERR_FILENO, "coldspot: not rehearsing: the driver is too old\n");
    } else if (heading && heading->architecture && heading->architecture != cs_stage_architecture()) {
        problem = "the plan was made on another kind of GPU";
    } else if (heading) {
        uint64_t start_ns = cs_now_ns();
        const char *end = take_steps(&rehearsal);
        cs_stage_clear();
        debug(&rehearsal, start_ns, "rehearsal", (struct cs_outcome){.what = end});
    }
    if (problem)
        dprintf(STDERR_FILENO, "coldspot: not rehearsing: %s; " REMAKE_PLAN "\n", problem);
    cs_script_free(&rehearsal.script);
}
