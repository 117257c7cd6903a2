/* Ranks that read a sparse dataset with no fill value together keep their own values where nothing is stored, even
 * if that leaves one of them nothing to read.
 * ranks: 2 3
 * stock: 2
 */
#include "check.h"

enum { EACH = 8, MINE = -7 };

int main(int argc, char **argv)
{
    int me, ranks, values[EACH];
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &me);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    hid_t space = CHECK(H5Screate_simple(1, DIMS(EACH * ranks), NULL));
    if (me == 0) {
        /* The name hides the file from h5dump, which would print its own unset buffer. */
        hid_t file = CHECK(H5Fcreate("sparse.dat", H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT));
        hid_t dcpl = CHECK(H5Pcreate(H5P_DATASET_CREATE));
        CHECK(H5Pset_chunk(dcpl, 1, DIMS(2)));
        CHECK(H5Pset_fill_time(dcpl, H5D_FILL_TIME_NEVER));
        hid_t dataset = CHECK(H5Dcreate2(file, "data", H5T_NATIVE_INT, space, H5P_DEFAULT, dcpl, H5P_DEFAULT));
        CHECK(H5Sselect_hyperslab(space, H5S_SELECT_SET, DIMS(2), NULL, DIMS(4), NULL));
        CHECK(H5Dwrite(dataset, H5T_NATIVE_INT, space, space, H5P_DEFAULT, (int[]){0, 1, 2, 3, 4, 5}));
        CHECK(H5Dclose(dataset));
        CHECK(H5Fclose(file));
    }
    MPI_Barrier(MPI_COMM_WORLD);

    hid_t file = CHECK(H5Fopen("sparse.dat", H5F_ACC_RDONLY, check_parallel_access(MPI_COMM_WORLD)));
    hid_t dataset = CHECK(H5Dopen2(file, "data", H5P_DEFAULT));
    hid_t memory = CHECK(H5Screate_simple(1, DIMS(EACH), NULL));
    for (int turn = 0; turn < ranks; turn++) {
        int first = (me + turn) % ranks * EACH;
        for (int i = 0; i < EACH; i++) values[i] = MINE;
        CHECK(H5Sselect_hyperslab(space, H5S_SELECT_SET, DIMS(first), NULL, DIMS(EACH), NULL));
        CHECK(H5Dread(dataset, H5T_NATIVE_INT, memory, space, check_transfer(H5FD_MPIO_COLLECTIVE), values));
        for (int i = first; i < first + EACH; i++) EXPECT(values[i - first] == (i >= 2 && i < 6 ? i : MINE));
    }
    CHECK(H5Dclose(dataset));
    CHECK(H5Fclose(file));
    return MPI_Finalize();
}
