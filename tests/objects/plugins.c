/* plugins write|read FILE [FILTER[,VALUE]...]...: a dataset for each filter, named as the filter is given. On several
 * ranks each takes every so-manyth row. "read" checks the values. See plugins.py, which does the same on stock. */
#include "../../capi-tests/check.h"

#define P H5P_DEFAULT

enum { ROWS = 96, COLUMNS = 128 };

static hid_t create(hid_t file, const char *filter, hid_t space)
{
    unsigned values[16];
    size_t count = 0;
    char *rest;
    int id = strtol(filter, &rest, 10);
    while (*rest) values[count++] = strtoul(rest + 1, &rest, 10);
    hid_t dcpl = H5Pcreate(H5P_DATASET_CREATE);
    CHECK(H5Pset_chunk(dcpl, 2, DIMS(32, 64))), CHECK(H5Pset_filter(dcpl, id, H5Z_FLAG_MANDATORY, count, values));
    hid_t dataset = CHECK(H5Dcreate2(file, filter, H5T_NATIVE_FLOAT, space, P, dcpl, P));
    return H5Pclose(dcpl), dataset;
}

int main(int argc, char **argv)
{
    static float wanted[ROWS][COLUMNS], found[ROWS][COLUMNS];
    int rank, ranks, writes = !strcmp(argv[1], "write");
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank), MPI_Comm_size(MPI_COMM_WORLD, &ranks);

    /* A plugin may load a stock library of another release, before anything has asked which release is ours. */
    for (int i = 3; i < argc; i++) EXPECT(H5Zfilter_avail(atoi(argv[i])) > 0);
    unsigned major, minor, patch;
    CHECK(H5get_libversion(&major, &minor, &patch)), EXPECT(major == H5_VERS_MAJOR && minor == H5_VERS_MINOR);

    hid_t fapl = ranks > 1 ? check_parallel_access(MPI_COMM_WORLD) : H5Pcreate(H5P_FILE_ACCESS);
    hid_t dxpl = ranks > 1 ? check_transfer(H5FD_MPIO_COLLECTIVE) : P, space = H5Screate_simple(2, DIMS(ROWS, COLUMNS), NULL);
    hid_t file = CHECK(writes ? H5Fcreate(argv[2], H5F_ACC_TRUNC, P, fapl) : H5Fopen(argv[2], H5F_ACC_RDONLY, fapl));
    CHECK(H5Sselect_hyperslab(space, H5S_SELECT_SET, DIMS(rank, 0), DIMS(ranks, 1), DIMS(ROWS / ranks, COLUMNS), NULL));
    for (int row = rank; row < ROWS; row += ranks)
        for (int column = 0; column < COLUMNS; column++) wanted[row][column] = row + column / 8;
    for (int i = 3; i < argc; i++) {
        hid_t dataset = writes ? create(file, argv[i], space) : CHECK(H5Dopen2(file, argv[i], P));
        memset(found, 0, sizeof found);
        if (writes) CHECK(H5Dwrite(dataset, H5T_NATIVE_FLOAT, space, space, dxpl, wanted));
        CHECK(H5Dread(dataset, H5T_NATIVE_FLOAT, space, space, dxpl, found)), EXPECT(!memcmp(found, wanted, sizeof found));
        CHECK(H5Dclose(dataset));
    }
    CHECK(H5Fclose(file)), CHECK(H5Pclose(fapl));
    return MPI_Finalize();
}
