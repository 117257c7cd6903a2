/* Preload it to log what processes do to *.h5 files, and what they print with dprintf, in the order it happens.
 * The log, which RECORD_TO names, is for cut_short.py. Each record is four 64-bit numbers (kind, process, offset,
 * length) and, for a write or a print, that many bytes.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

enum kind { WRITE, RESIZE, SYNC, PRINT };

static void record(enum kind kind, int fd, off64_t offset, const void *data, size_t size)
{
    static int log = -1;
    char link[64], path[4096];
    snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    ssize_t length = readlink(link, path, sizeof path);
    if (kind != PRINT && (length < 3 || memcmp(path + length - 3, ".h5", 3))) return;
    if (log < 0) log = open(getenv("RECORD_TO"), O_WRONLY | O_CREAT | O_APPEND, 0600);
    uint64_t head[] = {kind, getpid(), offset, size};
    if (writev(log, (struct iovec[]){{head, sizeof head}, {(void *)data, size}}, 2) != (ssize_t)(sizeof head + size)) abort();
}

#define NEXT(name) ((__typeof__(name) *)dlsym(RTLD_NEXT, #name))

ssize_t pwrite64(int fd, const void *data, size_t size, off64_t offset)
{
    ssize_t written = NEXT(pwrite64)(fd, data, size, offset);
    if (written > 0) record(WRITE, fd, offset, data, written);
    return written;
}

int ftruncate64(int fd, off64_t size)
{
    record(RESIZE, fd, size, NULL, 0);
    return NEXT(ftruncate64)(fd, size);
}

int fdatasync(int fd)
{
    record(SYNC, fd, 0, NULL, 0);
    return 0;
}

int dprintf(int fd, const char *format, ...)
{
    char text[64];
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    record(PRINT, fd, 0, text, strlen(text));
    return length;
}
