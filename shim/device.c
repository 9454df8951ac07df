#include "device.h"

#include "decode/cupti.h"
#include "library.h"
#include "record/clock.h"
#include "record/define.h"
#include "record/lane.h"
#include "session.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define BUFFER_BYTES (1U << 20)
#define CHUNK_BYTES (16 * CS_PAGE_BYTES)

static struct {
    int (*subscribe)(void **subscriber, void (*callback)(void), void *data);
    int (*unsubscribe)(void *subscriber);
    int (*register_callbacks)(void *request, void *complete);
    int (*enable)(int kind);
    int (*next_record)(uint8_t *buffer, size_t bytes, struct cs_cupti_record **record);
    int (*flush)(uint32_t flags);
    int (*timestamp)(uint64_t *now_ns);
} cupti;

static bool started;
static pid_t owner;
static uint64_t clock_offset_ns;
static struct cs_chunk *chunk;

static void put_activity(const struct cs_cupti_record *record)
{
    bool is_kernel = record->kind == CS_CUPTI_KERNEL, is_copy = record->kind == CS_CUPTI_MEMCPY;
    unsigned kind = record->copy_kind;
    enum cs_direction direction = kind == CS_CUPTI_HOST_TO_DEVICE || kind == CS_CUPTI_HOST_TO_ARRAY ? CS_HOST_TO_DEVICE
                                  : kind == CS_CUPTI_DEVICE_TO_HOST || kind == CS_CUPTI_ARRAY_TO_HOST
                                      ? CS_DEVICE_TO_HOST
                                      : CS_DEVICE_TO_DEVICE;

    if ((!is_kernel && !is_copy && record->kind != CS_CUPTI_MEMSET) || !record->start_ns)
        return;
    const uint64_t fields[] = {
        is_kernel ? CS_DEVICE_KERNEL : (is_copy ? CS_DEVICE_COPY : CS_DEVICE_MEMSET),
        cs_excess(record->start_ns - clock_offset_ns, cs_file_header()->origin_ns),
        cs_excess(record->end_ns, record->start_ns),
        is_kernel ? (record->kernel_name ? cs_define_named_subject(record->kernel_name) : 0) : record->bytes,
        is_copy ? direction : CS_NO_DIRECTION,
    };
    cs_lock();
    if (cs_chunk_room(chunk) < CS_EVENT_MAX_BYTES) {
        cs_chunk_unmap(chunk);
        chunk = cs_file_add_chunk(CS_CHUNK_DEVICE, 0, CHUNK_BYTES, CS_PRIORITY_WARM);
    }
    if (chunk)
        cs_chunk_put_record(chunk, CS_TAG_DEVICE, fields, CS_COUNT(fields));
    cs_unlock();
}

static void request_buffer(uint8_t **buffer, size_t *bytes, size_t *most_records)
{
    *buffer = malloc(BUFFER_BYTES);
    *bytes = *buffer ? BUFFER_BYTES : 0;
    *most_records = 0;
}

static void complete_buffer(void *context, uint32_t stream, uint8_t *buffer, size_t bytes, size_t valid_bytes)
{
    struct cs_cupti_record *record = NULL;

    (void)context, (void)stream, (void)bytes;
    while (owner == getpid() && !cupti.next_record(buffer, valid_bytes, &record))
        put_activity(record);
    free(buffer);
}

static void flush_at_exit(void)
{
    if (owner != getpid())
        return;
    cs_thread_hide();
    cupti.flush(CS_CUPTI_FLUSH_FORCED);
    cs_thread_show();
}

struct neighbours {
    char cupti[PATH_MAX];
    char runtime_directory[PATH_MAX];
    unsigned runtime_major;
};

static bool look_around(const struct cs_object *object, void *data)
{
    struct neighbours *found = data;
    const struct cs_library *library = cs_library_at(object->start);

    if (cs_starts_with(object->soname, "libcupti"))
        snprintf(found->cupti, PATH_MAX, "%s", object->path);
    if (library && library->kind == CS_LIBRARY_RUNTIME) {
        snprintf(found->runtime_directory, PATH_MAX, "%.*s", (int)(cs_basename(object->path) - object->path),
                 object->path);
        found->runtime_major = library->major;
    }
    return *found->cupti;
}

/* The first copy loaded serves everyone after it, so prefer the program's own, then the one beside its runtime. */
static void *open_cupti(void)
{
    static const char *const places[] = {"", "../../cuda_cupti/lib/", "../extras/CUPTI/lib64/"};
    static const char *const usual[] = {"", "/usr/local/cuda/lib64/", "/usr/local/cuda/extras/CUPTI/lib64/"};
    static struct neighbours found;
    char path[2 * PATH_MAX];
    void *library = NULL;

    cs_objects_each(0, look_around, &found);
    if (*found.cupti)
        return dlopen(found.cupti, RTLD_NOW | RTLD_NOLOAD);
    for (size_t i = 0; i < CS_COUNT(places) && found.runtime_major && !library; i++) {
        snprintf(path, sizeof path, "%s%slibcupti.so.%u", found.runtime_directory, places[i], found.runtime_major);
        library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    }
    for (unsigned major = 13; major >= 11; major--)
        for (size_t i = 0; i < CS_COUNT(usual) && !library; i++) {
            snprintf(path, sizeof path, "%slibcupti.so.%u", usual[i], major);
            library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
        }
    return library;
}

static void ignore_callback(void)
{
}

/* NULL, or why not. */
static const char *start(void)
{
    void *library = open_cupti(), *subscriber = NULL;
    uint64_t their_ns = 0;

    if (!library)
        return "CUPTI (libcupti.so) was not found; add its directory to LD_LIBRARY_PATH";
    cupti.subscribe = dlsym(library, "cuptiSubscribe");
    cupti.unsubscribe = dlsym(library, "cuptiUnsubscribe");
    cupti.register_callbacks = dlsym(library, "cuptiActivityRegisterCallbacks");
    cupti.enable = dlsym(library, "cuptiActivityEnable");
    cupti.next_record = dlsym(library, "cuptiActivityGetNextRecord");
    cupti.flush = dlsym(library, "cuptiActivityFlushAll");
    cupti.timestamp = dlsym(library, "cuptiGetTimestamp");
    if (!cupti.subscribe || !cupti.unsubscribe || !cupti.register_callbacks || !cupti.enable || !cupti.next_record ||
        !cupti.flush || !cupti.timestamp)
        return "this CUPTI lacks the activity API";
    /* Subscribing only asks whether CUPTI is free. A profiler that starts later may still have it. */
    int status = cupti.subscribe(&subscriber, ignore_callback, NULL);
    if (status)
        return status == CS_CUPTI_BUSY ? "another profiler holds CUPTI" : "CUPTI does not work with this driver";
    cupti.unsubscribe(subscriber);
    owner = getpid();
    if (cupti.timestamp(&their_ns))
        return "CUPTI has no clock";
    clock_offset_ns = their_ns - cs_now_ns();
    if (cupti.register_callbacks(request_buffer, complete_buffer) || cupti.enable(CS_CUPTI_KERNEL) ||
        cupti.enable(CS_CUPTI_MEMCPY) || cupti.enable(CS_CUPTI_MEMSET))
        return "CUPTI refused to record; another profiler may hold it";
    atexit(flush_at_exit);
    return NULL;
}

void cs_device_start(void)
{
    if (__atomic_load_n(&started, __ATOMIC_RELAXED) || __atomic_exchange_n(&started, true, __ATOMIC_RELAXED))
        return;
    uint64_t start_ns = cs_now_ns();
    const char *reason = start();
    dlerror();
    if (reason) {
        cs_complain("%s; recording without GPU times", reason);
        cs_define_fact("no-gpu-time", reason);
    } else {
        cs_file_set_flag(CS_FILE_GPU_TIME);
    }
    cs_thread_note(cs_this_thread, "starting CUPTI", &(struct cs_key){.role = CS_ROLE_OVERHEAD}, start_ns,
                   cs_now_ns() - start_ns);
}

void cs_device_forget(void)
{
    chunk = NULL;
}
