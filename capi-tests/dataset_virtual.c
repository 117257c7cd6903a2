/* Virtual datasets: sources of other shapes and types, missing ones, unlimited and numbered mappings, both views,
 * drawn selections, and writing through. */
#include "describe_space.h"

static hid_t space_of(int rank, const hsize_t *dims, const hsize_t *max)
{
    return CHECK(H5Screate_simple(rank, dims, max));
}

static hid_t selected(hid_t whole, const hsize_t *start, const hsize_t *stride, const hsize_t *count,
                      const hsize_t *block)
{
    hid_t space = CHECK(H5Scopy(whole));
    CHECK(H5Sselect_hyperslab(space, H5S_SELECT_SET, start, stride, count, block));
    return space;
}

static void add_source(hid_t file, const char *name, hid_t type, hid_t space, int base)
{
    int values[64];
    for (int i = 0; i < 64; i++) values[i] = base + i;
    hid_t dataset = CHECK(H5Dcreate2(file, name, type, space, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT));
    CHECK(H5Dwrite(dataset, H5T_NATIVE_INT, H5S_ALL, H5S_ALL, H5P_DEFAULT, values));
    CHECK(H5Dclose(dataset));
}

static void source_file(const char *name, hid_t type, hid_t space, int base)
{
    hid_t file = CHECK(H5Fcreate(name, H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT));
    add_source(file, "data", type, space, base);
    CHECK(H5Fclose(file));
}

static hid_t filled_with(int value)
{
    hid_t dcpl = CHECK(H5Pcreate(H5P_DATASET_CREATE));
    CHECK(H5Pset_fill_value(dcpl, H5T_NATIVE_INT, &value));
    return dcpl;
}

static void add_virtual(hid_t file, const char *name, hid_t space, hid_t dcpl)
{
    CHECK(H5Dclose(CHECK(H5Dcreate2(file, name, H5T_NATIVE_INT, space, H5P_DEFAULT, dcpl, H5P_DEFAULT))));
}

static void show(hid_t dataset, hid_t space)
{
    int values[128];
    hssize_t count = CHECK(H5Sget_select_npoints(space));
    EXPECT(count <= 128);
    CHECK(H5Dread(dataset, H5T_NATIVE_INT, space_of(1, DIMS(count), NULL), space, H5P_DEFAULT, values));
    for (int i = 0; i < count; i++) printf("%d ", values[i]);
    puts("");
}

static void show_whole(hid_t file, const char *name, H5D_vds_view_t view, hsize_t gap)
{
    hid_t dapl = CHECK(H5Pcreate(H5P_DATASET_ACCESS));
    CHECK(H5Pset_virtual_view(dapl, view));
    CHECK(H5Pset_virtual_printf_gap(dapl, gap));
    hid_t dataset = CHECK(H5Dopen2(file, name, dapl));
    printf("%s, view %d, gap %d: ", name, view, (int)gap);
    show(dataset, CHECK(H5Dget_space(dataset)));
    CHECK(H5Dclose(dataset));
}

static void limited(hid_t file)
{
    hid_t whole = space_of(2, DIMS(6, 8), NULL), line = space_of(1, DIMS(16), NULL);
    hid_t square = space_of(2, DIMS(5, 5), NULL);
    hid_t dcpl = filled_with(-1), row = space_of(1, DIMS(8), NULL);
    source_file("line.h5", H5T_STD_I16BE, line, 100);
    add_source(file, "square", H5T_NATIVE_DOUBLE, square, 200);
    CHECK(H5Pset_virtual(dcpl, selected(whole, DIMS(0, 0), DIMS(2, 1), DIMS(2, 8), NULL), "line.h5", "data", line));
    CHECK(H5Pset_virtual(dcpl, selected(whole, DIMS(3, 1), DIMS(1, 2), DIMS(2, 3), NULL), ".", "/square",
                         selected(square, DIMS(1, 2), NULL, DIMS(3, 2), NULL)));
    CHECK(H5Pset_virtual(dcpl, selected(whole, DIMS(1, 0), NULL, DIMS(1, 8), NULL), "absent", "data", row));
    CHECK(H5Pset_virtual(dcpl, selected(whole, DIMS(5, 0), NULL, DIMS(1, 8), NULL), "line.h5", "100%%", row));
    FAILS(H5Dcreate2(file, "small", H5T_NATIVE_INT, square, H5P_DEFAULT, dcpl, H5P_DEFAULT));
    add_virtual(file, "limited", whole, dcpl);

    hid_t dataset = CHECK(H5Dopen2(file, "limited", H5P_DEFAULT)), part = CHECK(H5Scopy(whole));
    for (int turn = 0; turn < 12; turn++) {
        draw_hyperslab(part, H5S_SELECT_SET);
        draw_hyperslab(part, H5S_SELECT_OR);
        show(dataset, part);
    }
    int values[] = {7, 8, 9, 10};
    hid_t four = space_of(1, DIMS(4), NULL);
    CHECK(H5Dwrite(dataset, H5T_NATIVE_INT, four, selected(whole, DIMS(2, 1), DIMS(1, 4), DIMS(2, 2), NULL),
                   H5P_DEFAULT, values));
    FAILS(H5Dwrite(dataset, H5T_NATIVE_INT, four, selected(whole, DIMS(2, 0), NULL, DIMS(2, 2), NULL), H5P_DEFAULT,
                   values));
    SHOW(H5Dget_storage_size(dataset));
    CHECK(H5Dclose(dataset));

    dcpl = filled_with(-2);
    CHECK(H5Pset_virtual(dcpl, row, ".", "limited", selected(whole, DIMS(2, 3), NULL, DIMS(4, 2), NULL)));
    add_virtual(file, "nested", row, dcpl);
    dcpl = filled_with(-3);
    CHECK(H5Pset_layout(dcpl, H5D_VIRTUAL));
    add_virtual(file, "unmapped", row, dcpl);
}

static void unlimited(hid_t file)
{
    const hsize_t endless = H5S_UNLIMITED;
    hid_t whole = space_of(2, DIMS(0, 2), DIMS(endless, 2)), pair = space_of(1, DIMS(4), NULL), dcpl = filled_with(-4);
    hid_t rows = selected(whole, DIMS(0, 0), NULL, DIMS(1, 1), DIMS(endless, 2));
    source_file("long.h5", H5T_NATIVE_INT, space_of(2, DIMS(7, 2), NULL), 300);
    source_file("short.h5", H5T_NATIVE_INT, space_of(2, DIMS(2, 2), NULL), 400);
    CHECK(H5Pset_virtual(dcpl, selected(whole, DIMS(0, 0), DIMS(3, 1), DIMS(endless, 1), DIMS(2, 2)), "long.h5", "data",
                         rows));
    CHECK(H5Pset_virtual(dcpl, selected(whole, DIMS(2, 0), DIMS(3, 1), DIMS(endless, 1), DIMS(1, 2)), "short.h5",
                         "data", rows));
    add_virtual(file, "interleaved", whole, dcpl);

    source_file("part0.h5", H5T_NATIVE_INT, pair, 500);
    source_file("part1.h5", H5T_NATIVE_INT, pair, 600);
    source_file("part3.h5", H5T_NATIVE_INT, pair, 700);
    dcpl = filled_with(-5);
    CHECK(H5Pset_virtual(dcpl, selected(whole, DIMS(1, 0), DIMS(3, 1), DIMS(endless, 1), DIMS(2, 2)), "part%b.h5",
                         "data", pair));
    add_virtual(file, "numbered", whole, dcpl);
}

static void show_mappings(hid_t file)
{
    char name[2][16];
    size_t count;
    hid_t dataset = CHECK(H5Dopen2(file, "limited", H5P_DEFAULT)), dcpl = CHECK(H5Dget_create_plist(dataset));
    CHECK(H5Pget_virtual_count(dcpl, &count));
    for (size_t n = 0; n < count; n++) {
        CHECK(H5Pget_virtual_filename(dcpl, n, name[0], 16));
        CHECK(H5Pget_virtual_dsetname(dcpl, n, name[1], 16));
        printf("%s %s: %d elements, selected as %d\n", name[0], name[1],
               (int)H5Sget_select_npoints(H5Pget_virtual_vspace(dcpl, n)),
                   H5Sget_select_type(H5Pget_virtual_srcspace(dcpl, n)));
    }
    CHECK(H5Pclose(dcpl));
    CHECK(H5Dclose(dataset));
}

int main(void)
{
    hid_t file = CHECK(H5Fcreate("virtual.h5", H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT));
    limited(file);
    unlimited(file);
    CHECK(H5Fclose(file));

    file = CHECK(H5Fopen("virtual.h5", H5F_ACC_RDONLY, H5P_DEFAULT));
    show_mappings(file);
    show_whole(file, "limited", H5D_VDS_LAST_AVAILABLE, 0);
    show_whole(file, "nested", H5D_VDS_LAST_AVAILABLE, 0);
    show_whole(file, "unmapped", H5D_VDS_LAST_AVAILABLE, 0);
    for (H5D_vds_view_t view = H5D_VDS_FIRST_MISSING; view <= H5D_VDS_LAST_AVAILABLE; view++) {
        show_whole(file, "interleaved", view, 0);
        show_whole(file, "numbered", view, 0);
        show_whole(file, "numbered", view, 1);
    }
    CHECK(H5Fclose(file));
    return 0;
}
