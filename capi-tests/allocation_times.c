/* Chunks are allocated when the creation list says so, with filters too.
 * ranks: 1 3
 * stock: 2 */
#include "parallel.h"

static void tell(const char *name, const char *when, hid_t dataset)
{
    H5D_space_status_t status;
    hsize_t chunks;
    CHECK(H5Dget_space_status(dataset, &status)), CHECK(H5Dget_num_chunks(dataset, H5S_ALL, &chunks));
    printf("%s, %s: status %d, %d chunks\n", name, when, status, (int)chunks);
}

static void try(hid_t file, hid_t dxpl, const char *name, H5D_alloc_time_t time, int is_filtered)
{
    int found[7][5];
    hid_t dcpl = CHECK(H5Pcreate(H5P_DATASET_CREATE)), space = CHECK(H5Screate_simple(2, DIMS(4, 3), DIMS(7, 5)));
    CHECK(H5Pset_chunk(dcpl, 2, DIMS(2, 2))), CHECK(H5Pset_alloc_time(dcpl, time));
    CHECK(H5Pset_fill_value(dcpl, H5T_NATIVE_INT, &(int){-3}));
    if (is_filtered) CHECK(H5Pset_deflate(dcpl, 1)), CHECK(H5Pset_fletcher32(dcpl));
    hid_t dataset = CHECK(H5Dcreate2(file, name, H5T_NATIVE_INT, space, H5P_DEFAULT, dcpl, H5P_DEFAULT));
    tell(name, "created", dataset);

    CHECK(H5Sselect_hyperslab(space, H5S_SELECT_SET, DIMS(2, 1), NULL, DIMS(1, 1), NULL));
    CHECK(H5Dwrite(dataset, H5T_NATIVE_INT, H5S_BLOCK, space, dxpl, &(int){21}));
    tell(name, "written", dataset);
    CHECK(H5Fflush(file, H5F_SCOPE_LOCAL)), CHECK(H5Dset_extent(dataset, DIMS(7, 5)));
    tell(name, "extended", dataset);

    CHECK(H5Dread(dataset, H5T_NATIVE_INT, H5S_ALL, H5S_ALL, dxpl, found));
    for (int i = 0; i < 35; i++) EXPECT(found[i / 5][i % 5] == (i == 11 ? 21 : -3));
    CHECK(H5Dclose(dataset)), CHECK(H5Sclose(space)), CHECK(H5Pclose(dcpl));
}

static void try_filtered(hid_t file, hid_t dxpl)
{
    try(file, dxpl, "early", H5D_ALLOC_TIME_EARLY, 1);
    try(file, dxpl, "late", H5D_ALLOC_TIME_LATE, 1);
    try(file, dxpl, "incremental", H5D_ALLOC_TIME_INCR, 1);
    CHECK(H5Fclose(file));
}

int main(void)
{
    start_ranks();
    if (ranks > 1) {
        try_filtered(open_together("parallel.h5", H5F_ACC_TRUNC), check_transfer(H5FD_MPIO_COLLECTIVE));
    } else {
        hid_t file = CHECK(H5Fcreate("serial.h5", H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT));
        try(file, H5P_DEFAULT, "late and plain", H5D_ALLOC_TIME_LATE, 0);
        try_filtered(file, H5P_DEFAULT);
    }
    return MPI_Finalize();
}
