/* Preload it to make a waiting rank sleep for NAP_MICROSECONDS where Open MPI would yield. Ranks that spin starve the
 * servers, which share their processors.
 */
#include <stdlib.h>
#include <unistd.h>

static int microseconds = 100;

__attribute__((constructor)) static void read_setting(void)
{
    const char *setting = getenv("NAP_MICROSECONDS");
    if (setting) microseconds = atoi(setting);
}

int sched_yield(void) { return usleep(microseconds); }
