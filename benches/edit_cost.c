/* What it costs to open a file, edit it and close it. h5keel syncs between the steps of such an edit, and stock does not.
 *
 *   h5pcc -O2 -o edit_cost benches/edit_cost.c && ./edit_cost FILE
 *
 * The figures are medians, in milliseconds.
 */
#include "../capi-tests/check.h"
#include <time.h>

enum edit { ATTRIBUTE, APPEND, OVERWRITE, EDITS };
enum { TURNS = 201, ROWS = 100 };

static const char *NAMES[] = {"set an attribute", "append 100 values", "overwrite 100 values"};

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return 1e3 * time.tv_sec + 1e-6 * time.tv_nsec;
}

static void create(const char *path)
{
    hid_t file = CHECK(H5Fcreate(path, H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT)), dcpl = CHECK(H5Pcreate(H5P_DATASET_CREATE));
    hid_t space = CHECK(H5Screate_simple(1, DIMS(0), DIMS(H5S_UNLIMITED))), scalar = CHECK(H5Screate(H5S_SCALAR));
    CHECK(H5Pset_chunk(dcpl, 1, DIMS(10 * ROWS)));
    CHECK(H5Dclose(CHECK(H5Dcreate2(file, "series", H5T_NATIVE_INT, space, H5P_DEFAULT, dcpl, H5P_DEFAULT))));
    CHECK(H5Aclose(CHECK(H5Acreate2(file, "step", H5T_NATIVE_INT, scalar, H5P_DEFAULT, H5P_DEFAULT))));
    H5Sclose(scalar), H5Sclose(space), H5Pclose(dcpl);
    CHECK(H5Fclose(file));
}

static void edit_once(const char *path, enum edit edit, int turn)
{
    int values[ROWS] = {turn};
    hid_t file = CHECK(H5Fopen(path, H5F_ACC_RDWR, H5P_DEFAULT));
    if (edit == ATTRIBUTE) {
        hid_t attribute = CHECK(H5Aopen(file, "step", H5P_DEFAULT));
        CHECK(H5Awrite(attribute, H5T_NATIVE_INT, &turn));
        CHECK(H5Aclose(attribute));
    } else {
        hid_t dataset = CHECK(H5Dopen2(file, "series", H5P_DEFAULT));
        if (edit == APPEND) CHECK(H5Dset_extent(dataset, DIMS((turn + 1) * ROWS)));
        hid_t in_file = CHECK(H5Dget_space(dataset)), in_memory = CHECK(H5Screate_simple(1, DIMS(ROWS), NULL));
        CHECK(H5Sselect_hyperslab(in_file, H5S_SELECT_SET, DIMS(turn * ROWS), NULL, DIMS(ROWS), NULL));
        CHECK(H5Dwrite(dataset, H5T_NATIVE_INT, in_memory, in_file, H5P_DEFAULT, values));
        H5Sclose(in_memory), H5Sclose(in_file);
        CHECK(H5Dclose(dataset));
    }
    CHECK(H5Fclose(file));
}

static int ascending(const void *a, const void *b) { return (*(double *)a > *(double *)b) - (*(double *)a < *(double *)b); }

int main(int argc, char **argv)
{
    EXPECT(argc == 2);
    create(argv[1]);
    for (enum edit edit = 0; edit < EDITS; edit++) {
        double times[TURNS];
        for (int turn = 0; turn < TURNS; turn++) {
            double began = now();
            edit_once(argv[1], edit, turn);
            times[turn] = now() - began;
        }
        qsort(times, TURNS, sizeof *times, ascending);
        printf("%-22s %.3f\n", NAMES[edit], times[TURNS / 2]);
    }
    return remove(argv[1]);
}
