/* Built with the installation's MPI compiler, this brings that MPI along when `h5keel selftest` loads it. */
#include <mpi.h>

int h5keel_needs_mpi(int *flag) { return MPI_Initialized(flag); }
