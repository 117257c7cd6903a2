/* A virtual dataset in a parallel file, over a file of each rank's and over a dataset beside it.
 * ranks: 1 2 3
 * only: h5keel */
#include "cause.h"
#include "parallel.h"

static hid_t create(hid_t file, const char *name, hid_t space, hid_t dcpl)
{
    return CHECK(H5Dcreate2(file, name, H5T_NATIVE_INT, space, H5P_DEFAULT, dcpl, H5P_DEFAULT));
}

int main(void)
{
    char name[32];
    int found[3][3];
    start_ranks();
    hid_t pair = CHECK(H5Screate_simple(1, DIMS(2), NULL)), column = CHECK(H5Screate_simple(1, DIMS(ranks), NULL));
    snprintf(name, sizeof name, "rank%d.h5", rank);
    hid_t file = CHECK(H5Fcreate(name, H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT));
    hid_t dataset = create(file, "own", pair, H5P_DEFAULT);
    CHECK(H5Dwrite(dataset, H5T_NATIVE_INT, H5S_ALL, H5S_ALL, H5P_DEFAULT, (int[]){10 * rank, 10 * rank + 1}));
    CHECK(H5Dclose(dataset));
    CHECK(H5Fclose(file));

    hid_t whole = CHECK(H5Screate_simple(2, DIMS(ranks, 3), NULL)), dcpl = CHECK(H5Pcreate(H5P_DATASET_CREATE));
    hid_t packed = CHECK(H5Pcopy(dcpl)), looped = CHECK(H5Pcopy(dcpl)), dxpl = check_transfer(H5FD_MPIO_COLLECTIVE);
    for (int owner = 0; owner < ranks; owner++) {
        snprintf(name, sizeof name, "rank%d.h5", owner);
        CHECK(H5Sselect_hyperslab(whole, H5S_SELECT_SET, DIMS(owner, 0), NULL, DIMS(1, 2), NULL));
        CHECK(H5Pset_virtual(dcpl, whole, name, "own", pair));
    }
    CHECK(H5Sselect_hyperslab(whole, H5S_SELECT_SET, DIMS(0, 2), NULL, DIMS(ranks, 1), NULL));
    CHECK(H5Pset_virtual(dcpl, whole, ".", "beside", column));
    CHECK(H5Pset_chunk(packed, 1, DIMS(ranks)));
    CHECK(H5Pset_deflate(packed, 1));
    file = open_together("joined.h5", H5F_ACC_TRUNC), dataset = create(file, "all", whole, dcpl);
    CHECK(H5Dclose(create(file, "beside", column, packed)));

    CHECK(H5Sselect_elements(whole, H5S_SELECT_SET, 1, DIMS(rank, 2)));
    CHECK(H5Dwrite(dataset, H5T_NATIVE_INT, H5S_BLOCK, whole, dxpl, &(int){10 * rank + 2}));
    CHECK(H5Dread(dataset, H5T_NATIVE_INT, H5S_ALL, H5S_ALL, dxpl, found));
    for (int i = 0; i < 3 * ranks; i++) EXPECT(found[i / 3][i % 3] == 10 * (i / 3) + i % 3);
    CHECK(H5Sselect_elements(whole, H5S_SELECT_SET, 3, DIMS(rank, 2, 0, 1, rank, 0)));
    CHECK(H5Dread(dataset, H5T_NATIVE_INT, H5S_BLOCK, whole, H5P_DEFAULT, found[0]));
    EXPECT(found[0][0] == 10 * rank + 2 && found[0][1] == 1 && found[0][2] == 10 * rank);
    FAILS_WITH("null pointer",
               H5Dread(dataset, H5T_NATIVE_INT, H5S_ALL, H5S_ALL, dxpl, rank == ranks - 1 ? NULL : found));
    CHECK(H5Dclose(dataset));
    CHECK(H5Fclose(file));

    CHECK(H5Pset_virtual(looped, pair, ".", "loop", pair));
    file = open_together("looped", H5F_ACC_TRUNC), dataset = create(file, "loop", pair, looped);
    FAILS_WITH("its own source", H5Dread(dataset, H5T_NATIVE_INT, H5S_ALL, H5S_ALL, dxpl, found));
    CHECK(H5Dclose(dataset));
    CHECK(H5Fclose(file));
    MPI_Finalize();
    return 0;
}
