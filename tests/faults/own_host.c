/* Preload it to put a rank on the host that CLIENT names. */
#include <stdio.h>
#include <stdlib.h>

int MPI_Get_processor_name(char *name, int *length)
{
    *length = sprintf(name, "%s", getenv("CLIENT"));
    return 0;
}
