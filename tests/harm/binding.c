/* The native half of Training.java. It needs nothing from jni.h, so it builds without a JDK. */
#include "fake.h"

int32_t Java_Training_launch(void *environment, void *type);

int32_t Java_Training_launch(void *environment, void *type)
{
    static struct kernel kernel = {"kernel", NULL};

    (void)environment, (void)type;
    return cudaLaunchKernel(&kernel, (struct dim3){1, 2, 3}, (struct dim3){4, 5, 6}, NULL, 7, NULL) != 0;
}
