/* Programs that end badly, or not at all. */
#include "program.h"

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#define THREADS 2

static struct kernel kernel = {"kernel", NULL};

static void launch(long count)
{
    for (long i = 0; i < count; i++)
        LAUNCH(&kernel);
}

static void killed(long count)
{
    launch(count);
    raise(SIGKILL);
}

static void segfault(long count)
{
    volatile char *forbidden = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    CHECK(setrlimit(RLIMIT_CORE, &(struct rlimit){0}));
    launch(count);
    *forbidden = 1;
}

static void quit(long count)
{
    launch(count);
    _exit(7);
}

static void wait_for_input(void *unused)
{
    (void)unused;
    puts("waiting");
    fflush(stdout);
    getchar();
}

static void hang(long count)
{
    launch(count);
    CHECK(cudaLaunchHostFunc(NULL, wait_for_input, NULL));
    launch(count);
}

static long pause_every;

/* The kernels' names keep changing, so that definitions are being written too. */
static void *count_launches(void *counter)
{
    for (uint64_t count = 1;; count++) {
        char name[32];
        snprintf(name, sizeof name, "kernel%u", (unsigned)(count / 64));
        struct kernel fresh = {name, NULL};
        LAUNCH(count % 64 ? &kernel : &fresh);
        __atomic_store_n((uint64_t *)counter, count, __ATOMIC_RELEASE);
        if (pause_every && count % (uint64_t)pause_every == 0)
            usleep(200);
    }
    return NULL;
}

/* Each thread keeps, in the file that COUNTERS names, how many of its launches have returned. */
static void until_killed(long launches_between_pauses)
{
    const char *path = getenv("COUNTERS");
    pthread_t thread;

    EXPECT(path);
    uint64_t *counters =
        mmap(NULL, THREADS * sizeof *counters, PROT_READ | PROT_WRITE, MAP_SHARED, open(path, O_RDWR | O_CLOEXEC), 0);
    EXPECT(counters != MAP_FAILED);
    pause_every = launches_between_pauses;
    for (size_t i = 0; i < THREADS; i++)
        CHECK(pthread_create(&thread, NULL, count_launches, &counters[i]));
    getchar();
    raise(SIGKILL);
}

SCENARIOS(SCENARIO(killed), SCENARIO(segfault), SCENARIO(quit), SCENARIO(hang), SCENARIO(until_killed))
