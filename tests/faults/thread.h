/* Holds back, slows or refuses the writes of h5keel's thread, so that no test depends on who is faster. */
#define _GNU_SOURCE
#include "job.h"
#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <unistd.h>

#define P H5P_DEFAULT
static atomic_int is_held, is_refused, is_slowed = 1, thread_writes;

/* It takes the place of the C library's. A write of 8 bytes moves the end of the file, under a lock that all need. */
ssize_t pwrite64(int fd, const void *bytes, size_t len, off64_t offset)
{
    if (syscall(SYS_gettid) != getpid() && len != 8) {
        if (is_slowed) usleep(len > 4096 ? 10000 : 200);
        while (is_held) usleep(200);
        thread_writes++;
        if (is_refused && len > 1) return errno = ENOSPC, -1;
    }
    return syscall(SYS_pwrite64, fd, bytes, len, offset);
}

static inline void barrier(void) { ranks_where(0); }

static inline int is_marked_closed(const char *path)
{
    unsigned char superblock[12];
    int fd = open(path, O_RDONLY);
    EXPECT(read(fd, superblock, sizeof superblock) == sizeof superblock && close(fd) == 0);
    return superblock[11] == 0;
}
