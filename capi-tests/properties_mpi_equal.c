/* Two access lists that were given the same ranks and the same hints are equal.
 * ranks: 1 2
 * stock: 2
 */
#include "parallel.h"

static hid_t list_with(const char *first, const char *second)
{
    MPI_Info info;
    MPI_Info_create(&info);
    MPI_Info_set(info, first, "1");
    MPI_Info_set(info, second, "1");
    hid_t fapl = CHECK(H5Pcreate(H5P_FILE_ACCESS));
    CHECK(H5Pset_fapl_mpio(fapl, MPI_COMM_WORLD, info));
    MPI_Info_free(&info);
    return fapl;
}

int main(void)
{
    start_ranks();
    hid_t one = check_parallel_access(MPI_COMM_WORLD), twin = check_parallel_access(MPI_COMM_WORLD);
    hid_t alone = check_parallel_access(MPI_COMM_SELF);
    EXPECT(H5Pequal(one, twin) == 1);
    EXPECT(H5Pequal(one, alone) == (ranks == 1));
    EXPECT(H5Pequal(list_with("a", "b"), list_with("a", "c")) == 0);
    EXPECT(H5Pequal(list_with("a", "b"), list_with("b", "a")) == 1);
    H5close();
    return MPI_Finalize();
}
