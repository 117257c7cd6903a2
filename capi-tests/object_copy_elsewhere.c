/* H5Ocopy of datasets whose elements lie elsewhere: the copy leads to the same sources and raw files. ranks: 1 2 */
#include "walk.h"

#define P H5P_DEFAULT

static void create(hid_t file, const char *name, hid_t space, hid_t dcpl, const int *values)
{
    hid_t dataset = CHECK(H5Dcreate2(file, name, H5T_NATIVE_INT, space, P, dcpl, P));
    if (values) CHECK(H5Dwrite(dataset, H5T_NATIVE_INT, H5S_ALL, H5S_ALL, P, values));
    CHECK(H5Dclose(dataset));
}

static void make_originals(void)
{
    hid_t four = H5Screate_simple(1, DIMS(4), NULL), ten = H5Screate_simple(1, DIMS(10), NULL);
    hid_t file = CHECK(H5Fcreate("source.h5", H5F_ACC_TRUNC, P, P)), dcpl = H5Pcreate(H5P_DATASET_CREATE);
    create(file, "far", four, P, (int[]){1, 2, 3, 4});
    CHECK(H5Fclose(file));
    file = CHECK(H5Fcreate("original.h5", H5F_ACC_TRUNC, P, P));
    CHECK(H5Gclose(H5Gcreate2(file, "group", P, P, P)));
    create(file, "near", four, P, (int[]){5, 6, 7, 8});
    CHECK(H5Pset_fill_value(dcpl, H5T_NATIVE_INT, (int[]){-1}));
    for (hsize_t i = 0; i < 2; i++) {
        CHECK(H5Sselect_hyperslab(ten, H5S_SELECT_SET, &i, DIMS(2), DIMS(4), NULL));
        CHECK(H5Pset_virtual(dcpl, ten, i ? "." : "source.h5", i ? "near" : "far", four));
    }
    create(file, "group/virtual", ten, dcpl, NULL);
    dcpl = H5Pcreate(H5P_DATASET_CREATE);
    CHECK(H5Pset_external(dcpl, "first.raw", 4, 8)), CHECK(H5Pset_external(dcpl, "second.raw", 0, 8));
    create(file, "group/external", four, dcpl, (int[]){9, 10, 11, 12});
    dcpl = H5Pcreate(H5P_DATASET_CREATE);
    CHECK(H5Pset_external(dcpl, "absent.raw", 0, 16));
    create(file, "lost", four, dcpl, NULL);
    CHECK(H5Ocopy(file, "group", file, "twin", P, P));
    CHECK(H5Fclose(file));
}

int main(int argc, char **argv)
{
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank == 0) make_originals();
    MPI_Barrier(MPI_COMM_WORLD);
    hid_t fapl = check_parallel_access(MPI_COMM_WORLD), from = CHECK(H5Fopen("original.h5", H5F_ACC_RDONLY, fapl));
    hid_t to = CHECK(H5Fcreate("copy.hdf", H5F_ACC_TRUNC, P, fapl));
    CHECK(H5Ocopy(from, "group", to, "group", P, P)), CHECK(H5Ocopy(from, "lost", to, "lost", P, P));
    CHECK(H5Fclose(to)), CHECK(H5Fclose(from)), CHECK(H5Pclose(fapl));
    if (rank == 0) {
        EXPECT(!fopen("absent.raw", "r"));
        walk(from = CHECK(H5Fopen("original.h5", H5F_ACC_RDONLY, P))), walk(to = CHECK(H5Fopen("copy.hdf", H5F_ACC_RDWR, P)));
        CHECK(H5Ldelete(to, "lost", P)), CHECK(H5Fclose(from)), CHECK(H5Fclose(to));
        CHECK(H5Ldelete(from = H5Fopen("original.h5", H5F_ACC_RDWR, P), "lost", P)), CHECK(H5Fclose(from));
        CHECK(rename("copy.hdf", "copy.h5"));
    }
    return MPI_Finalize();
}
