/* Drawn selections, of every operator and of points, written and read through each layout against an array in
 * memory. Each rank writes the part of a selection that lies in its own planes, which may be none.
 * ranks: 1 2 3 */
#include "describe_space.h"
#include "parallel.h"

enum { PLANES = 6, ROWS = 7, COLUMNS = 10, ALL = PLANES * ROWS * COLUMNS, POINTS = 12 };

static int expected[ALL], numbers[ALL];

static herr_t store(void *element, hid_t type, unsigned dimensions, const hsize_t *point, void *base)
{
    (void)type, (void)dimensions;
    *(int *)element = *(int *)base + numbers[(point[0] * ROWS + point[1]) * COLUMNS + point[2]];
    return 0;
}

/* All ranks draw alike. `mine` gets this rank's share. */
static void draw_selection(hid_t all, hid_t mine, int turn)
{
    if (turn % 7 == 6) {
        CHECK(H5Sselect_none(all));
        CHECK(H5Sselect_none(mine));
        for (hsize_t n = 0, at = draw(ALL); n < POINTS; n++, at = (at + 101) % ALL) {
            const hsize_t *point = DIMS(at / COLUMNS / ROWS, at / COLUMNS % ROWS, at % COLUMNS);
            CHECK(H5Sselect_elements(all, H5S_SELECT_APPEND, 1, point));
            if ((int)point[0] % ranks == rank) CHECK(H5Sselect_elements(mine, H5S_SELECT_APPEND, 1, point));
        }
        return;
    }
    draw_hyperslab(all, H5S_SELECT_SET);
    draw_hyperslab(all, H5S_SELECT_OR);
    draw_hyperslab(all, turn % 7);
    CHECK(H5Sselect_hyperslab(mine, H5S_SELECT_SET, DIMS(rank, 0, 0), DIMS(ranks, 1, 1), DIMS(PLANES / ranks, 1, 1),
                              DIMS(1, ROWS, COLUMNS)));
    CHECK(H5Sget_select_npoints(all) > 0 ? H5Smodify_select(mine, H5S_SELECT_AND, all) : H5Sselect_none(mine));
}

/* Every other element of a longer array. */
static hid_t spaced(hid_t selection)
{
    hid_t memory = CHECK(H5Screate_simple(1, DIMS(2 * ALL), NULL));
    CHECK(H5Sselect_hyperslab(memory, H5S_SELECT_SET, DIMS(1), DIMS(2), DIMS(H5Sget_select_npoints(selection)), NULL));
    return memory;
}

static void exercise(hid_t file, const char *name, hid_t dcpl, H5FD_mpio_xfer_t mode)
{
    hid_t all = CHECK(H5Screate_simple(3, DIMS(PLANES, ROWS, COLUMNS), NULL)), mine = CHECK(H5Scopy(all));
    hid_t dataset = CHECK(H5Dcreate2(file, name, H5T_NATIVE_INT, all, H5P_DEFAULT, dcpl, H5P_DEFAULT));
    hid_t dxpl = check_transfer(mode);
    int packed[ALL], buffer[2 * ALL];
    memset(expected, 0, sizeof expected);
    publish(dataset);
    for (int turn = 0, base = 1000; turn < 14; turn++, base += 1000) {
        draw_selection(all, mine, turn);
        if (H5Sget_select_npoints(all) > 0) CHECK(H5Diterate(expected, H5T_NATIVE_INT, all, store, &base));
        hid_t memory = spaced(mine);
        CHECK(H5Dgather(mine, expected, H5T_NATIVE_INT, sizeof packed, packed, NULL, NULL));
        for (int i = 0; i < H5Sget_select_npoints(mine); i++) buffer[2 * i + 1] = packed[i];
        CHECK(turn % 2 ? H5Dwrite(dataset, H5T_NATIVE_INT, memory, mine, dxpl, buffer)
                       : H5Dwrite(dataset, H5T_NATIVE_INT, H5S_ALL, mine, dxpl, expected));
        CHECK(H5Sclose(memory));
        publish(dataset);

        draw_selection(all, mine, turn + 3);
        hid_t wanted = turn % 2 ? all : mine;
        memory = spaced(wanted);
        memset(buffer, 0xff, sizeof buffer);
        CHECK(H5Dread(dataset, H5T_NATIVE_INT, memory, wanted, dxpl, buffer));
        CHECK(H5Dgather(wanted, expected, H5T_NATIVE_INT, sizeof packed, packed, NULL, NULL));
        for (int i = 0, count = H5Sget_select_npoints(wanted); i < ALL; i++)
            EXPECT(buffer[2 * i] == -1 && buffer[2 * i + 1] == (i < count ? packed[i] : -1));
        CHECK(H5Sclose(memory));
        MPI_Barrier(MPI_COMM_WORLD);
    }
    CHECK(H5Dclose(dataset));
}

int main(void)
{
    start_ranks();
    for (int i = 0; i < ALL; i++) numbers[i] = i;
    hid_t file = open_together("selections.h5", H5F_ACC_TRUNC), dcpl = CHECK(H5Pcreate(H5P_DATASET_CREATE));
    CHECK(H5Pset_fill_time(dcpl, H5D_FILL_TIME_ALLOC));
    exercise(file, "contiguous alone", dcpl, H5FD_MPIO_INDEPENDENT);
    exercise(file, "contiguous together", dcpl, H5FD_MPIO_COLLECTIVE);
    CHECK(H5Pset_chunk(dcpl, 3, DIMS(4, 3, 4)));
    exercise(file, "chunked alone", dcpl, H5FD_MPIO_INDEPENDENT);
    exercise(file, "chunked together", dcpl, H5FD_MPIO_COLLECTIVE);
    CHECK(H5Pset_shuffle(dcpl));
    CHECK(H5Pset_deflate(dcpl, 1));
    CHECK(H5Pset_fletcher32(dcpl));
    exercise(file, "filtered together", dcpl, H5FD_MPIO_COLLECTIVE);
    CHECK(H5Fclose(file));
    MPI_Finalize();
    return 0;
}
