/* judge FILE: stock HDF5 checks and edits the datasets of 32-bit integers in FILE, as standard input says:
 *
 *   ramp NAME N       element i holds i + N
 *   equal NAME RAW    the elements are those in the file RAW
 *   resize NAME DIM...
 */
#include "check.h"

static hid_t open_dataset(const char *path, const char *name, unsigned flags)
{
    hid_t file = CHECK(H5Fopen(path, flags, H5P_DEFAULT)), dataset = CHECK(H5Dopen2(file, name, H5P_DEFAULT));
    CHECK(H5Fclose(file));
    return dataset;
}

int main(int argc, char **argv)
{
    char verb[16], name[256], word[4096];
    EXPECT(argc == 2);
    while (scanf("%15s %255s", verb, name) == 2) {
        int resizing = !strcmp(verb, "resize");
        hid_t dataset = open_dataset(argv[1], name, resizing ? H5F_ACC_RDWR : H5F_ACC_RDONLY);
        hid_t space = CHECK(H5Dget_space(dataset));
        if (resizing) {
            hsize_t dims[H5S_MAX_RANK];
            for (int d = 0; d < H5Sget_simple_extent_ndims(space); d++) {
                EXPECT(scanf("%4095s", word) == 1);
                dims[d] = strtoull(word, NULL, 10);
            }
            CHECK(H5Dset_extent(dataset, dims));
        } else {
            size_t count = (size_t)H5Sget_simple_extent_npoints(space), wrong = 0;
            int *values = calloc(count + 1, sizeof *values), expected;
            EXPECT(values && scanf("%4095s", word) == 1);
            if (count) CHECK(H5Dread(dataset, H5T_NATIVE_INT, H5S_ALL, H5S_ALL, H5P_DEFAULT, values));
            FILE *raw = strcmp(verb, "equal") ? NULL : fopen(word, "rb");
            int first = atoi(word);
            for (size_t i = 0; i < count; i++) {
                expected = (int)i + first;
                if (raw) EXPECT(fread(&expected, sizeof expected, 1, raw) == 1);
                wrong += values[i] != expected;
            }
            if (raw) EXPECT(fgetc(raw) == EOF && !fclose(raw));
            printf("%zu values, %zu wrong\n", count, wrong);
            free(values);
        }
        CHECK(H5Sclose(space));
        CHECK(H5Dclose(dataset));
    }
    return 0;
}
