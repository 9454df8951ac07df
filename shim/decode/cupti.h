/* The parts of CUPTI's activity records that have kept their place from CUDA 11 to 13. */
#pragma once

#include <stdint.h>

enum { CS_CUPTI_MEMCPY = 1, CS_CUPTI_MEMSET = 2, CS_CUPTI_KERNEL = 10 };
enum { CS_CUPTI_BUSY = 39, CS_CUPTI_FLUSH_FORCED = 1 };
enum { CS_CUPTI_HOST_TO_DEVICE = 1, CS_CUPTI_DEVICE_TO_HOST, CS_CUPTI_HOST_TO_ARRAY, CS_CUPTI_ARRAY_TO_HOST };

struct cs_cupti_record {
    uint32_t kind;
    uint8_t copy_kind;
    uint64_t bytes; /* of a copy or memset */
    uint64_t start_ns;
    uint64_t end_ns;
    uint8_t kernel_details[72];
    const char *kernel_name;
};
