/* Datasets of one dimension, and transfers of a range of their elements. */
#include "../../../capi-tests/parallel.h"

/* Closes `dcpl`. */
static inline hid_t create_line(hid_t file, hsize_t length, hid_t dcpl)
{
    hid_t space = CHECK(H5Screate_simple(1, &length, NULL));
    hid_t dataset = CHECK(H5Dcreate2(file, "line", H5T_NATIVE_INT, space, H5P_DEFAULT, dcpl, H5P_DEFAULT));
    CHECK(H5Sclose(space));
    CHECK(H5Pclose(dcpl));
    return dataset;
}

enum direction { READ, WRITE };

/* A rank with a `count` of zero only takes part. */
static inline void transfer(enum direction direction, H5FD_mpio_xfer_t mode, hid_t dataset, hsize_t first, hsize_t count, int *values)
{
    hid_t in_file = CHECK(H5Dget_space(dataset)), in_memory = CHECK(H5Screate_simple(1, &count, NULL));
    hid_t dxpl = check_transfer(mode);
    CHECK(count ? H5Sselect_hyperslab(in_file, H5S_SELECT_SET, &first, NULL, &count, NULL) : H5Sselect_none(in_file));
    if (direction == WRITE) CHECK(H5Dwrite(dataset, H5T_NATIVE_INT, in_memory, in_file, dxpl, values));
    else CHECK(H5Dread(dataset, H5T_NATIVE_INT, in_memory, in_file, dxpl, values));
    CHECK(H5Pclose(dxpl));
    CHECK(H5Sclose(in_memory));
    CHECK(H5Sclose(in_file));
}

/* Writes `base`, `base + 1` and so on. */
static inline void write_range(H5FD_mpio_xfer_t mode, hid_t dataset, hsize_t first, hsize_t count, int base)
{
    int *values = malloc((count + 1) * sizeof *values);
    for (hsize_t i = 0; i < count; i++) values[i] = base + i;
    transfer(WRITE, mode, dataset, first, count, values);
    free(values);
}

static inline void expect_range(H5FD_mpio_xfer_t mode, hid_t dataset, hsize_t first, hsize_t count, int base)
{
    int *values = calloc(count + 1, sizeof *values);
    transfer(READ, mode, dataset, first, count, values);
    for (hsize_t i = 0; i < count; i++) {
        int expected = base + i;
        if (values[i] != expected) printf("rank %d: element %llu is %d, not %d\n", rank, (unsigned long long)(first + i), values[i], expected);
        EXPECT(values[i] == expected);
    }
    free(values);
}
