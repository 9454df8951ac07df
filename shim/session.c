#include "session.h"

#include "decode/decoders.h"
#include "device.h"
#include "loads.h"
#include "nvtx.h"
#include "record/clock.h"
#include "record/define.h"
#include "record/facts.h"
#include "record/python.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

#define MAX_EARLY_ARGUMENTS 64

enum state { UNSTARTED, STARTED, RECORDING, FAILED };

__thread struct cs_thread *cs_this_thread;

static struct cs_settings settings;
static enum state state;
static uint64_t start_ns;
static pid_t owner;
static char **arguments;
static pthread_key_t exit_key;
static bool have_exit_key;

/* Stands in for a thread that must not record: one being set up, or one that could not be. */
static struct cs_thread unrecorded = {.busy = true};

static void before_fork(void)
{
    cs_objects_pause();
    cs_backend_pause();
    cs_lock();
}

static void after_fork_in_parent(void)
{
    cs_unlock();
    cs_backend_resume(false);
    cs_objects_resume(false);
}

/* The child starts afresh, and opens a file of its own if it ever calls CUDA. */
static void after_fork_in_child(void)
{
    cs_file_forget();
    cs_backend_resume(true);
    cs_objects_resume(true);
    if (state == RECORDING) {
        cs_define_forget();
        cs_lanes_forget();
        cs_python_forget();
        cs_slots_forget_ids();
        cs_libraries_forget_descriptions();
        cs_device_forget();
        cs_nvtx_forget();
    }
    cs_loads_forget();
    if (have_exit_key)
        pthread_setspecific(exit_key, NULL);
    cs_this_thread = NULL;
    state = STARTED;
    start_ns = cs_now_ns();
}

void cs_session_start(void)
{
    /* An object that does not need libc may be initialised before it. */
    if (cs_session_started() || !environ || cs_nvtx_loaded_us())
        return;
    int saved = errno;
    start_ns = cs_now_ns();
    cs_settings_load(&settings, program_invocation_name);
    cs_nvtx_offer();
    pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
    __atomic_store_n(&state, STARTED, __ATOMIC_RELEASE);
    errno = saved;
}

UNSANITIZED bool cs_session_started(void)
{
    return __atomic_load_n(&state, __ATOMIC_ACQUIRE) != UNSTARTED;
}

void cs_session_set_arguments(char **given)
{
    arguments = given;
}

const struct cs_settings *cs_session_settings(void)
{
    return &settings;
}

/* For a CUDA call that comes before our constructor. */
static void record_facts_early(void)
{
    char text[CS_MAX_TEXT_BYTES] = "", *words[MAX_EARLY_ARGUMENTS + 1] = {program_invocation_name};
    int descriptor = open("/proc/self/cmdline", O_RDONLY | O_CLOEXEC);
    ssize_t length = descriptor < 0 ? 0 : read(descriptor, text, sizeof text - 1);
    size_t count = 0;

    if (descriptor >= 0)
        close(descriptor);
    for (char *word = text; word < text + length && count < MAX_EARLY_ARGUMENTS; word += strlen(word) + 1)
        words[count++] = word;
    cs_record_process_facts(words);
}

static void end_thread(void *data)
{
    struct cs_thread *thread = data;

    cs_this_thread = &unrecorded;
    cs_lane_release(thread->lane);
    cs_this_thread = NULL;
    free(thread->stacks);
    free(thread);
}

static bool open_trace(void)
{
    int error = 0;

    cs_lock();
    bool first = state == STARTED;
    if (first) {
        error = cs_file_create(&settings, start_ns, cs_now_ns());
        have_exit_key = have_exit_key || !pthread_key_create(&exit_key, end_thread);
        owner = getpid();
        __atomic_store_n(&state, error ? FAILED : RECORDING, __ATOMIC_RELEASE);
    }
    bool recording = state == RECORDING;
    cs_unlock();
    if (error)
        cs_complain("cannot write a trace in %s: %s; set COLDSPOT_OUTPUT to a directory on a local disk with room",
                    settings.directory, strerror(-error));
    if (first && recording) {
        if (*settings.complaint)
            cs_complain("%s", settings.complaint);
        if (arguments)
            cs_record_process_facts(arguments);
        else
            record_facts_early();
        cs_loads_flush();
    }
    return recording;
}

struct cs_thread *cs_thread_begin(void)
{
    char name[17] = "";
    struct cs_thread *thread = NULL;
    int saved = errno, cancel_state;

    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    cs_this_thread = &unrecorded;
    if (open_trace() && (thread = calloc(1, sizeof *thread))) {
        thread->lane = cs_lane_acquire(cs_now_ns());
        if (thread->lane) {
            prctl(PR_GET_NAME, name);
            thread->is_autograd = cs_starts_with(name, "pt_autograd");
            thread->error = &errno;
            cs_python_detect();
            if (have_exit_key)
                pthread_setspecific(exit_key, thread);
            cs_this_thread = thread;
        } else {
            free(thread);
            thread = NULL;
        }
    }
    pthread_setcancelstate(cancel_state, NULL);
    errno = saved;
    return thread;
}

static __thread struct cs_thread *hidden;

void cs_thread_hide(void)
{
    hidden = cs_this_thread;
    cs_this_thread = &unrecorded;
}

void cs_thread_show(void)
{
    cs_this_thread = hidden;
}

__attribute__((destructor)) static void finish(void)
{
    if (__atomic_load_n(&state, __ATOMIC_ACQUIRE) != RECORDING || owner != getpid())
        return;
    /* A signal handler may call exit() on a thread that was in the middle of writing. */
    if (!cs_lock_is_mine())
        cs_record_size();
    cs_file_finish(cs_now_ns());
}
