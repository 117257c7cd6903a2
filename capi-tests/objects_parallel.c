/* Groups, links, named datatypes, attributes and references in a parallel file, new and reopened, with one rank
 * looking around alone between the collective calls. ranks: 2 3 */
#include "walk.h"

#define P H5P_DEFAULT

int main(int argc, char **argv)
{
    char name[32];
    int rank;
    hdset_reg_ref_t region;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    /* Whole lines, so that the ranks' output can be sorted. */
    setvbuf(stdout, NULL, _IOLBF, 1 << 16);
    hid_t fapl = check_parallel_access(MPI_COMM_WORLD), file = CHECK(H5Fcreate("objects.h5", H5F_ACC_TRUNC, P, fapl));
    hid_t type = H5Tcopy(H5T_STD_I32LE), space = H5Screate_simple(1, DIMS(1), NULL), lcpl = H5Pcreate(H5P_LINK_CREATE);
    CHECK(H5Pset_create_intermediate_group(lcpl, 1));
    CHECK(H5Tcommit2(file, "types/number", type, lcpl, P, P));
    for (int i = 0; i < 150; i++) {
        sprintf(name, "step%d/field%d", i % 3, i);
        hid_t dataset = CHECK(H5Dcreate2(file, name, type, space, lcpl, P, P));
        hid_t attribute = CHECK(H5Acreate2(dataset, "number", type, space, P, P));
        CHECK(H5Dwrite(dataset, H5T_NATIVE_INT, H5S_ALL, H5S_ALL, P, &i)), CHECK(H5Awrite(attribute, H5T_NATIVE_INT, &i));
        H5Aclose(attribute), H5Dclose(dataset);
    }
    CHECK(H5Lcreate_hard(file, "step0/field3", file, "step1/shared", P, P));
    CHECK(H5Lcreate_soft("step0", file, "latest", P, P));
    CHECK(H5Rcreate(&region, file, "step2/field2", H5R_DATASET_REGION, space));
    hid_t attribute = CHECK(H5Acreate2(file, "region", H5T_STD_REF_DSETREG, space, P, P));
    CHECK(H5Awrite(attribute, H5T_STD_REF_DSETREG, &region));
    H5Aclose(attribute), H5Tclose(type);
    CHECK(H5Fclose(file));

    file = CHECK(H5Fopen("objects.h5", H5F_ACC_RDWR, fapl));
#ifdef H5_HAVE_H5KEEL
    /* Stock's collective calls go wrong once the ranks' caches differ. */
    if (rank == 1) CHECK(H5Aexists_by_name(file, "step0/field3", "number", P));
    if (rank == 0) CHECK(H5Gget_info_by_name(file, "step1", &(H5G_info_t){0}, P));
#endif
    CHECK(H5Ldelete(file, "step0", P)), CHECK(H5Ldelete(file, "latest", P));
    CHECK(H5Ldelete_by_idx(file, "step1", H5_INDEX_NAME, H5_ITER_INC, 4, P));
    CHECK(H5Lmove(file, "step1", file, "old/step1", lcpl, P));
    CHECK(H5Arename_by_name(file, "step2/field5", "number", "renamed", P));
    CHECK(H5Adelete_by_name(file, "step2/field8", "number", P));
    CHECK(H5Oset_comment_by_name(file, "old", "an earlier run", P));
    CHECK(H5Fflush(file, H5F_SCOPE_GLOBAL));
    if (rank == 1) walk(file);
    CHECK(H5Fclose(file));
    return MPI_Finalize();
}
