/* A preload that stands in for a bad file system. FAULT names which. */
#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#define DISK_BYTES (64 << 10)

static bool is_fault(const char *name)
{
    const char *fault = getenv("FAULT");

    return fault && !strcmp(fault, name);
}

int posix_fallocate(int descriptor, off_t offset, off_t bytes)
{
    if (is_fault("full") || (is_fault("fills") && offset + bytes > DISK_BYTES))
        return ENOSPC;
    return ftruncate(descriptor, offset + bytes) ? errno : 0;
}

void *mmap(void *address, size_t bytes, int protection, int flags, int descriptor, off_t offset)
{
    if (flags & MAP_SHARED && is_fault("unshared")) {
        errno = ENODEV;
        return MAP_FAILED;
    }
    return (void *)syscall(SYS_mmap, address, bytes, protection, flags, descriptor, offset);
}

int mkdir(const char *path, mode_t mode)
{
    if (is_fault("read-only")) {
        errno = EROFS;
        return -1;
    }
    return (int)syscall(SYS_mkdir, path, mode);
}
