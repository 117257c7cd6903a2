/* H5Ocopy of a hierarchy with every layout, variable-length data, named datatypes and references: within a file, and
 * to another under each flag. ranks: 1 2 */
#include "walk.h"

#define P H5P_DEFAULT

static int rank;
static hid_t fapl;

static void put(hid_t group, const char *name, hid_t type, hid_t dcpl, hsize_t count, const void *values)
{
    hid_t space = H5Screate_simple(1, &count, NULL), dataset = CHECK(H5Dcreate2(group, name, type, space, P, dcpl, P));
    if (values) CHECK(H5Dwrite(dataset, type, H5S_ALL, H5S_ALL, P, values));
    if (values && count < 100) {
        hid_t attribute = CHECK(H5Acreate2(dataset, "again", type, space, P, P));
        CHECK(H5Awrite(attribute, type, values)), CHECK(H5Aclose(attribute));
    }
    H5Dclose(dataset), H5Sclose(space);
}

static void make_original(void)
{
    static int numbers[1200000];
    for (int i = 0; i < 1200000; i++) numbers[i] = i % 251;
    hid_t file = CHECK(H5Fcreate("original.hdf", H5F_ACC_TRUNC, P, P)), dcpl = H5Pcreate(H5P_DATASET_CREATE);
    hid_t top = CHECK(H5Gcreate2(file, "top", P, P, P)), inner = CHECK(H5Gcreate2(top, "inner", P, P, P));
    hid_t named = H5Tcopy(H5T_NATIVE_INT), text = H5Tcopy(H5T_C_S1), ragged = H5Tvlen_create(H5T_NATIVE_INT);
    H5Tset_size(text, H5T_VARIABLE);
    CHECK(H5Tcommit2(file, "named", named, P, P, P));
    put(file, "outside", H5T_NATIVE_INT, P, 9, numbers);
    put(file, "long", H5T_NATIVE_INT, P, 1200000, numbers);
    put(top, "typed", named, P, 3, numbers), put(inner, "typed", named, P, 2, numbers);
    put(top, "unwritten", H5T_NATIVE_INT, P, 4, NULL);
    put(top, "text", text, P, 2, (const char *[]){"some", "words"});
    CHECK(H5Pset_layout(dcpl, H5D_COMPACT));
    put(top, "compact", H5T_NATIVE_INT, dcpl, 5, numbers);
    CHECK(H5Pset_chunk(dcpl, 1, DIMS(2)));
    put(top, "ragged", ragged, dcpl, 3, (hvl_t[]){{2, numbers}, {0, NULL}, {3, numbers + 5}});
    CHECK(H5Pset_chunk(dcpl, 1, DIMS(64))), CHECK(H5Pset_shuffle(dcpl)), CHECK(H5Pset_deflate(dcpl, 3));
    put(top, "packed", H5T_NATIVE_INT, dcpl, 1000, numbers);

    hobj_ref_t objects[3] = {0};
    hdset_reg_ref_t region;
    hid_t space = H5Screate_simple(1, DIMS(9), NULL);
    CHECK(H5Sselect_hyperslab(space, H5S_SELECT_SET, DIMS(1), DIMS(3), DIMS(2), NULL));
    CHECK(H5Rcreate(objects, file, "outside", H5R_OBJECT, -1)), CHECK(H5Rcreate(objects + 2, file, "outside", H5R_OBJECT, -1));
    CHECK(H5Rcreate(&region, file, "outside", H5R_DATASET_REGION, space));
    put(top, "to objects", H5T_STD_REF_OBJ, P, 3, objects), put(top, "to a region", H5T_STD_REF_DSETREG, P, 1, &region);

    CHECK(H5Lcreate_hard(top, ".", inner, "cycle", P, P)), CHECK(H5Lcreate_soft("/outside", top, "soft", P, P));
    CHECK(H5Lcreate_soft("/absent", top, "dangling", P, P));
    CHECK(H5Lcreate_external("original.hdf", "outside", top, "external", P, P));
    CHECK(H5Oset_comment(inner, "a remark"));
    H5Tclose(named), H5Gclose(inner), H5Gclose(top);
    /* Stock would clear the references in attributes, which h5keel keeps within a file. */
    hid_t list = H5Pcreate(H5P_OBJECT_COPY);
    CHECK(H5Pset_copy_object(list, H5O_COPY_WITHOUT_ATTR_FLAG));
    CHECK(H5Ocopy(file, "top", file, "beside", list, P));
    walk(file);
    CHECK(H5Fclose(file));
}

static H5O_mcdt_search_ret_t search(void *verdict)
{
    if (rank == 0) puts("asked whether to search on");
    return *(int *)verdict;
}

static void copy(hid_t original, const char *path, unsigned flags, int verdict)
{
    hid_t file = CHECK(H5Fcreate("copy.hdf", H5F_ACC_TRUNC, P, fapl)), list = H5Pcreate(H5P_OBJECT_COPY);
    CHECK(H5Pset_copy_object(list, flags));
    CHECK(H5Padd_merge_committed_dtype_path(list, "absent")), CHECK(H5Pset_mcdt_search_cb(list, search, &verdict));
    CHECK(H5Ocopy(original, "named", file, "own type", P, P));
    CHECK(H5Ocopy(original, path, file, "copy", list, P));
    CHECK(H5Fclose(file));
    if (rank == 0) {
        printf("== %s with flags %#x\n", path, flags);
        walk(file = CHECK(H5Fopen("copy.hdf", H5F_ACC_RDONLY, P)));
        CHECK(H5Fclose(file));
    }
    MPI_Barrier(MPI_COMM_WORLD);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    int ranks;
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    fapl = ranks > 1 ? check_parallel_access(MPI_COMM_WORLD) : P;
    if (rank == 0) make_original();
    MPI_Barrier(MPI_COMM_WORLD);
    hid_t original = CHECK(H5Fopen("original.hdf", H5F_ACC_RDONLY, P));
    copy(original, "long", 0, 0), copy(original, "top", 0, 0);
    copy(original, "top", H5O_COPY_SHALLOW_HIERARCHY_FLAG | H5O_COPY_WITHOUT_ATTR_FLAG, 0);
    copy(original, "top", H5O_COPY_EXPAND_SOFT_LINK_FLAG | H5O_COPY_EXPAND_EXT_LINK_FLAG, 0);
    /* Stock miscounts what is referred to or merged more than once. */
    walk_counts = 0;
    copy(original, "top/to objects", H5O_COPY_EXPAND_REFERENCE_FLAG, 0);
    copy(original, "top/to a region", H5O_COPY_EXPAND_REFERENCE_FLAG, 0);
    copy(original, "top/typed", H5O_COPY_MERGE_COMMITTED_DTYPE_FLAG, H5O_MCDT_SEARCH_CONT);
    copy(original, "top/typed", H5O_COPY_MERGE_COMMITTED_DTYPE_FLAG, H5O_MCDT_SEARCH_STOP);
    CHECK(H5Fclose(original));
    return MPI_Finalize();
}
