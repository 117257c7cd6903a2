/* Ranks write boxes of short rows independently, as openPMD does, among whole planes, single elements and collective
 * writes. After each barrier every way of reading gives the latest values, and in the end the file holds them.
 * That is tried as on a local disk, where ranks take turns, and as on a shared one, where they gather their rows.
 * ranks: 1 2 3
 * only: h5keel
 */
#include "parallel.h"
#include <glob.h>

enum { SIDE = 32, CHUNK = 16, TURNS = 48 };

static int expected[SIDE][SIDE][SIDE], buffer[SIDE][SIDE][SIDE];

/* All ranks draw the same numbers. */
static int draw(int below)
{
    static unsigned state = 1;
    state = state * 1103515245 + 12345;
    return (state >> 16) % below;
}

/* Only the `writer` selects anything. */
static void put(hid_t dataset, int writer, const hsize_t *start, const hsize_t *count, int value, hid_t dxpl)
{
    for (hsize_t z = start[0]; z < start[0] + count[0]; z++)
        for (hsize_t y = start[1]; y < start[1] + count[1]; y++)
            for (hsize_t x = start[2]; x < start[2] + count[2]; x++) buffer[z][y][x] = expected[z][y][x] = value + x;
    if (rank != writer && dxpl == H5P_DEFAULT) return;
    hid_t space = CHECK(H5Dget_space(dataset));
    CHECK(rank == writer ? H5Sselect_hyperslab(space, H5S_SELECT_SET, start, NULL, count, NULL) : H5Sselect_none(space));
    CHECK(H5Dwrite(dataset, H5T_NATIVE_INT, space, space, dxpl, buffer));
    CHECK(H5Sclose(space));
}

static void verify(hid_t dataset)
{
    memset(buffer, 0xff, sizeof buffer);
    CHECK(H5Dread(dataset, H5T_NATIVE_INT, H5S_ALL, H5S_ALL, H5P_DEFAULT, buffer));
    EXPECT(!memcmp(buffer, expected, sizeof buffer));
}

static void verify_chunk(hid_t dataset)
{
    static int chunk[CHUNK][CHUNK][CHUNK];
    uint32_t mask;
    hsize_t chunks;
    hid_t space = CHECK(H5Dget_space(dataset));
    CHECK(H5Dget_num_chunks(dataset, space, &chunks));
    CHECK(H5Sclose(space));
    EXPECT(chunks == 8);
    CHECK(H5Dread_chunk1(dataset, H5P_DEFAULT, DIMS(0, CHUNK, 0), &mask, chunk));
    for (int z = 0; z < CHUNK; z++)
        for (int y = 0; y < CHUNK; y++) EXPECT(!memcmp(chunk[z][y], expected[z][CHUNK + y], sizeof chunk[z][y]));
}

static void take_turn(hid_t dataset, int turn, hid_t collective)
{
    int value = 1000 * (turn + 1), writer = draw(ranks);
    hsize_t z = draw(SIDE / 2), y = draw(SIDE / 2), x = draw(SIDE / 2);
    switch (turn % 8) {
    case 0: /* Neighbours, whose rows alternate in the file, at the same moment. */
        for (int each = 0; each < ranks; each++) put(dataset, each, DIMS(z, y, x + 5 * each), DIMS(9, 11, 5), value, H5P_DEFAULT);
        break;
    case 1:
    case 4: put(dataset, writer, DIMS(z, 0, 0), DIMS(9, SIDE, SIDE), value, H5P_DEFAULT); break;
    case 2: put(dataset, writer, DIMS(z + 4, y + 4, x + 4), DIMS(1, 1, 1), value, H5P_DEFAULT); break;
    case 7: put(dataset, writer, DIMS(z, y, x), DIMS(12, 12, 12), value, collective); break;
    default: put(dataset, writer, DIMS(z, y, x), DIMS(16, 16, 1 + draw(16)), value, H5P_DEFAULT);
    }
}

/* With no barrier, each rank keeps rewriting its own columns, but the last writes whole rows that lie among theirs. */
static void race(void)
{
    enum { ROWS = 256, COLUMNS = 96, LAPS = 200 };
    static int values[ROWS][COLUMNS];
    hid_t file = open_together("race.h5", H5F_ACC_TRUNC), space = CHECK(H5Screate_simple(2, DIMS(ROWS, COLUMNS), NULL));
    hid_t dataset = CHECK(H5Dcreate2(file, "E", H5T_NATIVE_INT, space, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT));
    int has_rows = rank == ranks - 1;
    hsize_t first = has_rows ? 0 : 32 * rank, width = has_rows ? COLUMNS : 32, stride = has_rows ? ROWS / 2 : 2;
    CHECK(H5Sselect_hyperslab(space, H5S_SELECT_SET, DIMS(has_rows, first), DIMS(stride, 1), DIMS(ROWS / stride, width), NULL));
    for (int lap = 1; lap <= LAPS; lap++) {
        for (int at = 0; at < ROWS * COLUMNS; at++) values[at / COLUMNS][at % COLUMNS] = lap;
        CHECK(H5Dwrite(dataset, H5T_NATIVE_INT, space, space, H5P_DEFAULT, values));
        CHECK(H5Dread(dataset, H5T_NATIVE_INT, space, space, H5P_DEFAULT, values));
        for (int at = 0; at < ROWS * COLUMNS; at++) EXPECT(values[at / COLUMNS][at % COLUMNS] == lap);
    }
    CHECK(H5Sclose(space));
    CHECK(H5Dclose(dataset));
    CHECK(H5Fclose(file));
}

int main(void)
{
    start_ranks();
    hid_t collective = CHECK(H5Pcreate(H5P_DATASET_XFER)), space = CHECK(H5Screate_simple(3, DIMS(SIDE, SIDE, SIDE), NULL));
    CHECK(H5Pset_dxpl_mpio(collective, H5FD_MPIO_COLLECTIVE));
    for (int round = 0; round < 4; round++) {
        int is_chunked = round % 2;
        if (round == 2) setenv("H5KEEL_STORAGE", "coherent", 1);
        const char *name = is_chunked ? "chunked.h5" : "contiguous.h5";
        hid_t file = open_together(name, H5F_ACC_TRUNC), dcpl = CHECK(H5Pcreate(H5P_DATASET_CREATE));
        if (is_chunked) CHECK(H5Pset_chunk(dcpl, 3, DIMS(CHUNK, CHUNK, CHUNK)));
        CHECK(H5Pset_alloc_time(dcpl, H5D_ALLOC_TIME_EARLY));
        hid_t dataset = -1;
        for (int turn = 0; turn < TURNS; turn++) {
            /* The first dataset is flushed half way. The second is closed with writes that nothing has followed. */
            if (turn == 0 || turn == TURNS - 8) {
                if (turn) CHECK(H5Dclose(dataset));
                dataset = CHECK(H5Dcreate2(file, turn ? "E" : "B", H5T_NATIVE_INT, space, H5P_DEFAULT, dcpl, H5P_DEFAULT));
                memset(expected, 0, sizeof expected);
            }
            if (turn == 28) publish(file);
            take_turn(dataset, turn == TURNS - 1 ? turn - 1 : turn, collective);
            MPI_Barrier(MPI_COMM_WORLD);
            if (turn % 3 == 0) verify(dataset);
            if (turn % 3 == 2 && is_chunked) verify_chunk(dataset);
            MPI_Barrier(MPI_COMM_WORLD);
        }
        CHECK(H5Dclose(dataset));
        CHECK(H5Pclose(dcpl));
        CHECK(H5Fclose(file));

        file = open_together(name, H5F_ACC_RDONLY);
        dataset = CHECK(H5Dopen2(file, "E", H5P_DEFAULT));
        verify(dataset);
        CHECK(H5Dclose(dataset));
        CHECK(H5Fclose(file));
    }
    unsetenv("H5KEEL_STORAGE");
    race();
    glob_t left;
    EXPECT(glob("*journal*", 0, NULL, &left) == GLOB_NOMATCH);
    CHECK(H5Sclose(space));
    CHECK(H5Pclose(collective));
    MPI_Finalize();
    return 0;
}
