/* together FILE GROUP [FILE GROUP]...: all ranks add a link to the group, and the last lists the file, before the
 * commit and after it. */
#include "../../capi-tests/walk.h"

int main(int argc, char **argv)
{
    int rank, ranks;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank), MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    hid_t fapl = ranks > 1 ? check_parallel_access(MPI_COMM_WORLD) : H5Pcreate(H5P_FILE_ACCESS);
    for (char **names = argv + 1; *names; names += 2) {
        hid_t file = CHECK(H5Fopen(names[0], H5F_ACC_RDWR, fapl)), group = CHECK(H5Gopen2(file, names[1], H5P_DEFAULT));
        CHECK(H5Lcreate_soft("/", group, "added", H5P_DEFAULT, H5P_DEFAULT));
        if (rank == ranks - 1) walk(file);
        CHECK(H5Fflush(file, H5F_SCOPE_LOCAL));
        if (rank == ranks - 1) walk(file);
        CHECK(H5Gclose(group)), CHECK(H5Fclose(file));
    }
    CHECK(H5Pclose(fapl));
    return MPI_Finalize();
}
