#include "call/rehearsable.h"

#include "call/loggers.h"

/* What lies in no object is a kernel's handle, whose stub an earlier call has named. */
static void log_kernel(const struct cs_call *call, unsigned place)
{
    uintptr_t stub = cs_argument_at(call, place);
    struct cs_object module;

    if (!cs_call_log_is_new(cs_mix(CS_SEEN_STUB, stub)) || !cs_object_at(stub, &module))
        return;
    struct cs_kernel_stub kernel = {.module = cs_log_library(call, &module), .offset = stub - module.base};
    cs_call_log_put(CS_HEADING(call, CS_LOGGED_KERNEL, cs_log_called_library(call)), &kernel, sizeof kernel, NULL, 0);
}

static void log_reset(const struct cs_call *call, unsigned unused)
{
    (void)unused;
    cs_call_log_put(CS_HEADING(call, CS_LOGGED_RESET, 0), NULL, 0, NULL, 0);
}

static const struct cs_logger cuda_loggers[] = {
    {"cudaLaunchKernel", log_kernel, 0},
    {"cudaLaunchCooperativeKernel", log_kernel, 0},
    {"cudaLaunchKernelExC", log_kernel, 1},
    {"__cudaGetKernel", log_kernel, 1},
    {"cudaFuncGetAttributes", log_kernel, 1},
    {"cudaFuncSetAttribute", log_kernel, 0},
    {"cudaDeviceReset", log_reset, 0},
    {"cuDevicePrimaryCtxReset_v2", log_reset, 0},
    {0},
};

CS_COLD void cs_log_if_rehearsable(const struct cs_call *call)
{
    const struct cs_logger *const tables[] = {cuda_loggers, cs_cudnn_loggers, cs_cublas_loggers};

    if (call->key.status || !call->slot->library || !cs_call_log_is_open())
        return;
    for (size_t i = 0; i < CS_COUNT(tables); i++)
        for (const struct cs_logger *logger = tables[i]; logger->name; logger++)
            if (!strcmp(call->slot->api->name, logger->name))
                logger->log(call, logger->place);
}
