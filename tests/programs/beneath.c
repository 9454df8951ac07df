/* Calls that the shim takes a short cut with: those beneath a library's work, and those made over and over. */
#include "program.h"

#include <signal.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#define THRICE(call)            \
    for (int i = 0; i < 3; i++) \
    CHECK(call)

static const struct tensor x = {{1, 2, 3, 4}};
static char first[] = "first", second[] = "second";

static void ask_about_first(long attribute)
{
    int value;

    CHECK(cuKernelGetAttribute(&value, (int)attribute, first, 0));
    EXPECT(value == attribute);
}

static void ask_about_second(long attribute)
{
    int value;

    CHECK(cuKernelGetAttribute(&value, (int)attribute, second, 0));
}

static void lookups(long unused)
{
    void *context;

    (void)unused;
    CHECK(cudaSetDevice(0));
    THRICE(cudnnDropoutForward(ask_about_first, 1, &x));
    THRICE(cudnnDropoutForward(ask_about_first, 2, &x));
    THRICE(cudnnDropoutForward(ask_about_second, 1, &x));
    CHECK(cudaSetDevice(1));
    THRICE(cudnnDropoutForward(ask_about_first, 1, &x));
    CHECK(cuCtxGetCurrent(&context));
    CHECK(cuCtxDestroy_v2(context));
    THRICE(cudnnDropoutForward(ask_about_first, 1, &x));
}

static void launch_on(long stream)
{
    CHECK(cuLaunchKernel(first, 1, 2, 3, 4, 5, 6, 7, (void *)stream, NULL, NULL));
}

static void fan_out_from(long stream)
{
    CHECK(cuStreamWaitEvent((void *)0x9000, second, 0));
    CHECK(cuEventRecord(first, (void *)stream));
    CHECK(cuEventRecord(second, (void *)0x9000));
    launch_on(0x9000);
}

static void streams(long unused)
{
    (void)unused;
    CHECK(cudaSetDevice(0));
    THRICE(cudnnDropoutForward(launch_on, 0x1000, &x));
    THRICE(cudnnDropoutForward(launch_on, 0x2000, &x));
    THRICE(cudnnDropoutForward(fan_out_from, 0x3000, &x));
    THRICE(cudnnDropoutForward(launch_on, (long)FULL_STREAM, &x));
}

/* Where a thread has no context, the runtime's launch gives it one. */
static void contexts(long without_context)
{
    static struct kernel kernel = {"kernel", NULL};

    for (int i = 0; i < 12; i++) {
        CHECK(cudaSetDevice(i / 3 % 2));
        if (without_context)
            CHECK(cuCtxSetCurrent(NULL));
        LAUNCH(&kernel);
    }
}

/* The child makes other calls first, so that no id is the same as its parent's. */
static void chatter_across_fork(long count)
{
    int status = 0;

    for (long i = 0; i < count; i++)
        EXPECT(cudnnGetVersion());
    pid_t child = fork();
    if (!child)
        CHECK(cudaDeviceSynchronize());
    for (long i = 0; i < count; i++)
        EXPECT(cudnnGetVersion());
    EXPECT(!child || (waitpid(child, &status, 0) == child && !status));
}

static void interrupt(int signal)
{
    (void)signal;
    cudnnGetVersion(); // NOLINT(bugprone-signal-handler): the fake one only returns a number
}

static void interrupted(long count)
{
    static struct kernel kernel = {"kernel", NULL};

    LAUNCH(&kernel);
    EXPECT(cudnnGetVersion());
    CHECK(sigaction(SIGALRM, &(struct sigaction){.sa_handler = interrupt, .sa_flags = SA_RESTART}, NULL));
    CHECK(setitimer(ITIMER_REAL, &(struct itimerval){{0, 200}, {0, 200}}, NULL));
    for (long i = 1; i < count; i++)
        LAUNCH(&kernel);
    CHECK(setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL));
}

SCENARIOS(SCENARIO(lookups), SCENARIO(streams), SCENARIO(contexts), SCENARIO(chatter_across_fork),
          SCENARIO(interrupted))
