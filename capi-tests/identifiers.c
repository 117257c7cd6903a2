/* Identifiers: reference counts, predefined and stale ones, a program's own types, and life after H5close. */
#include "check.h"

#if H5_VERSION_GE(1, 14, 0)
static herr_t release(void *object, void **request)
{
    (void)request;
#else
static herr_t release(void *object)
{
#endif
    printf("released %s\n", (char *)object);
    return 0;
}

static int is_named(void *object, hid_t id, void *name)
{
    return id > 0 && strcmp(object, name) == 0;
}

static void counts(void)
{
    hid_t list = CHECK(H5Pcreate(H5P_FILE_ACCESS));
    EXPECT(H5Iget_type(list) == H5I_GENPROP_LST);
    SHOW(H5Iinc_ref(list));
    CHECK(H5Pclose(list));
    SHOW(H5Iget_ref(list));
    FAILS(H5Sclose(list));
    SHOW(H5Idec_ref(list));
    FAILS(H5Pclose(list));
    FAILS(H5Iinc_ref(list));
    EXPECT(CHECK(H5Pcreate(H5P_FILE_ACCESS)) != list);

    const hid_t invalid[] = {list, 0, -1, 77, INT64_MAX};
    for (size_t i = 0; i < sizeof invalid / sizeof *invalid; i++) {
        SHOW(H5Iget_type(invalid[i]));
        SHOW(H5Iis_valid(invalid[i]));
        SHOW(H5Eget_num(H5E_DEFAULT));
    }

    const hid_t predefined[] = {H5T_NATIVE_INT, H5P_ROOT, H5P_FILE_ACCESS_DEFAULT, H5FD_SEC2, H5E_ERR_CLS, H5E_ARGS};
    const H5I_type_t types[] = {H5I_DATATYPE, H5I_GENPROP_CLS, H5I_GENPROP_LST, H5I_VFL, H5I_ERROR_CLASS, H5I_ERROR_MSG};
    for (size_t i = 0; i < sizeof types / sizeof *types; i++) {
        EXPECT(H5Iget_type(predefined[i]) == types[i]);
        SHOW(H5Iis_valid(predefined[i]));
        SHOW(H5Iget_ref(predefined[i]));
    }
}

static void own_type(void)
{
#if H5_VERSION_GE(2, 0, 0)
    H5I_type_t type = CHECK(H5Iregister_type2(0, release));
#else
    H5I_type_t type = CHECK(H5Iregister_type(64, 0, release));
#endif
    hsize_t members;
    hid_t a = CHECK(H5Iregister(type, "a")), b = CHECK(H5Iregister(type, "b")), c = CHECK(H5Iregister(type, "c"));
    hid_t d = CHECK(H5Iregister(type, "d"));
    EXPECT(type >= H5I_NTYPES && H5Iget_type(a) == type);
    puts(H5Iobject_verify(b, type));
    EXPECT(!H5Isearch(type, is_named, "z"));
    puts(H5Iremove_verify(b, type));
    SHOW(H5Idec_ref(a));
    CHECK(H5Inmembers(type, &members));
    SHOW(members);

    CHECK(H5Iinc_ref(c));
    CHECK(H5Iclear_type(type, 0));
    SHOW(H5Iis_valid(c));
    SHOW(H5Iis_valid(d));
    SHOW(H5Iinc_type_ref(type));
    SHOW(H5Idec_type_ref(type));
    SHOW(H5Itype_exists(type));
    CHECK(H5Idestroy_type(type));
    SHOW(H5Itype_exists(type));
    FAILS(H5Iregister(type, "late"));
    FAILS(H5Iregister(H5I_FILE, "not ours"));
    FAILS(H5Inmembers(H5I_DATASPACE, &members));
}

static void use_at_exit(void)
{
    SHOW(H5Pclose(H5Pcreate(H5P_DATASET_XFER)));
}

#if H5_VERSION_GE(1, 14, 0)
static int made, discarded;

static herr_t make_space(void *rank, hid_t *actual)
{
    made++;
    return (*actual = H5Screate_simple(*(int *)rank, DIMS(2, 3, 4), NULL)) < 0 ? -1 : 0;
}

static herr_t discard(void *rank)
{
    discarded += rank != NULL;
    return 0;
}

/* It prints nothing, since 1.10 has no such identifiers. */
static void futures(void)
{
    int rank = 2;
    FAILS(H5Iregister_future(H5I_DATASPACE, &rank, NULL, discard));
    FAILS(H5Iregister_future(H5I_BADID, &rank, make_space, discard));
    hid_t space = CHECK(H5Iregister_future(H5I_DATASPACE, &rank, make_space, discard));
    EXPECT(made == 0);
    rank = 3;
    EXPECT(H5Sget_simple_extent_npoints(space) == 24 && H5Sget_simple_extent_ndims(space) == 3);
    EXPECT(made == 1 && discarded == 1);
    CHECK(H5Sclose(space));
    EXPECT(H5Idec_ref(CHECK(H5Iregister_future(H5I_DATASPACE, &rank, make_space, discard))) == 0 && discarded == 2);
}
#else
static void futures(void) {}
#endif

int main(void)
{
    atexit(use_at_exit);
    counts();
    own_type();
    futures();

    CHECK(H5Pregister2(H5P_OBJECT_CREATE, "ours", 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL));
    hid_t space = CHECK(H5Screate(H5S_SCALAR));
    CHECK(H5close());
    CHECK(H5open());
    SHOW(H5Iis_valid(space));
    SHOW(H5Pexist(H5P_OBJECT_CREATE, "ours"));
    SHOW(H5Tget_size(H5T_NATIVE_DOUBLE));

    char *memory = H5allocate_memory(8, 1);
    EXPECT(memory && memory[7] == 0 && !H5allocate_memory(0, 0));
    EXPECT((memory = H5resize_memory(memory, 4096)));
    CHECK(H5free_memory(memory));
    return 0;
}
