/* A rank's child makes no MPI call and leaves the job's file alone, however it ends.
 * ranks: 1 2
 * only: h5keel
 */
#include "check.h"
#include <sys/wait.h>
#include <unistd.h>

static int is_child;

/* The library finds these before MPI's own. */
int MPI_Comm_free(MPI_Comm *comm)
{
    if (is_child) _exit(3);
    return PMPI_Comm_free(comm);
}

int MPI_Iprobe(int from, int tag, MPI_Comm comm, int *found, MPI_Status *status)
{
    if (is_child) _exit(4);
    return PMPI_Iprobe(from, tag, comm, found, status);
}

int main(int argc, char **argv)
{
    int rank, status;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    hid_t fapl = check_parallel_access(MPI_COMM_WORLD);
    hid_t file = CHECK(H5Fcreate("job.h5", H5F_ACC_TRUNC, H5P_DEFAULT, fapl));
    for (int way = 0; way < 4; way++) {
        char name[32];
        snprintf(name, sizeof name, "group %d", way);
        CHECK(H5Gclose(CHECK(H5Gcreate2(file, name, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT))));
        if (fork() == 0) {
            is_child = 1;
            if (way == 1) CHECK(H5Fclose(file)), CHECK(H5Pclose(fapl));
            if (way == 2) CHECK(H5close());
            if (way == 3) {
                FAILS(H5Gcreate2(file, "child", H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT));
                FAILS(H5Fflush(file, H5F_SCOPE_LOCAL));
                FAILS(H5Fopen("job.h5", H5F_ACC_RDONLY, fapl));
                snprintf(name, sizeof name, "child%d.h5", rank);
                CHECK(H5Fclose(CHECK(H5Fcreate(name, H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT))));
            }
            exit(0);
        }
        EXPECT(wait(&status) > 0 && status == 0);
    }
    CHECK(H5Fclose(file));
    H5G_info_t info;
    file = CHECK(H5Fopen("job.h5", H5F_ACC_RDONLY, fapl));
    CHECK(H5Gget_info(file, &info));
    EXPECT(info.nlinks == 4);
    CHECK(H5Fclose(file)), CHECK(H5Pclose(fapl));
    MPI_Finalize();
    return 0;
}
