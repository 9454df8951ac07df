/* Five launches on the fake driver. */
#include "fake.h"

int main(void)
{
    void *context = NULL, *module = NULL, *function = NULL;
    int status = cuInit(0) || cuDevicePrimaryCtxRetain(&context, 0) || cuCtxSetCurrent(context) ||
                 cuModuleLoadData(&module, "image") || cuModuleGetFunction(&function, module, "kernel");

    for (int i = 0; i < 5 && !status; i++)
        status = cuLaunchKernel(function, 1, 2, 3, 4, 5, 6, 7, NULL, NULL, NULL);
    return status;
}
