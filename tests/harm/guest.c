/* Programs that mind their own descriptors, limits and signals. */
#include "program.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#define FILES 16
#define CONTENT "the program's own bytes"

static struct kernel kernel = {"kernel", NULL};

static void launch(long count)
{
    for (long i = 0; i < count; i++)
        LAUNCH(&kernel);
}

/* Ends with a line and a status that a test can look for. */
static void plain(long count)
{
    struct sigaction before[NSIG] = {0}, after;
    sigset_t blocked;

    for (int number = 1; number < SIGSYS; number++)
        CHECK(sigaction(number, NULL, &before[number]));
    launch(count);
    CHECK(sigprocmask(SIG_BLOCK, NULL, &blocked));
    for (int number = 1; number < SIGSYS; number++) {
        CHECK(sigaction(number, NULL, &after));
        EXPECT(after.sa_handler == before[number].sa_handler && !sigismember(&blocked, number));
        EXPECT(getenv("SANITIZED") || after.sa_handler == SIG_DFL || after.sa_handler == SIG_IGN);
    }
    puts("done");
    exit(3);
}

static void size_limit(long bytes)
{
    CHECK(setrlimit(RLIMIT_FSIZE, &(struct rlimit){(rlim_t)bytes, (rlim_t)bytes}));
    plain(50000);
}

static void no_descriptors_left(long count)
{
    launch(1);
    CHECK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){3, 3}));
    plain(count - 1);
}

/* Waits for a line of input after its first call, so that a test can change things beneath it. */
static void interrupted(long count)
{
    launch(1);
    puts("waiting");
    fflush(stdout);
    getchar();
    plain(count - 1);
}

static void wanders(long count)
{
    launch(1);
    CHECK(chdir("/"));
    plain(count - 1);
}

/* As a daemon does. The calls that follow come from new places, so their stacks have to be unwound. */
static void reuses_descriptors(long count)
{
    int files[FILES];
    struct stat status;

    launch(1);
    for (int descriptor = STDERR_FILENO + 1; descriptor < 1024; descriptor++)
        close(descriptor);
    for (int i = 0; i < FILES; i++) {
        char name[16];
        snprintf(name, sizeof name, "file%d", i);
        files[i] = open(name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
        EXPECT(pwrite(files[i], CONTENT, strlen(CONTENT), 0) == strlen(CONTENT));
    }
    launch(count - 1);
    CHECK(cudaDeviceSynchronize());
    for (int i = 0; i < FILES; i++)
        EXPECT(!fstat(files[i], &status) && status.st_size == strlen(CONTENT) && !lseek(files[i], 0, SEEK_CUR));
}

/* Definitions fill the file while the thread's first chunk still has room. The last calls are of new kinds. */
static void long_names(long count)
{
    void *device;

    for (long i = 0; i < count; i++) {
        char *name = NULL;
        EXPECT(asprintf(&name, "%ld%0900d", i, 0) > 0);
        struct kernel fresh = {name, NULL};
        LAUNCH(&fresh);
    }
    CHECK(cudaMalloc(&device, 1));
    CHECK(cudaFree(device));
}

static void late_kernel(long count)
{
    static struct kernel late = {"late", NULL};

    launch(count);
    LAUNCH(&late); /* site: late */
}

SCENARIOS(SCENARIO(plain), SCENARIO(size_limit), SCENARIO(no_descriptors_left), SCENARIO(interrupted),
          SCENARIO(wanders), SCENARIO(reuses_descriptors), SCENARIO(long_names), SCENARIO(late_kernel))
