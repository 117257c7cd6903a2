/* Each copy has the attributes that any one rank has set by then, however many copies came before.
 * only: h5keel
 * ranks: 2 3 */
#include "parallel.h"

#define P H5P_DEFAULT

static void expect(hid_t file, int copy, int step)
{
    char name[16];
    int found = -1;
    snprintf(name, sizeof name, "copy%d", copy);
    hid_t attribute = CHECK(H5Aopen_by_name(file, name, "step", P, P));
    CHECK(H5Aread(attribute, H5T_NATIVE_INT, &found));
    EXPECT(found == step);
    CHECK(H5Aclose(attribute));
}

int main(void)
{
    enum { COPIES = 12 };
    char name[16];
    start_ranks();
    hid_t file = open_together("copies.h5", H5F_ACC_TRUNC), group = CHECK(H5Gcreate2(file, "original", P, P, P));
    hid_t attribute = CHECK(H5Acreate2(group, "step", H5T_NATIVE_INT, H5Screate(H5S_SCALAR), P, P));
    for (int copy = 0; copy < COPIES; copy++) {
        int step = copy / 2 + 1;
        if (copy % 2 == 0 && rank == step % ranks) CHECK(H5Awrite(attribute, H5T_NATIVE_INT, &step));
        snprintf(name, sizeof name, "copy%d", copy);
        CHECK(H5Ocopy(file, "original", file, name, P, P));
        expect(file, copy, step);
        if (copy == 6) publish(file);
    }
    CHECK(H5Aclose(attribute));
    CHECK(H5Gclose(group));
    CHECK(H5Fclose(file));
    file = open_together("copies.h5", H5F_ACC_RDONLY);
    for (int copy = 0; copy < COPIES; copy++) expect(file, copy, copy / 2 + 1);
    CHECK(H5Fclose(file));
    MPI_Finalize();
    return 0;
}
