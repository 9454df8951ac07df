/* Maps a log that a planner shares with the processes of its run. */
#pragma once

#include <fcntl.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

/* NULL unless the variable names a file of this size that begins with the magic: it may outlive its planner, and then
 * name anything. open() is avoided because the caller may have hooked it. */
static inline void *cs_map_shared_log(const char *variable, size_t bytes, uint64_t magic)
{
    const char *path = getenv(variable);
    struct stat status;

    if (!path || stat(path, &status) || !S_ISREG(status.st_mode) || (size_t)status.st_size != bytes)
        return NULL;
    int descriptor = (int)syscall(SYS_openat, AT_FDCWD, path, O_RDWR | O_CLOEXEC);
    if (descriptor < 0)
        return NULL;
    uint64_t *mapped = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
    close(descriptor);
    return mapped != MAP_FAILED && *mapped == magic ? mapped : NULL;
}
