#include "session/loads.h"

#include "format/clock.h"
#include "record/define.h"
#include "record/objects.h"
#include "record/unwind.h"
#include "thread/emit.h"

#include <errno.h>

#define EARLY_LOADS 32
#define LEAST_LOAD_NS (500 * CS_US)

__thread struct cs_open_load cs_open_load;

/* A process that never touches CUDA writes nothing, so until then its loads wait here. */
static struct early_load {
    uint64_t start_ns;
    uint64_t duration_ns;
    bool estimated;
    char path[sizeof cs_open_load.path];
} early[EARLY_LOADS];

static void keep_early(const struct cs_open_load *load, uint64_t duration_ns, bool estimated)
{
    struct early_load *quickest = early;

    cs_lock();
    for (unsigned i = 0; i < EARLY_LOADS; i++)
        if (early[i].duration_ns < quickest->duration_ns)
            quickest = &early[i];
    if (duration_ns > quickest->duration_ns) {
        *quickest = (struct early_load){load->start_ns, duration_ns, estimated, ""};
        memcpy(quickest->path, load->path, sizeof load->path);
    }
    cs_unlock();
}

static void finish(uint64_t end_ns, bool estimated)
{
    struct cs_open_load *load = &cs_open_load;
    uint64_t duration_ns = cs_excess(end_ns, load->start_ns);
    const uintptr_t *return_slot = load->return_slot;
    int saved = errno;

    load->return_slot = NULL;
    if (cs_objects_count().adds == load->adds)
        return;
    if (!cs_call_note_load(load->path, load->start_ns, duration_ns, estimated, return_slot) &&
        duration_ns >= LEAST_LOAD_NS && !cs_thread_is_starter()) {
        if (cs_file_header())
            cs_define_load(load->path, load->start_ns, duration_ns, estimated);
        else
            keep_early(load, duration_ns, estimated);
    }
    errno = saved;
}

/* A load that a constructor asks for is part of the one that is open. */
void cs_load_begin(const char *path, const uintptr_t *return_slot)
{
    struct cs_open_load *load = &cs_open_load;
    size_t length = strlen(path), skipped = cs_excess(length + 1, sizeof load->path);

    if (load->return_slot)
        return;
    memcpy(load->path, path + skipped, length + 1 - skipped);
    load->return_slot = return_slot;
    load->return_address = *return_slot;
    load->adds = cs_objects_count().adds;
    load->start_ns = load->progress_ns = cs_now_ns();
}

void cs_load_end(const uintptr_t *return_slot)
{
    if (cs_open_load.return_slot == return_slot)
        finish(cs_now_ns(), false);
}

void cs_load_progress(void)
{
    if (cs_open_load.return_slot)
        cs_open_load.progress_ns = cs_now_ns();
}

/* Where dlopen keeps its return address is its own affair if the call did not push it, so the unwinder is asked. */
static bool is_loading(const struct cs_open_load *load, const uintptr_t *here)
{
    if (CS_CALL_PUSHES_RETURN_ADDRESS)
        return cs_frame_is_live(load->return_slot, load->return_address, here);

    uintptr_t stack = (uintptr_t)(load->return_slot + 1);
    struct cs_native_frame caller;
    return here < load->return_slot && cs_unwind(stack, &caller, 1) && caller.stack == stack &&
           caller.address == load->return_address;
}

void cs_load_settle(const uintptr_t *return_slot, bool by_dlsym)
{
    const struct cs_open_load *load = &cs_open_load;

    if (!load->return_slot)
        return;
    if (is_loading(load, return_slot))
        cs_load_progress();
    else
        finish(by_dlsym ? cs_now_ns() : load->progress_ns, true);
}

void cs_loads_flush(void)
{
    for (unsigned i = 0; i < EARLY_LOADS; i++) {
        cs_lock();
        struct early_load load = early[i];
        cs_unlock();
        if (load.duration_ns)
            cs_define_load(load.path, load.start_ns, load.duration_ns, load.estimated);
    }
}

void cs_loads_forget(void)
{
    memset(early, 0, sizeof early);
    cs_open_load.return_slot = NULL;
}
