/* NVTX's real headers, around calls to the fake libraries. */
#include "fake.h"

#include <nvtx3/nvToolsExt.h>
#include <stdio.h>

int main(void)
{
    const nvtxEventAttributes_t attributes = {.version = NVTX_VERSION,
                                              .size = NVTX_EVENT_ATTRIB_STRUCT_SIZE,
                                              .messageType = NVTX_MESSAGE_TYPE_ASCII,
                                              .message.ascii = "step 12"};
    const struct tensor x = {{10, 128, 28, 28}}, w = {{256, 128, 1, 1}};
    const float one = 1;
    void *handle = NULL;

    printf("%d\n", nvtxRangePushA("load the model"));
    nvtxRangePushA("closed before any call");
    nvtxRangePop();
    cudaFree(NULL);
    cudnnCreate(&handle);
    printf("%d\n", nvtxRangePop());

    printf("%d\n", nvtxRangePushEx(&attributes));
    nvtxRangePushW(L"a wide name leaves the outer one in force");
    for (int i = 0; i < 5; i++)
        cudnnConvolutionForward(handle, &one, &x, NULL, &w, NULL, &(struct convolution){2}, 0, NULL, 0, &one, &x, NULL);
    nvtxRangePop();
    nvtxRangePop();
    return 0;
}
