/* A plugin that calls a runtime without linking one, and so borrows whichever its host has opened. */
#include "fake.h"

int runtime_version(void);

int runtime_version(void)
{
    int version = 0;

    return cudaGetDeviceCount(&version) ? -1 : version;
}
