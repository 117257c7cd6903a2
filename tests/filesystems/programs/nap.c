/* Preload it to make a waiting rank sleep for NAP_MICROSECONDS where Open MPI would yield. Ranks that spin starve the
 * servers, which share their processors.
 *
 * A rank sleeps only once it has waited for the time of many naps. Otherwise each nap would make its peer nap, and every
 * message would take that long.
 */
#define _GNU_SOURCE
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

enum { NAPS_OF_PATIENCE = 10 };

static int microseconds = 100;
static _Thread_local long waiting_since, last;

__attribute__((constructor)) static void read_setting(void)
{
    const char *setting = getenv("NAP_MICROSECONDS");
    if (setting) microseconds = atoi(setting);
}

static long now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000 + time.tv_nsec / 1000;
}

int sched_yield(void)
{
    if (now() - last > microseconds) waiting_since = now();
    int is_idle = now() - waiting_since > NAPS_OF_PATIENCE * microseconds;
    int status = is_idle ? usleep(microseconds) : (int)syscall(SYS_sched_yield);
    last = now();
    return status;
}

/* Open MPI sends to another client with this call. A rank that has just sent begins a new wait. */
ssize_t writev(int file, const struct iovec *parts, int count)
{
    waiting_since = now();
    return syscall(SYS_writev, file, parts, count);
}
