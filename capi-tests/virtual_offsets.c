/* H5Soffset_simple moves a mapping's selections, in the virtual dataset and in its source, for reads and for writes. */
#include "check.h"

static const hsize_t endless[] = {H5S_UNLIMITED};

static hid_t moved(hsize_t size, hsize_t start, hsize_t stride, hsize_t count, hsize_t block, hssize_t offset)
{
    hid_t space = CHECK(H5Screate_simple(1, &size, endless));
    CHECK(H5Sselect_hyperslab(space, H5S_SELECT_SET, &start, &stride, &count, &block));
    CHECK(H5Soffset_simple(space, &offset));
    return space;
}

static void add_source(hid_t file, const char *name, int base)
{
    int values[12];
    for (int i = 0; i < 12; i++) values[i] = base + i;
    hid_t space = CHECK(H5Screate_simple(1, DIMS(12), NULL));
    hid_t dataset = CHECK(H5Dcreate2(file, name, H5T_NATIVE_INT, space, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT));
    CHECK(H5Dwrite(dataset, H5T_NATIVE_INT, H5S_ALL, H5S_ALL, H5P_DEFAULT, values));
    CHECK(H5Dclose(dataset));
}

static void show(hid_t file, const char *name)
{
    int values[64];
    hid_t dataset = CHECK(H5Dopen2(file, name, H5P_DEFAULT));
    hssize_t count = CHECK(H5Sget_simple_extent_npoints(CHECK(H5Dget_space(dataset))));
    EXPECT(count <= 64);
    CHECK(H5Dread(dataset, H5T_NATIVE_INT, H5S_ALL, H5S_ALL, H5P_DEFAULT, values));
    printf("%s:", name);
    for (int i = 0; i < count; i++) printf(" %d", values[i]);
    puts("");
    CHECK(H5Dclose(dataset));
}

static void add_virtual(hid_t file, const char *name, hid_t ours, const char *source, hid_t theirs)
{
    hid_t dcpl = CHECK(H5Pcreate(H5P_DATASET_CREATE)), space = CHECK(H5Screate_simple(1, DIMS(16), endless));
    CHECK(H5Pset_fill_value(dcpl, H5T_NATIVE_INT, &(int){-1}));
    CHECK(H5Pset_virtual(dcpl, ours, ".", source, theirs));
    CHECK(H5Dclose(CHECK(H5Dcreate2(file, name, H5T_NATIVE_INT, space, H5P_DEFAULT, dcpl, H5P_DEFAULT))));
    show(file, name);
}

int main(void)
{
    hid_t file = CHECK(H5Fcreate("offsets.h5", H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT));
    add_source(file, "part0", 100);
    add_source(file, "part1", 200);
    add_virtual(file, "forward", moved(16, 0, 1, 1, 4, 9), "part0", moved(12, 0, 1, 1, 4, 0));
    add_virtual(file, "source", moved(16, 0, 1, 1, 4, 0), "part0", moved(12, 1, 3, 2, 2, 5));
    add_virtual(file, "back", moved(16, 8, 4, 2, 2, -7), "part1", moved(12, 6, 1, 1, 4, -3));
    add_virtual(file, "numbered", moved(16, 0, 5, H5S_UNLIMITED, 3, 0), "part%b", moved(12, 0, 1, 1, 3, 8));

    hid_t dataset = CHECK(H5Dopen2(file, "source", H5P_DEFAULT));
    CHECK(H5Dwrite(dataset, H5T_NATIVE_INT, H5S_ALL, moved(16, 1, 1, 1, 2, 0), H5P_DEFAULT, (int[16]){1, 2, 3}));
    CHECK(H5Dclose(dataset));
    CHECK(H5Fclose(file));

    file = CHECK(H5Fopen("offsets.h5", H5F_ACC_RDONLY, H5P_DEFAULT));
    const char *names[] = {"part0", "forward", "source", "back", "numbered"};
    for (int i = 0; i < 5; i++) show(file, names[i]);
    CHECK(H5Fclose(file));
    return 0;
}
