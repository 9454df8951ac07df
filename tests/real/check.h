#pragma once

#include <stdio.h>
#include <stdlib.h>

#define CHECK(call) check(#call, call)

static inline void check(const char *call, int status)
{
    if (status) {
        fprintf(stderr, "%s: status %d\n", call, status);
        exit(1);
    }
}
