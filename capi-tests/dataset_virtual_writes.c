/* Ranks write through a virtual dataset to sources that nobody has open, and that they all share.
 * ranks: 1 2 3
 * only: h5keel */
#include "cause.h"
#include "parallel.h"
#include <glob.h>

enum { SOURCES = 4, WIDTH = 12, ROUNDS = 12 };

static const char *const names[SOURCES] = {"plain.h5", "chunked.h5", "deflated.h5", "nested.h5"};

static hid_t create(hid_t file, hid_t space, hid_t dcpl)
{
    return CHECK(H5Dcreate2(file, "u", H5T_NATIVE_INT, space, H5P_DEFAULT, dcpl, H5P_DEFAULT));
}

/* None has storage yet. The last is itself virtual. */
static void make_source(const char *name, int kind, hid_t row)
{
    hid_t file = CHECK(H5Fcreate(name, H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT)), dcpl = H5Pcreate(H5P_DATASET_CREATE);
    if (kind == 1 || kind == 2) CHECK(H5Pset_chunk(dcpl, 1, DIMS(5)));
    if (kind == 2) CHECK(H5Pset_deflate(dcpl, 1));
    if (kind == 3) CHECK(H5Pset_virtual(dcpl, row, "below.h5", "u", row));
    CHECK(H5Dclose(create(file, row, dcpl))), CHECK(H5Fclose(file));
}

static int value(int round, int row, int column)
{
    return 1000 * round + 100 * row + column;
}

/* Checks the columns of the rank `owner`, or all if that is negative. */
static void expect_round(hid_t dataset, hid_t dxpl, int round, int owner)
{
    int found[SOURCES][WIDTH];
    CHECK(H5Dread(dataset, H5T_NATIVE_INT, H5S_ALL, H5S_ALL, dxpl, found));
    for (int i = 0; i < SOURCES * WIDTH; i++) {
        int row = i / WIDTH, column = i % WIDTH;
        if (owner < 0 || column % ranks == owner) EXPECT(found[row][column] == value(round, row, column));
    }
}

int main(void)
{
    int mine[SOURCES][WIDTH];
    start_ranks();
    hid_t row = H5Screate_simple(1, DIMS(WIDTH), NULL), whole = H5Screate_simple(2, DIMS(SOURCES, WIDTH), NULL);
    hid_t dcpl = H5Pcreate(H5P_DATASET_CREATE), together = check_transfer(H5FD_MPIO_COLLECTIVE);
    if (rank == 0) make_source("below.h5", 2, row);
    for (int source = 0; source < SOURCES; source++) {
        if (rank == 0) make_source(names[source], source, row);
        CHECK(H5Sselect_hyperslab(whole, H5S_SELECT_SET, DIMS(source, 0), NULL, DIMS(1, WIDTH), NULL));
        CHECK(H5Pset_virtual(dcpl, whole, names[source], "u", row));
    }
    hid_t file = open_together("joined.h5", H5F_ACC_TRUNC), dataset = create(file, whole, dcpl);

    /* The ranks' elements alternate, so every chunk has some of each. */
    CHECK(H5Sselect_hyperslab(whole, H5S_SELECT_SET, DIMS(0, rank), DIMS(1, ranks), DIMS(SOURCES, WIDTH / ranks), NULL));
    for (int round = 1; round <= ROUNDS; round++) {
        hid_t dxpl = round % 3 ? H5P_DEFAULT : together;
        for (int i = 0; i < SOURCES * WIDTH; i++) mine[i / WIDTH][i % WIDTH] = value(round, i / WIDTH, i % WIDTH);
        CHECK(H5Dwrite(dataset, H5T_NATIVE_INT, whole, whole, dxpl, mine));
        expect_round(dataset, H5P_DEFAULT, round, rank);
        MPI_Barrier(MPI_COMM_WORLD);
        expect_round(dataset, dxpl, round, -1);
        MPI_Barrier(MPI_COMM_WORLD);
    }
    /* One rank's failure reaches all, and keeps no source from the others. */
    FAILS_WITH("null pointer", H5Dwrite(dataset, H5T_NATIVE_INT, whole, whole, together, rank ? mine : NULL));
    CHECK(H5Dwrite(dataset, H5T_NATIVE_INT, whole, whole, together, mine));
    CHECK(H5Dclose(dataset)), CHECK(H5Fclose(file));

    file = open_together("joined.h5", H5F_ACC_RDONLY), dataset = CHECK(H5Dopen2(file, "u", H5P_DEFAULT));
    FAILS(H5Dwrite(dataset, H5T_NATIVE_INT, whole, whole, H5P_DEFAULT, mine));
    expect_round(dataset, together, ROUNDS, -1);
    CHECK(H5Dclose(dataset)), CHECK(H5Fclose(file));

    glob_t left;
    EXPECT(glob("*.h5.*", 0, NULL, &left) == GLOB_NOMATCH);
    return MPI_Finalize();
}
