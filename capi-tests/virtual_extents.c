/* The extent of an unlimited virtual dataset changes only in H5Dget_space and H5Dset_extent. So a transfer of the whole
 * moves as many elements as the program last knew of, however the sources have grown. */
#include "check.h"

enum { ROOM = 24, UNTOUCHED = -7 };

static const hsize_t endless[] = {H5S_UNLIMITED};

static hid_t blocks(hsize_t size, hsize_t stride, hsize_t block)
{
    hid_t space = CHECK(H5Screate_simple(1, &size, endless));
    CHECK(H5Sselect_hyperslab(space, H5S_SELECT_SET, DIMS(0), &stride, endless, &block));
    return space;
}

static void put(hid_t dataset, int base)
{
    int values[ROOM];
    for (int i = 0; i < ROOM; i++) values[i] = base + i;
    CHECK(H5Dwrite(dataset, H5T_NATIVE_INT, H5S_ALL, H5S_ALL, H5P_DEFAULT, values));
}

static void show(const char *when, hid_t dataset)
{
    int values[ROOM];
    for (int i = 0; i < ROOM; i++) values[i] = UNTOUCHED;
    CHECK(H5Dread(dataset, H5T_NATIVE_INT, H5S_ALL, H5S_ALL, H5P_DEFAULT, values));
    printf("%s:", when);
    for (int i = 0; i < ROOM; i++) values[i] == UNTOUCHED ? printf(" .") : printf(" %d", values[i]);
    puts("");
}

static void ask(hid_t dataset)
{
    SHOW(H5Sget_simple_extent_npoints(CHECK(H5Dget_space(dataset))));
}

static hid_t add_source(hid_t file, const char *name, hsize_t size, int base)
{
    hid_t dcpl = CHECK(H5Pcreate(H5P_DATASET_CREATE)), space = CHECK(H5Screate_simple(1, &size, endless));
    CHECK(H5Pset_chunk(dcpl, 1, DIMS(4)));
    hid_t dataset = CHECK(H5Dcreate2(file, name, H5T_NATIVE_INT, space, H5P_DEFAULT, dcpl, H5P_DEFAULT));
    put(dataset, base);
    return dataset;
}

static hid_t add_virtual(hid_t file, const char *name, hid_t ours, const char *source, hid_t theirs)
{
    hid_t dcpl = CHECK(H5Pcreate(H5P_DATASET_CREATE));
    CHECK(H5Pset_fill_value(dcpl, H5T_NATIVE_INT, &(int){-1}));
    CHECK(H5Pset_virtual(dcpl, ours, ".", source, theirs));
    return CHECK(H5Dcreate2(file, name, H5T_NATIVE_INT, ours, H5P_DEFAULT, dcpl, H5P_DEFAULT));
}

static void one_source(hid_t file)
{
    hid_t source = add_source(file, "source", 10, 100);
    hid_t view = add_virtual(file, "view", blocks(4, 2, 2), "source", blocks(10, 2, 2));
    show("as created", view);
    ask(view);
    show("once asked", view);
    hid_t twin = CHECK(H5Dopen2(file, "view", H5P_DEFAULT));
    show("through another identifier", twin);
    CHECK(H5Dset_extent(view, DIMS(7)));
    show("cut", view);
    show("cut through another identifier", twin);
    put(view, 200);
    show("the source after a write", source);
    CHECK(H5Dset_extent(twin, DIMS(13)));
    show("longer than the source", view);
    ask(twin);
    show("asked through another identifier", view);
    CHECK(H5Dset_extent(source, DIMS(14)));
    put(source, 300);
    show("the source has grown", view);
    CHECK(H5Dclose(twin));
    CHECK(H5Dclose(view));
    CHECK(H5Dclose(source));
}

static void numbered_sources(hid_t file)
{
    CHECK(H5Dclose(add_source(file, "part0", 3, 10)));
    CHECK(H5Dclose(add_source(file, "part1", 3, 20)));
    CHECK(H5Dclose(add_source(file, "part3", 3, 40)));
    hid_t part = CHECK(H5Screate_simple(1, DIMS(3), NULL));
    hid_t series = add_virtual(file, "series", blocks(2, 4, 3), "part%b", part);
    show("a series as created", series);
    CHECK(H5Dset_extent(series, DIMS(14)));
    show("past a missing source", series);
    CHECK(H5Dset_extent(series, DIMS(5)));
    show("cut inside a block", series);
    /* Stock keeps the cut block short for as long as the dataset is open. */
    CHECK(H5Dclose(series));
    series = CHECK(H5Dopen2(file, "series", H5P_DEFAULT));
    ask(series);
    show("once asked", series);
    CHECK(H5Dclose(series));
}

/* A dataset that has reached its maximum extent still follows its sources. */
static void bounded(hid_t file)
{
    hid_t source = add_source(file, "short", 3, 60), space = CHECK(H5Screate_simple(1, DIMS(8), NULL));
    CHECK(H5Sselect_hyperslab(space, H5S_SELECT_SET, DIMS(0), NULL, DIMS(1), endless));
    hid_t view = add_virtual(file, "bounded", space, "short", space);
    show("at its maximum", view);
    for (hsize_t size = 8; size >= 4; size -= 4) {
        CHECK(H5Dset_extent(source, &size));
        ask(view);
        show("once asked", view);
    }
    CHECK(H5Dclose(view));
    CHECK(H5Dclose(source));
}

/* The first missing element of an empty source is where its mapping starts. */
static void empty_source(hid_t file)
{
    CHECK(H5Dclose(add_source(file, "empty", 0, 0)));
    hid_t late = blocks(0, 1, 1), dapl = CHECK(H5Pcreate(H5P_DATASET_ACCESS));
    CHECK(H5Sselect_hyperslab(late, H5S_SELECT_SET, DIMS(5), NULL, endless, NULL));
    CHECK(H5Dclose(add_virtual(file, "late", late, "empty", blocks(0, 1, 1))));
    for (int to_first_gap = 1; to_first_gap >= 0; to_first_gap--) {
        CHECK(H5Pset_virtual_view(dapl, to_first_gap ? H5D_VDS_FIRST_MISSING : H5D_VDS_LAST_AVAILABLE));
        hid_t view = CHECK(H5Dopen2(file, "late", dapl));
        ask(view);
        show("an empty source", view);
        CHECK(H5Dclose(view));
    }
}

int main(void)
{
    hid_t file = CHECK(H5Fcreate("extents.h5", H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT));
    one_source(file);
    numbered_sources(file);
    bounded(file);
    empty_source(file);
    CHECK(H5Fclose(file));

    file = CHECK(H5Fopen("extents.h5", H5F_ACC_RDONLY, H5P_DEFAULT));
    hid_t view = CHECK(H5Dopen2(file, "view", H5P_DEFAULT));
    show("as stored", view);
    ask(view);
    hid_t twin = CHECK(H5Dopen2(file, "view", H5P_DEFAULT));
    show("asked in a file that is only read", twin);
    CHECK(H5Dclose(twin));
    CHECK(H5Dclose(view));
    CHECK(H5Fclose(file));
    return 0;
}
