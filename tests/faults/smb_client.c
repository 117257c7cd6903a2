/* Preload it to make files look like those of an SMB mount, where no write passes a shared lock. See flock(2). */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <string.h>
#include <sys/file.h>
#include <sys/vfs.h>
#include <unistd.h>

static int locked = -1;

int statfs(const char *path, struct statfs *facts)
{
    int result = ((__typeof__(statfs) *)dlsym(RTLD_NEXT, "statfs"))(path, facts);
    char here[4096];
    if (result == 0 && strstr(path, getcwd(here, sizeof here))) facts->f_type = 0xFE534D42;
    return result;
}

int flock(int fd, int operation)
{
    locked = operation & LOCK_SH ? fd : -1;
    return 0;
}

ssize_t pwrite64(int fd, const void *data, size_t size, off64_t offset)
{
    if (fd == locked) return errno = EACCES, -1;
    return ((__typeof__(pwrite64) *)dlsym(RTLD_NEXT, "pwrite64"))(fd, data, size, offset);
}
