/* Independent writes through a filter reach a parallel file, even if the filter is unregistered before it is closed.
 * ranks: 1 2
 * only: h5keel
 */
#include "unregistering.h"

int main(int argc, char **argv)
{
    int me, ranks;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &me);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    write_and_unregister(check_parallel_access(MPI_COMM_WORLD), H5Z_FLAG_MANDATORY, me, ranks);
    return MPI_Finalize();
}
