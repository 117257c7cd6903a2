/* chunks FILE: writes the datasets that standard input describes, and prints the address of each one's header.
 *
 * The input is numbers. First the widths of addresses and lengths, and the number of datasets. Then for each:
 * whether to use the latest format, early allocation and a filter; the rank; the extent, greatest extent and chunk
 * shape; the number of chunks; and the size, mask and offset of each.
 * A chunk begins with its place in that list, counted from 1. */
#include "check.h"

static hsize_t next(void)
{
    unsigned long long number;
    EXPECT(scanf("%llu", &number) == 1);
    return number;
}

static void next_dims(int rank, hsize_t *dims)
{
    for (int d = 0; d < rank; d++) dims[d] = next();
}

static void write_dataset(hid_t file, const char *name)
{
    hsize_t dims[H5S_MAX_RANK], max[H5S_MAX_RANK], chunk[H5S_MAX_RANK];
    hid_t dcpl = CHECK(H5Pcreate(H5P_DATASET_CREATE));
    CHECK(H5Fset_libver_bounds(file, next() ? H5F_LIBVER_LATEST : H5F_LIBVER_EARLIEST, H5F_LIBVER_LATEST));
    if (next()) CHECK(H5Pset_alloc_time(dcpl, H5D_ALLOC_TIME_EARLY));
    if (next()) CHECK(H5Pset_deflate(dcpl, 1));
    int rank = (int)next();
    next_dims(rank, dims);
    next_dims(rank, max);
    next_dims(rank, chunk);
    CHECK(H5Pset_chunk(dcpl, rank, chunk));
    hid_t space = CHECK(H5Screate_simple(rank, dims, max));
    hid_t dataset = CHECK(H5Dcreate2(file, name, H5T_STD_U32LE, space, H5P_DEFAULT, dcpl, H5P_DEFAULT));

    static uint32_t data[1024];
    hsize_t count = next();
    for (data[0] = 1; data[0] <= count; data[0]++) {
        size_t size = next();
        uint32_t mask = (uint32_t)next();
        next_dims(rank, dims);
        CHECK(H5Dwrite_chunk(dataset, H5P_DEFAULT, mask, dims, size, data));
    }
    hobj_ref_t address = 0;
    CHECK(H5Rcreate(&address, file, name, H5R_OBJECT, -1));
    printf("%llu\n", (unsigned long long)address);
    CHECK(H5Dclose(dataset));
}

int main(int argc, char **argv)
{
    EXPECT(argc == 2);
    hid_t fcpl = CHECK(H5Pcreate(H5P_FILE_CREATE));
    size_t offset_width = next();
    CHECK(H5Pset_sizes(fcpl, offset_width, next()));
    hid_t file = CHECK(H5Fcreate(argv[1], H5F_ACC_TRUNC, fcpl, H5P_DEFAULT));
    for (int i = (int)next(); i > 0; i--) {
        char name[16];
        snprintf(name, sizeof name, "%d", i);
        write_dataset(file, name);
    }
    CHECK(H5Fclose(file));
    return 0;
}
