/* A parallel file that is mounted stays open without its identifier, and closes with the file above it.
 * ranks: 1 2
 */
#include "check.h"

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    hid_t fapl = check_parallel_access(MPI_COMM_WORLD);
    hid_t top = CHECK(H5Fcreate("top.h5", H5F_ACC_TRUNC, H5P_DEFAULT, fapl));
    hid_t below = CHECK(H5Fcreate("below.h5", H5F_ACC_TRUNC, H5P_DEFAULT, fapl));
    CHECK(H5Gclose(CHECK(H5Gcreate2(top, "point", H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT))));
    CHECK(H5Fmount(top, "point", below, H5P_DEFAULT));
    CHECK(H5Fclose(below));
    CHECK(H5Gclose(CHECK(H5Gcreate2(top, "point/new", H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT))));
    CHECK(H5Fclose(top));
    below = CHECK(H5Fopen("below.h5", H5F_ACC_RDWR, fapl));
    SHOW(H5Lexists(below, "new", H5P_DEFAULT));
    CHECK(H5Fclose(below)), CHECK(H5Pclose(fapl));
    return MPI_Finalize();
}
