/* With checksums switched off in the transfer list, a program can mend part of a chunk whose checksum is wrong. */
#include "check.h"

int main(void)
{
    const int damaged[] = {1, 2, 3, 4, 12345}, mended[4] = {-1, -2};
    int values[4];
    hid_t file = CHECK(H5Fcreate("mended.h5", H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT));
    hid_t dcpl = CHECK(H5Pcreate(H5P_DATASET_CREATE)), dxpl = CHECK(H5Pcreate(H5P_DATASET_XFER));
    hid_t space = CHECK(H5Screate_simple(1, DIMS(4), NULL));
    CHECK(H5Pset_chunk(dcpl, 1, DIMS(4)));
    CHECK(H5Pset_fletcher32(dcpl));
    CHECK(H5Pset_edc_check(dxpl, H5Z_DISABLE_EDC));
    hid_t dataset = CHECK(H5Dcreate2(file, "values", H5T_NATIVE_INT, space, H5P_DEFAULT, dcpl, H5P_DEFAULT));
    CHECK(H5Dwrite_chunk(dataset, H5P_DEFAULT, 0, DIMS(0), sizeof damaged, damaged));
    CHECK(H5Sselect_hyperslab(space, H5S_SELECT_SET, DIMS(0), NULL, DIMS(2), NULL));
    CHECK(H5Dwrite(dataset, H5T_NATIVE_INT, space, space, dxpl, mended));
    CHECK(H5Dclose(dataset));
    CHECK(H5Fflush(file, H5F_SCOPE_LOCAL));

    dataset = CHECK(H5Dopen2(file, "values", H5P_DEFAULT));
    CHECK(H5Dread(dataset, H5T_NATIVE_INT, H5S_ALL, H5S_ALL, H5P_DEFAULT, values));
    printf("%d %d %d %d\n", values[0], values[1], values[2], values[3]);
    CHECK(H5Dclose(dataset));
    return H5Fclose(file) < 0;
}
