/* metered_disk: preload it to count, slow or sync what a program does through libc to files with .h5 in their paths.
 *
 * METER_DELAY_US   every read, write, lock and change of size first waits this long
 * METER_SYNC       closing a file syncs it
 *
 * At exit a process prints how many such operations it made, and how many were reads or writes that begin or end
 * inside a 4 KiB page.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

static long operations, unaligned;

static int is_metered(int fd) {
    char link[64], path[4096];
    snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    ssize_t length = readlink(link, path, sizeof path);
    return length > 0 && memmem(path, length, ".h5", 3);
}

/* An offset of -1 is the descriptor's own. */
static void meter(int fd, off_t at, size_t size) {
    if (!is_metered(fd)) return;
    operations++;
    unaligned += ((at < 0 ? lseek(fd, 0, SEEK_CUR) : at) | size) % 4096 != 0;
    const char *delay = getenv("METER_DELAY_US");
    if (delay) usleep(atol(delay));
}

static size_t total(const struct iovec *parts, int count) {
    return count ? parts->iov_len + total(parts + 1, count - 1) : 0;
}

#define NEXT(name) ((__typeof__(name) *)dlsym(RTLD_NEXT, #name))
#define WRAP(type, name, parameters, arguments, at, size) \
    type name parameters { return meter(fd, at, size), NEXT(name) arguments; }
#define WRAP_BOTH(type, name, ...) WRAP(type, name, __VA_ARGS__) WRAP(type, name##64, __VA_ARGS__)

WRAP(ssize_t, read, (int fd, void *data, size_t size), (fd, data, size), -1, size)
WRAP(ssize_t, write, (int fd, const void *data, size_t size), (fd, data, size), -1, size)
WRAP_BOTH(ssize_t, pread, (int fd, void *data, size_t size, off_t at), (fd, data, size, at), at, size)
WRAP_BOTH(ssize_t, pwrite, (int fd, const void *data, size_t size, off_t at), (fd, data, size, at), at, size)
WRAP_BOTH(ssize_t, preadv, (int fd, const struct iovec *parts, int n, off_t at), (fd, parts, n, at), at, total(parts, n))
WRAP_BOTH(ssize_t, pwritev, (int fd, const struct iovec *parts, int n, off_t at), (fd, parts, n, at), at, total(parts, n))
WRAP_BOTH(int, ftruncate, (int fd, off_t size), (fd, size), 0, 0)
WRAP_BOTH(int, fallocate, (int fd, int mode, off_t at, off_t size), (fd, mode, at, size), 0, 0)

int fcntl(int fd, int command, ...) {
    va_list rest;
    va_start(rest, command);
    void *argument = va_arg(rest, void *);
    va_end(rest);
    if (command == F_SETLK || command == F_SETLKW) meter(fd, 0, 0);
    return NEXT(fcntl)(fd, command, argument);
}

int close(int fd) {
    if (getenv("METER_SYNC") && is_metered(fd) && fdatasync(fd)) perror("metered_disk: sync"), abort();
    return NEXT(close)(fd);
}

__attribute__((destructor)) static void report(void) {
    if (operations) printf("operations=%ld unaligned=%ld\n", operations, unaligned);
}
