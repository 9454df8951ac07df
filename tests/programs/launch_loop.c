/* For the benchmark: launch_loop ROUTE CALLS THREADS prints the CPU time of one warm call in nanoseconds, then the
 * process's resident kilobytes. ROUTE is driver, runtime, or clock for a bare clock_gettime. */
#include "program.h"

#include <pthread.h>

#define MOST_THREADS 64

static struct kernel kernel = {"kernel", NULL};
static const char *route;
static long calls;
static pthread_barrier_t ready;

static double cpu_ns(void)
{
    struct timespec now;

    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static void *loop(void *result)
{
    LAUNCH(&kernel);
    pthread_barrier_wait(&ready);
    double start_ns = cpu_ns();
    if (!strcmp(route, "driver"))
        for (long i = 0; i < calls; i++)
            CHECK(cuLaunchKernel(kernel.function, 1, 2, 3, 4, 5, 6, 7, NULL, NULL, NULL));
    else if (!strcmp(route, "runtime"))
        for (long i = 0; i < calls; i++)
            LAUNCH(&kernel);
    else
        for (long i = 0; i < calls; i++)
            EXPECT(fake_now_ns());
    *(double *)result = (cpu_ns() - start_ns) / (double)calls;
    return NULL;
}

static long resident_kilobytes(void)
{
    FILE *status = fopen("/proc/self/status", "r");
    char line[200];
    long peak = 0;

    EXPECT(status);
    while (fgets(line, sizeof line, status))
        if (!strncmp(line, "VmHWM:", 6))
            peak = strtol(line + 6, NULL, 10);
    fclose(status);
    return peak;
}

int main(int count, char **arguments)
{
    pthread_t threads[MOST_THREADS];
    double results[MOST_THREADS], sum = 0;

    EXPECT(count == 4);
    route = arguments[1];
    calls = strtol(arguments[2], NULL, 10);
    long thread_count = strtol(arguments[3], NULL, 10);
    EXPECT(calls > 0 && thread_count > 0 && thread_count <= MOST_THREADS);
    CHECK(pthread_barrier_init(&ready, NULL, (unsigned)thread_count));
    for (long i = 0; i < thread_count; i++)
        CHECK(pthread_create(&threads[i], NULL, loop, &results[i]));
    for (long i = 0; i < thread_count; i++) {
        CHECK(pthread_join(threads[i], NULL));
        sum += results[i];
    }
    printf("%.2f %ld\n", sum / (double)thread_count, resident_kilobytes());
    return 0;
}
