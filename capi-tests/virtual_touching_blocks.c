/* A virtual dataset that names a source after each block keeps blocks apart even where they touch. */
#include "check.h"
#include <hdf5_hl.h>

int main(void)
{
    hsize_t start, stride, count, block;
    int values[4] = {0};
    for (int i = 0; i < 2; i++) {
        hid_t source = CHECK(H5Fcreate(i ? "part1.h5" : "part0.h5", H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT));
        CHECK(H5LTmake_dataset_int(source, "part", 1, DIMS(2), (int[]){2 * i + 1, 2 * i + 2}));
        CHECK(H5Fclose(source));
    }
    hid_t file = CHECK(H5Fcreate("joined.h5", H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT));

    hid_t whole = CHECK(H5Screate_simple(1, DIMS(0), DIMS(H5S_UNLIMITED))), part = CHECK(H5Screate_simple(1, DIMS(2), NULL));
    hid_t dcpl = CHECK(H5Pcreate(H5P_DATASET_CREATE));
    CHECK(H5Sselect_hyperslab(whole, H5S_SELECT_SET, DIMS(0), DIMS(2), DIMS(H5S_UNLIMITED), DIMS(2)));
    CHECK(H5Pset_virtual(dcpl, whole, "part%b.h5", "part", part));
    CHECK(H5Dclose(CHECK(H5Dcreate2(file, "whole", H5T_NATIVE_INT, whole, H5P_DEFAULT, dcpl, H5P_DEFAULT))));
    CHECK(H5Fclose(file));

    file = CHECK(H5Fopen("joined.h5", H5F_ACC_RDONLY, H5P_DEFAULT));
    hid_t dataset = CHECK(H5Dopen2(file, "whole", H5P_DEFAULT));
    hid_t stored = CHECK(H5Dget_create_plist(dataset)), mapped = CHECK(H5Pget_virtual_vspace(stored, 0));
    /* Stock HDF5 crashes at exit if this is left open. */
    CHECK(H5Pclose(stored));
    CHECK(H5Sget_regular_hyperslab(mapped, &start, &stride, &count, &block));
    EXPECT(stride == 2 && count == H5S_UNLIMITED && block == 2);
    EXPECT(H5Sget_simple_extent_npoints(CHECK(H5Dget_space(dataset))) == 4);
    CHECK(H5Dread(dataset, H5T_NATIVE_INT, H5S_ALL, H5S_ALL, H5P_DEFAULT, values));
    SHOW(values[3]);
    CHECK(H5Dclose(dataset));
    return CHECK(H5Fclose(file));
}
