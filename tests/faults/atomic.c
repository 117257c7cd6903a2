/* atomic FILE: asks for atomic transfers, and prints on how many ranks that failed. */
#include <assert.h>
#include <hdf5.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    int rank, failed;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    hid_t access = H5Pcreate(H5P_FILE_ACCESS);
    assert(H5Pset_fapl_mpio(access, MPI_COMM_WORLD, MPI_INFO_NULL) >= 0);
    hid_t file = H5Fcreate(argv[1], H5F_ACC_TRUNC, H5P_DEFAULT, access);
    assert(file >= 0);
    failed = H5Fset_mpi_atomicity(file, 1) < 0;
    MPI_Allreduce(MPI_IN_PLACE, &failed, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    assert(H5Fclose(file) >= 0 && H5Pclose(access) >= 0);
    if (rank == 0) printf("%d\n", failed);
    return MPI_Finalize();
}
