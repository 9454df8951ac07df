/* Preloaded, it makes each growth of a file take 7 ms. */
#include "fake.h"

#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

int posix_fallocate(int fd, off_t offset, off_t len)
{
    fake_delay_ms(7);
    return syscall(SYS_fallocate, fd, 0, offset, len) ? -1 : 0;
}
