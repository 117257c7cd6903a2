/* Starts and ends MPI for `h5keel selftest`. It is built with the installation's MPI compiler, and so brings that MPI along. */
#include <mpi.h>
#include <stddef.h>

/* Returns 0 if MPI now runs. The command has a second thread, which never calls MPI. */
int h5keel_start_mpi(int *rank, int *ranks, char *version)
{
    int level, length;
    return MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &level) || MPI_Comm_rank(MPI_COMM_WORLD, rank) ||
           MPI_Comm_size(MPI_COMM_WORLD, ranks) || MPI_Get_library_version(version, &length);
}

void h5keel_end_mpi(void) { MPI_Finalize(); }
