/* If a dataset's fill value is undefined or never written, a read leaves the buffer alone where nothing is stored. */
#include "check.h"

enum { ROWS = 6, COLUMNS = 10, ROOM = 2 * ROWS * COLUMNS, MINE = -7 };

static hid_t whole;

static hid_t selected(hid_t extent, const hsize_t *start, const hsize_t *stride, const hsize_t *count)
{
    hid_t space = CHECK(H5Scopy(extent));
    CHECK(H5Sselect_hyperslab(space, H5S_SELECT_SET, start, stride, count, NULL));
    return space;
}

static void show(hid_t dataset, hid_t in_memory, hid_t in_file)
{
    long values[ROOM];
    for (int i = 0; i < ROOM; i++) values[i] = MINE;
    CHECK(H5Dread(dataset, H5T_NATIVE_LONG, in_memory, in_file, H5P_DEFAULT, values));
    for (int i = 0; i < ROOM; i++) values[i] == MINE ? printf(".") : printf(" %ld", values[i]);
    puts("");
}

static void show_selections(hid_t dataset)
{
    hid_t line = CHECK(H5Screate_simple(1, DIMS(ROOM), NULL)), points = CHECK(H5Scopy(whole));
    hid_t strided = selected(whole, DIMS(0, 0), DIMS(2, 3), DIMS(3, 3));
    CHECK(H5Soffset_simple(strided, (const hssize_t[]){1, 1}));
    CHECK(H5Sselect_elements(points, H5S_SELECT_SET, 5, DIMS(5, 9, 0, 0, 2, 5, 0, 9, 1, 6)));
    show(dataset, H5S_ALL, H5S_ALL);
    show(dataset, selected(line, DIMS(1), DIMS(2), DIMS(ROWS * COLUMNS)), H5S_ALL);
    show(dataset, H5S_ALL, strided);
    show(dataset, selected(line, DIMS(3), NULL, DIMS(5)), points);
    show(dataset, H5S_ALL, selected(whole, DIMS(0, 0), NULL, DIMS(2, 4)));
}

/* Writes whole chunks, since the rest of a chunk that is written in part has no defined value. */
static void put(hid_t dataset, const hsize_t *start, const hsize_t *count)
{
    int values[ROWS * COLUMNS];
    for (int i = 0; i < ROWS * COLUMNS; i++) values[i] = i + 1;
    hid_t space = selected(whole, start, NULL, count);
    CHECK(H5Dwrite(dataset, H5T_NATIVE_INT, space, space, H5P_DEFAULT, values));
}

static hid_t create(hid_t file, const char *name, hid_t dcpl)
{
    puts(name);
    return CHECK(H5Dcreate2(file, name, H5T_NATIVE_INT, whole, H5P_DEFAULT, dcpl, H5P_DEFAULT));
}

int main(void)
{
    /* The name hides the file from h5dump, which would print its own unset buffer. */
    hid_t file = CHECK(H5Fcreate("unwritten.dat", H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT));
    whole = CHECK(H5Screate_simple(2, DIMS(ROWS, COLUMNS), NULL));
    const char *names[] = {"never", "never, deflated", "undefined", "undefined, deflated"};
    for (int kind = 0; kind < 4; kind++) {
        hid_t dcpl = CHECK(H5Pcreate(H5P_DATASET_CREATE));
        CHECK(H5Pset_chunk(dcpl, 2, DIMS(2, 4)));
        if (kind % 2) CHECK(H5Pset_deflate(dcpl, 1));
        CHECK(kind < 2 ? H5Pset_fill_time(dcpl, H5D_FILL_TIME_NEVER) : H5Pset_fill_value(dcpl, H5T_NATIVE_INT, NULL));
        hid_t dataset = create(file, names[kind], dcpl);
        if (kind < 2) show(dataset, H5S_ALL, H5S_ALL);
        put(dataset, DIMS(0, 4), DIMS(2, 6));
        put(dataset, DIMS(2, 0), DIMS(2, 4));
        put(dataset, DIMS(4, 8), DIMS(1, 2));
        put(dataset, DIMS(5, 8), DIMS(1, 2));
        show_selections(dataset);
        CHECK(H5Dclose(dataset));
    }

    hid_t dcpl = CHECK(H5Pcreate(H5P_DATASET_CREATE));
    CHECK(H5Pset_fill_value(dcpl, H5T_NATIVE_INT, &(int){9}));
    CHECK(H5Pset_fill_time(dcpl, H5D_FILL_TIME_NEVER));
    hid_t dataset = create(file, "contiguous", dcpl);
    show(dataset, H5S_ALL, H5S_ALL);
    put(dataset, DIMS(0, 0), DIMS(ROWS, COLUMNS));
    show(dataset, H5S_ALL, H5S_ALL);
    CHECK(H5Dclose(dataset));

    /* What no mapping covers gets the fill value, whatever the time for filling. */
    hid_t upper = selected(whole, DIMS(0, 0), NULL, DIMS(3, COLUMNS));
    CHECK(H5Pset_virtual(dcpl, upper, ".", "never", upper));
    dataset = create(file, "virtual", dcpl);
    show(dataset, H5S_ALL, H5S_ALL);
    CHECK(H5Dclose(dataset));
    CHECK(H5Fclose(file));

    file = CHECK(H5Fopen("unwritten.dat", H5F_ACC_RDONLY, H5P_DEFAULT));
    for (int kind = 0; kind < 4; kind++) show_selections(CHECK(H5Dopen2(file, names[kind], H5P_DEFAULT)));
    return 0;
}
