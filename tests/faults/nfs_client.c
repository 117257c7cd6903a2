/* Preload it to make a rank look like an NFS client: its host is named by CLIENT, and so is the mount point. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <linux/magic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/vfs.h>

int statfs(const char *path, struct statfs *facts)
{
    int result = ((__typeof__(statfs) *)dlsym(RTLD_NEXT, "statfs"))(path, facts);
    if (result == 0 && strstr(path, getenv("CLIENT"))) facts->f_type = NFS_SUPER_MAGIC;
    return result;
}

int MPI_Get_processor_name(char *name, int *length)
{
    *length = sprintf(name, "%s", getenv("CLIENT"));
    return 0;
}
