/* PyTorch's autograd engine, which does its work on a thread with no Python frames. */
#include "fake.h"

#include <pthread.h>
#include <sys/prctl.h>

static void *launch(void *kernel)
{
    prctl(PR_SET_NAME, "pt_autograd_0");
    for (int i = 0; i < 3; i++)
        cudaLaunchKernel(kernel, (struct dim3){1, 2, 3}, (struct dim3){4, 5, 6}, NULL, 7, NULL);
    return NULL;
}

long fake_engine_execute(struct kernel *kernel, long b, long c, long d, long e, long f, long g, long h)
{
    pthread_t thread;

    if (pthread_create(&thread, NULL, launch, kernel) || pthread_join(thread, NULL))
        return -1;
    return b + c + d + e + f + g + h;
}
