/* far_offsets write|check FILE: a sparse dataset of 15 TB, with a few rows written on either side of each power of
 * two from 2^31 to 2^43 bytes. The ranks' columns interleave. `check` needs no MPI. */
#include "check.h"

enum { WIDTH = 512, ROWS = 6, ROW_BYTES = WIDTH * 8 };

static hid_t select_rows(hid_t dataset, int power, int rank, int ranks)
{
    hid_t space = CHECK(H5Dget_space(dataset));
    CHECK(H5Sselect_hyperslab(space, H5S_SELECT_SET, DIMS((1ull << power) / ROW_BYTES - ROWS / 2, rank), DIMS(1, ranks),
                              DIMS(ROWS, WIDTH / ranks), NULL));
    return space;
}

static long long value(int power, int index)
{
    return (1ll << power) + index;
}

int main(int argc, char **argv)
{
    EXPECT(argc == 3);
    int me = 0, ranks = 1, writing = !strcmp(argv[1], "write");
    static long long values[ROWS * WIDTH];
    hid_t file, dataset;
    if (writing) {
        MPI_Init(&argc, &argv);
        MPI_Comm_rank(MPI_COMM_WORLD, &me);
        MPI_Comm_size(MPI_COMM_WORLD, &ranks);
        file = CHECK(H5Fcreate(argv[2], H5F_ACC_TRUNC, H5P_DEFAULT, check_parallel_access(MPI_COMM_WORLD)));
        hid_t space = CHECK(H5Screate_simple(2, DIMS(15000000000000ull / ROW_BYTES, WIDTH), NULL));
        dataset = CHECK(H5Dcreate2(file, "far", H5T_NATIVE_LLONG, space, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT));
    } else {
        file = CHECK(H5Fopen(argv[2], H5F_ACC_RDONLY, H5P_DEFAULT));
        dataset = CHECK(H5Dopen2(file, "far", H5P_DEFAULT));
    }
    int count = ROWS * WIDTH / ranks;
    hid_t in_memory = CHECK(H5Screate_simple(1, DIMS(count), NULL));
    for (int power = 31; power <= 43; power++) {
        hid_t in_file = select_rows(dataset, power, me, ranks);
        hid_t transfer = writing ? check_transfer(power % 2 ? H5FD_MPIO_COLLECTIVE : H5FD_MPIO_INDEPENDENT) : H5P_DEFAULT;
        for (int i = 0; i < count; i++) values[i] = value(power, i * ranks + me);
        if (writing) CHECK(H5Dwrite(dataset, H5T_NATIVE_LLONG, in_memory, in_file, transfer, values));
        memset(values, 0xff, sizeof values);
        CHECK(H5Dread(dataset, H5T_NATIVE_LLONG, in_memory, in_file, transfer, values));
        for (int i = 0; i < count; i++) EXPECT(values[i] == value(power, i * ranks + me));
    }
    CHECK(H5Dclose(dataset));
    CHECK(H5Fclose(file));
    return writing ? MPI_Finalize() : 0;
}
