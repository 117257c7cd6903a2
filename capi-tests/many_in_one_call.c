/* H5Dwrite_multi and H5Dread_multi of small datasets of every layout, among large and filtered ones, with conversions,
 * strides in memory, and ranks that select the same or nothing. What lies between the selections keeps its values.
 * ranks: 1 2 3
 * stock: 2
 */
#include "parallel.h"

enum { DATASETS = 42, ROWS = 6, SHORT_ROW = 24, LONG_ROW = 24000, FILL = -3 };
enum layout { CONTIGUOUS, CHUNKED, FILLED, SWAPPED, DOUBLES, FILTERED, LARGE, LAYOUTS };
enum share { ROW_BLOCKS, COLUMNS, EVERYTHING, LAST_RANK_ONLY, POINTS, SHARES };

static hid_t datasets[DATASETS], types[DATASETS], in_memory[DATASETS], in_file[DATASETS], collective;
static void *buffers[DATASETS];

/* Stock cannot both convert and filter in one call. */
static int is_filtering;

static hsize_t row_of(int number) { return number % LAYOUTS == LARGE ? LONG_ROW : SHORT_ROW; }

static hid_t create(hid_t file, const char *name, int number)
{
    enum layout layout = number % LAYOUTS;
    hid_t space = CHECK(H5Screate_simple(2, DIMS(ROWS, row_of(number)), NULL)), dcpl = CHECK(H5Pcreate(H5P_DATASET_CREATE));
    if (layout == CHUNKED || layout == FILTERED) CHECK(H5Pset_chunk(dcpl, 2, DIMS(4, 5)));
    if (layout == FILTERED && is_filtering) CHECK(H5Pset_deflate(dcpl, 1));
    CHECK(H5Pset_fill_value(dcpl, H5T_NATIVE_INT, &(int){layout == FILLED ? FILL : 0}));
    hid_t type = is_filtering ? H5T_NATIVE_INT : layout == SWAPPED ? H5T_STD_I32BE : layout == DOUBLES ? H5T_IEEE_F64LE : H5T_NATIVE_INT;
    hid_t dataset = CHECK(H5Dcreate2(file, name, type, space, H5P_DEFAULT, dcpl, H5P_DEFAULT));
    CHECK(H5Pclose(dcpl));
    CHECK(H5Sclose(space));
    return dataset;
}

/* The buffer has the dataset's shape, so a selection in it has gaps too. */
static hid_t select_share(int number, int turn)
{
    hid_t space = CHECK(H5Dget_space(datasets[number]));
    hsize_t row = row_of(number), each = ROWS / ranks, mine = (rank + turn) % ranks;
    enum share share = (number + turn) % SHARES;
    if (share == ROW_BLOCKS) CHECK(H5Sselect_hyperslab(space, H5S_SELECT_SET, DIMS(each * mine, 0), NULL, DIMS(each, row), NULL));
    if (share == COLUMNS) CHECK(H5Sselect_hyperslab(space, H5S_SELECT_SET, DIMS(1, 3 * mine), DIMS(1, 11), DIMS(4, 2), DIMS(1, 2)));
    if (share == LAST_RANK_ONLY && rank < ranks - 1) CHECK(H5Sselect_none(space));
    if (share == POINTS) CHECK(H5Sselect_elements(space, H5S_SELECT_SET, 3, DIMS(0, 20 + mine, 2, mine, 5, 7 + mine)));
    return space;
}

static void transfer_all(int turn, int is_writing)
{
    for (int number = 0; number < DATASETS; number++) {
        int *values = buffers[number];
        for (hsize_t at = 0; at < ROWS * row_of(number); at++) values[at] = is_writing ? 1000 * number + 100 * turn + (int)at : -1;
        in_memory[number] = in_file[number] = select_share(number, turn);
    }
    if (is_writing) CHECK(H5Dwrite_multi(DATASETS, datasets, types, in_memory, in_file, collective, (const void **)buffers));
    else CHECK(H5Dread_multi(DATASETS, datasets, types, in_memory, in_file, collective, buffers));
    for (int number = 0; number < DATASETS; number++) {
        unsigned digest = 0;
        for (hsize_t at = 0; at < ROWS * row_of(number); at++) digest = 31 * digest + ((int *)buffers[number])[at];
        if (!is_writing) printf("turn %d, rank %d, dataset %d: %u\n", turn, rank, number, digest);
        CHECK(H5Sclose(in_file[number]));
    }
}

int main(void)
{
    start_ranks();
    collective = CHECK(H5Pcreate(H5P_DATASET_XFER));
    CHECK(H5Pset_dxpl_mpio(collective, H5FD_MPIO_COLLECTIVE));
    const unsigned openings[] = {H5F_ACC_TRUNC, H5F_ACC_RDWR, H5F_ACC_RDONLY};
    for (int round = 0; round < 6; round++) {
        int turn = round % 3;
        is_filtering = round >= 3;
        hid_t file = open_together(is_filtering ? "filtered.h5" : "converted.h5", openings[turn]);
        for (int number = 0; number < DATASETS; number++) {
            char name[16];
            sprintf(name, "%02d", number);
            datasets[number] = turn ? CHECK(H5Dopen2(file, name, H5P_DEFAULT)) : create(file, name, number);
            types[number] = H5T_NATIVE_INT;
            buffers[number] = malloc(ROWS * row_of(number) * sizeof(int));
        }
        if (openings[turn] != H5F_ACC_RDONLY) transfer_all(turn, 1);
        MPI_Barrier(MPI_COMM_WORLD);
        transfer_all(turn + 2, 0);
        for (int number = 0; number < DATASETS; number++) {
            CHECK(H5Dclose(datasets[number]));
            free(buffers[number]);
        }
        CHECK(H5Fclose(file));
    }
    CHECK(H5Pclose(collective));
    MPI_Finalize();
    return 0;
}
