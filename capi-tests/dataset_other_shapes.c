/* A file dataspace of another shape, with all of as many elements selected, stands for the whole dataset. */
#include "check.h"

static void write_as(hid_t file, const char *name, hid_t stored, hid_t given)
{
    int values[6] = {1, 2, 3, 4, 5, 6}, back[6] = {0};
    hid_t dataset = CHECK(H5Dcreate2(file, name, H5T_NATIVE_INT, stored, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT));
    CHECK(H5Dwrite(dataset, H5T_NATIVE_INT, given, given, H5P_DEFAULT, values));
    CHECK(H5Dread(dataset, H5T_NATIVE_INT, given, given, H5P_DEFAULT, back));
    EXPECT(!memcmp(values, back, sizeof *back * (size_t)H5Sget_select_npoints(given)));
    CHECK(H5Dclose(dataset));
}

int main(void)
{
    hid_t file = CHECK(H5Fcreate("shapes.h5", H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT));
    hid_t scalar = H5Screate(H5S_SCALAR), one = H5Screate_simple(1, DIMS(1), NULL);
    hid_t wide = H5Screate_simple(2, DIMS(2, 3), NULL), flat = H5Screate_simple(1, DIMS(6), NULL);
    write_as(file, "scalar", scalar, one);
    write_as(file, "one", one, scalar);
    write_as(file, "flattened", wide, flat);
    write_as(file, "turned", wide, H5Screate_simple(2, DIMS(3, 2), NULL));
    write_as(file, "flat", flat, H5Screate_simple(2, DIMS(6, 1), NULL));
    CHECK(H5Fclose(file));
    return 0;
}
