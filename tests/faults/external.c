/* external DIRECTORY: the ranks write 1,000 integers to an external file there. Prints how many failed to close. */
#include "job.h"
#include <unistd.h>

int main(int argc, char **argv)
{
    enum { COUNT = 1000, OFFSET = 1 << 20 };
    EXPECT(argc == 2 && chdir(argv[1]) == 0);
    begin_job();
    hid_t file = CHECK(H5Fcreate("external.h5", H5F_ACC_TRUNC, H5P_DEFAULT, job_access()));
    hid_t space = CHECK(H5Screate_simple(1, DIMS(COUNT), NULL)), dcpl = CHECK(H5Pcreate(H5P_DATASET_CREATE));
    CHECK(H5Pset_external(dcpl, "external.raw", OFFSET, COUNT * sizeof(int)));
    hid_t dataset = CHECK(H5Dcreate2(file, "data", H5T_NATIVE_INT, space, H5P_DEFAULT, dcpl, H5P_DEFAULT));
    int failed = ranks_where(write_range(dataset, 0, COUNT, 1, H5P_DEFAULT) < 0);
    hsize_t count;
    int *values = failed ? NULL : load(file, "data", &count);
    EXPECT(failed || (values && counts_from(values, COUNT, 1)));
    CHECK(H5Dclose(dataset));
    /* Ranks on one client share its pages, and a late error may reach only the one that flushed them. */
    int refused = ranks_where(H5Fclose(file) < 0);
    EXPECT(!refused == !failed);
    if (me == 0) printf("%d\n", refused);
    return end_job();
}
