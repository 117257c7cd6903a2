/* H5LDget_dset_dims follows a dataset as it grows. */
#include "check.h"
#include <hdf5_hl.h>

int main(void)
{
    hsize_t dims[3] = {0, 0, 99};
    hid_t file = CHECK(H5Fcreate("watched.h5", H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT));
    hid_t space = H5Screate_simple(2, DIMS(1, 3), DIMS(H5S_UNLIMITED, 3)), creation = H5Pcreate(H5P_DATASET_CREATE);
    CHECK(H5Pset_chunk(creation, 2, DIMS(2, 3)));
    hid_t series = CHECK(H5Dcreate2(file, "series", H5T_STD_I32LE, space, H5P_DEFAULT, creation, H5P_DEFAULT));

    CHECK(H5Dset_extent(series, DIMS(5, 3)));
    CHECK(H5LDget_dset_dims(series, dims));
    for (int i = 0; i < 3; i++) SHOW(dims[i]);
    FAILS(H5LDget_dset_dims(series, NULL));
    FAILS(H5LDget_dset_dims(file, dims));

    CHECK(H5Dclose(series));
    return CHECK(H5Fclose(file));
}
