/* Linked into a program, this makes its MPI give a name that h5keel does not know. */
#include <stdio.h>

int MPI_Get_library_version(char *version, int *length)
{
    *length = sprintf(version, "Site MPI 1.0");
    return 0;
}
