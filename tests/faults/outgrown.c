/* outgrown DIRECTORY: two ranks write a file, and then the second, whose client has not written its end, uses it alone. */
#include "job.h"

enum { COUNT = 5000 };

static void expect_series(const char *path, const char *name, int base)
{
    hsize_t count;
    hid_t file = CHECK(H5Fopen(path, H5F_ACC_RDONLY, H5P_DEFAULT));
    int *values = load(file, name, &count);
    EXPECT(values && count == COUNT && counts_from(values, count, base));
    free(values);
    CHECK(H5Fclose(file));
}

static void fill_and_close(hid_t file, const char *name, int base, int deflate)
{
    hid_t series = new_series(file, name, 100, deflate);
    append(series, 0, COUNT, base);
    CHECK(H5Dclose(series));
    CHECK(H5Fclose(file));
}

int main(int argc, char **argv)
{
    char paths[4][256];
    begin_job();
    /* The second rank writes a part of those that are unfiltered, and nothing of the others. */
    for (int n = 0; n < 4; n++) {
        snprintf(paths[n], sizeof paths[n], "%s/outgrown-%d.h5", argv[1], n);
        fill_and_close(CHECK(H5Fcreate(paths[n], H5F_ACC_TRUNC, H5P_DEFAULT, job_access())), "a", 1, n % 2);
    }
    if (me == 0) return end_job();
    me = 0, ranks = 1, collective = H5P_DEFAULT;
    for (int n = 0; n < 4; n++) {
        EXPECT(H5Fis_hdf5(paths[n]) > 0);
        expect_series(paths[n], "a", 1);
        hid_t file = CHECK(n < 2 ? H5Fopen(paths[n], H5F_ACC_RDWR, H5P_DEFAULT)
                                 : H5Fcreate(paths[n], H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT));
        EXPECT(CHECK(H5Lexists(file, "a", H5P_DEFAULT)) == (n < 2));
        fill_and_close(file, "b", 2, 0);
        if (n < 2) expect_series(paths[n], "a", 1);
        expect_series(paths[n], "b", 2);
    }
    return end_job();
}
