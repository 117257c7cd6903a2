/* Each layout, filter, fill value and allocation time, written in rows, grown, shrunk and grown again, against an
 * array in memory. The last of three ranks has nothing to write.
 * ranks: 1 2 3 */
#include "parallel.h"

enum { ROWS = 14, COLUMNS = 9 };
enum { DEFLATE = 1, SHUFFLE = 2, CHECKSUM = 4 };

static int expected[ROWS][COLUMNS];

/* Moves rows from `first` up to `end` between the dataset and `values`. */
static void move_rows(hid_t dataset, hid_t dxpl, int writes, int first, int end, int values[ROWS][COLUMNS])
{
    hsize_t dims[2];
    hid_t file = CHECK(H5Dget_space(dataset)), memory = CHECK(H5Screate_simple(2, DIMS(ROWS, COLUMNS), NULL));
    CHECK(H5Sget_simple_extent_dims(file, dims, NULL));
    CHECK(H5Sselect_hyperslab(file, H5S_SELECT_SET, DIMS(first, 0), NULL, DIMS(end - first, dims[1]), NULL));
    CHECK(H5Sselect_hyperslab(memory, H5S_SELECT_SET, DIMS(first, 0), NULL, DIMS(end - first, dims[1]), NULL));
    CHECK(writes ? H5Dwrite(dataset, H5T_NATIVE_INT, memory, file, dxpl, first == end ? NULL : values)
                 : H5Dread(dataset, H5T_NATIVE_INT, memory, file, dxpl, values));
    CHECK(H5Sclose(memory));
    CHECK(H5Sclose(file));
}

static void write_rows(hid_t dataset, hid_t dxpl, int first, int end, int columns, int base)
{
    int writers = ranks == 3 ? 2 : ranks, turn = rank < writers ? rank : writers;
    for (int row = first; row < end; row++)
        for (int column = 0; column < columns; column++) expected[row][column] = base + 10 * row + column;
    move_rows(dataset, dxpl, 1, first + (end - first) * turn / writers,
              first + (end - first) * (turn + (rank < writers)) / writers, expected);
    publish(dataset);
}

static void verify(hid_t dataset, hid_t dxpl, int rows, int columns)
{
    int found[ROWS][COLUMNS];
    memset(found, 0x55, sizeof found);
    move_rows(dataset, dxpl, 0, 0, rows, found);
    for (int row = 0; row < rows; row++) EXPECT(memcmp(found[row], expected[row], columns * sizeof(int)) == 0);
    MPI_Barrier(MPI_COMM_WORLD);
}

static void resize(hid_t dataset, int rows, int columns, int fill)
{
    CHECK(H5Dset_extent(dataset, DIMS(rows, columns)));
    for (int row = 0; row < ROWS; row++)
        for (int column = 0; column < COLUMNS; column++)
            if (row >= rows || column >= columns) expected[row][column] = fill;
    publish(dataset);
}

static void exercise(hid_t file, H5D_layout_t layout, int filters, int fill, H5D_alloc_time_t time, int collective)
{
    char name[64];
    int reported;
    snprintf(name, sizeof name, "layout %d filters %d fill %d time %d mode %d", layout, filters, fill, time,
             collective);
    hid_t dcpl = CHECK(H5Pcreate(H5P_DATASET_CREATE));
    hid_t dxpl = check_transfer(collective ? H5FD_MPIO_COLLECTIVE : H5FD_MPIO_INDEPENDENT);
    hid_t space = CHECK(H5Screate_simple(2, DIMS(8, 7), layout == H5D_CHUNKED ? DIMS(H5S_UNLIMITED, COLUMNS) : NULL));
    CHECK(layout == H5D_CHUNKED ? H5Pset_chunk(dcpl, 2, DIMS(3, 4)) : H5Pset_layout(dcpl, layout));
    if (filters & SHUFFLE) CHECK(H5Pset_shuffle(dcpl));
    if (filters & DEFLATE) CHECK(H5Pset_deflate(dcpl, 4));
    if (filters & CHECKSUM) CHECK(H5Pset_fletcher32(dcpl));
    if (fill) CHECK(H5Pset_fill_value(dcpl, H5T_NATIVE_INT, &fill));
    /* Without this, stock leaves unwritten elements as the disk had them. */
    CHECK(H5Pset_fill_time(dcpl, H5D_FILL_TIME_ALLOC));
    CHECK(H5Pset_alloc_time(dcpl, time));
    hid_t dataset = CHECK(H5Dcreate2(file, name, H5T_STD_I32BE, space, H5P_DEFAULT, dcpl, H5P_DEFAULT));
    for (int i = 0; i < ROWS * COLUMNS; i++) expected[i / COLUMNS][i % COLUMNS] = fill;
    publish(dataset);
    verify(dataset, dxpl, 8, 7);

    if (layout == H5D_COMPACT) {
        /* Stock needs every rank to write the same. */
        for (int i = 0; i < 7; i++) expected[2][i] = i;
        move_rows(dataset, dxpl, 1, 2, 3, expected);
    } else {
        write_rows(dataset, dxpl, 1, 6, 7, 1000);
        write_rows(dataset, dxpl, 4, 8, 7, 2000);
    }
    verify(dataset, dxpl, 8, 7);
    if (layout == H5D_CHUNKED) {
        resize(dataset, ROWS, COLUMNS, fill);
        write_rows(dataset, dxpl, 7, 12, COLUMNS, 3000);
        verify(dataset, dxpl, ROWS, COLUMNS);
        resize(dataset, 9, 8, fill);
        resize(dataset, 11, COLUMNS, fill);
        verify(dataset, dxpl, 11, COLUMNS);
        FAILS(H5Dset_extent(dataset, DIMS(11, COLUMNS + 1)));
    }

    hid_t copy = CHECK(H5Dget_create_plist(dataset));
    CHECK(H5Pget_fill_value(copy, H5T_NATIVE_INT, &reported));
    EXPECT(reported == fill && H5Pget_layout(copy) == layout && H5Pget_nfilters(copy) == H5Pget_nfilters(dcpl));
    CHECK(H5Dclose(dataset));
}

int main(void)
{
    start_ranks();
    hid_t file = open_together("layouts.h5", H5F_ACC_TRUNC);
    for (int fill = 0; fill >= -7; fill -= 7) {
        for (int collective = 0; collective < 2; collective++) {
            exercise(file, H5D_COMPACT, 0, fill, H5D_ALLOC_TIME_EARLY, collective);
            for (H5D_alloc_time_t time = H5D_ALLOC_TIME_EARLY; time <= H5D_ALLOC_TIME_INCR; time++) {
                exercise(file, H5D_CONTIGUOUS, 0, fill, time, collective);
                exercise(file, H5D_CHUNKED, 0, fill, time, collective);
            }
        }
    }
    CHECK(H5Fclose(file));

    /* Stock filters neither independently nor with a conversion in parallel, so each rank has a file. */
    char name[32];
    int all = ranks;
    snprintf(name, sizeof name, "serial_%d.h5", rank);
    file = CHECK(H5Fcreate(name, H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT));
    rank = 0, ranks = 1;
    for (H5D_alloc_time_t time = H5D_ALLOC_TIME_EARLY; time <= H5D_ALLOC_TIME_INCR && all == 1; time++) {
        exercise(file, H5D_CONTIGUOUS, 0, 5, time, 0);
        for (int filters = 0; filters < 8; filters++) exercise(file, H5D_CHUNKED, filters, filters % 3, time, 0);
    }
    CHECK(H5Fclose(file));
    MPI_Finalize();
    return 0;
}
