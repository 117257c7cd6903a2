/* Checks every value in a file that columns.f90 or rows.c wrote. Build it against stock HDF5.
 *
 *   ./verify FILE COLUMNS
 *
 * Element k, in storage order, holds k + 8, modulo the largest value of the dataset's integer type. */
#include <hdf5.h>
#include <stdlib.h>

enum { WIDTH = 7, COLUMNS_AT_ONCE = 1 << 18 };

static int values[COLUMNS_AT_ONCE * WIDTH];

static hid_t check(hid_t result)
{
    if (result < 0) exit(1);
    return result;
}

int main(int argc, char **argv)
{
    if (argc != 3) return fputs("usage: verify FILE COLUMNS\n", stderr), 2;
    hid_t file = check(H5Fopen(argv[1], H5F_ACC_RDONLY, H5P_DEFAULT));
    hid_t dataset = check(H5Dopen2(file, "columns", H5P_DEFAULT));
    hid_t in_file = check(H5Dget_space(dataset));
    hsize_t dims[H5S_MAX_RANK];
    if (H5Sget_simple_extent_dims(in_file, dims, NULL) != 2 || dims[0] != strtoull(argv[2], NULL, 10) || dims[1] != WIDTH)
        return fprintf(stderr, "the dataset is not %s x %d\n", argv[2], WIDTH), 1;

    int modulus = H5Tget_size(check(H5Dget_type(dataset))) == 1 ? SCHAR_MAX : INT_MAX, expected = WIDTH + 1;
    for (hsize_t start[2] = {0, 0}; start[0] < dims[0]; start[0] += COLUMNS_AT_ONCE) {
        hsize_t count[2] = {dims[0] - start[0] < COLUMNS_AT_ONCE ? dims[0] - start[0] : COLUMNS_AT_ONCE, WIDTH};
        hid_t in_memory = check(H5Screate_simple(2, count, NULL));
        check(H5Sselect_hyperslab(in_file, H5S_SELECT_SET, start, NULL, count, NULL));
        check(H5Dread(dataset, H5T_NATIVE_INT, in_memory, in_file, H5P_DEFAULT, values));
        check(H5Sclose(in_memory));
        for (hsize_t i = 0; i < count[0] * WIDTH; i++) {
            if (values[i] != expected)
                return fprintf(stderr, "element %llu is %d, not %d\n", (unsigned long long)(start[0] * WIDTH + i), values[i], expected), 1;
            if (++expected == modulus) expected = 0;
        }
    }

    unsigned major, minor, release;
    check(H5get_libversion(&major, &minor, &release));
    printf("HDF5 %u.%u.%u read all %llu values, and each is right\n", major, minor, release, (unsigned long long)dims[0] * WIDTH);
    return 0;
}
