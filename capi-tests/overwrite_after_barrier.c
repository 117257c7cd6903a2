/* Rank 0 lays a file out serially, so its datasets have no storage. One rank then writes all of each, and after a
 * barrier every rank writes its own part over that. The later writes win.
 * ranks: 2 3
 * only: h5keel
 */
#include "check.h"

enum { EACH = 5, MOST = 3 * EACH };
static const char *const names[] = {"contiguous", "chunked", "deflated"};

int main(int argc, char **argv)
{
    int me, ranks, values[MOST];
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &me);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    hid_t access = check_parallel_access(MPI_COMM_WORLD), part = CHECK(H5Screate_simple(1, DIMS(EACH), NULL));
    hid_t space = CHECK(H5Screate_simple(1, DIMS(EACH * ranks), NULL));
    CHECK(H5Sselect_hyperslab(space, H5S_SELECT_SET, DIMS(EACH * me), NULL, DIMS(EACH), NULL));
    for (int first = 0; first < ranks; first++) {
        if (me == 0) {
            hid_t file = CHECK(H5Fcreate("late.h5", H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT));
            hid_t creation = CHECK(H5Pcreate(H5P_DATASET_CREATE));
            for (int n = 0; n < 3; n++) {
                if (n == 1) CHECK(H5Pset_chunk(creation, 1, DIMS(4)));
                if (n == 2) CHECK(H5Pset_deflate(creation, 1));
                CHECK(H5Dclose(CHECK(H5Dcreate2(file, names[n], H5T_NATIVE_INT, space, H5P_DEFAULT, creation, H5P_DEFAULT))));
            }
            CHECK(H5Fclose(file));
        }
        MPI_Barrier(MPI_COMM_WORLD);
        hid_t file = CHECK(H5Fopen("late.h5", H5F_ACC_RDWR, access));
        for (int n = 0; n < 3; n++) {
            hid_t dataset = CHECK(H5Dopen2(file, names[n], H5P_DEFAULT));
            memset(values, 0xff, sizeof values);
            if (me == first) CHECK(H5Dwrite(dataset, H5T_NATIVE_INT, H5S_ALL, H5S_ALL, H5P_DEFAULT, values));
            MPI_Barrier(MPI_COMM_WORLD);
            for (int i = 0; i < EACH; i++) values[i] = EACH * me + i;
            CHECK(H5Dwrite(dataset, H5T_NATIVE_INT, part, space, H5P_DEFAULT, values));
            CHECK(H5Dread(dataset, H5T_NATIVE_INT, H5S_ALL, H5S_ALL, check_transfer(H5FD_MPIO_COLLECTIVE), values));
            for (int i = 0; i < EACH * ranks; i++) EXPECT(values[i] == i);
            CHECK(H5Dclose(dataset));
        }
        CHECK(H5Fclose(file));
    }
    return MPI_Finalize();
}
