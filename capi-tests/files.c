/* Serial files without MPI_Init: flags, several openings of one file, close degrees, and what a file reports. */
#include "check.h"
#include <unistd.h>

static hid_t make_dataset(hid_t file, const char *name, int value)
{
    hid_t space = CHECK(H5Screate(H5S_SCALAR));
    hid_t dataset = CHECK(H5Dcreate2(file, name, H5T_STD_I32LE, space, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT));
    CHECK(H5Dwrite(dataset, H5T_NATIVE_INT, H5S_ALL, H5S_ALL, H5P_DEFAULT, &value));
    CHECK(H5Sclose(space));
    return dataset;
}

static int value_of(hid_t dataset)
{
    int value;
    CHECK(H5Dread(dataset, H5T_NATIVE_INT, H5S_ALL, H5S_ALL, H5P_DEFAULT, &value));
    return value;
}

static unsigned intent_of(hid_t file)
{
    unsigned intent;
    CHECK(H5Fget_intent(file, &intent));
    return intent;
}

static void flags(void)
{
    FAILS(H5Fopen("flags.h5", H5F_ACC_RDONLY, H5P_DEFAULT));
    FAILS(H5Fis_hdf5("flags.h5"));
    FAILS(H5Fcreate("flags.h5", H5F_ACC_TRUNC | H5F_ACC_EXCL, H5P_DEFAULT, H5P_DEFAULT));
    FAILS(H5Fcreate("", H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT));
    CHECK(H5Fclose(CHECK(H5Fcreate("flags.h5", H5F_ACC_EXCL, H5P_DEFAULT, H5P_DEFAULT))));
    FAILS(H5Fcreate("flags.h5", H5F_ACC_EXCL, H5P_DEFAULT, H5P_DEFAULT));
    FAILS(H5Fcreate("flags.h5", 0, H5P_DEFAULT, H5P_DEFAULT));
    FAILS(H5Fopen("flags.h5", H5F_ACC_TRUNC, H5P_DEFAULT));
    FAILS(H5Fopen("flags.h5", H5F_ACC_SWMR_WRITE, H5P_DEFAULT));
    SHOW(H5Fis_hdf5("flags.h5"));

    hid_t file = CHECK(H5Fopen("flags.h5", H5F_ACC_RDONLY, H5P_DEFAULT)), space = CHECK(H5Screate(H5S_SCALAR));
    SHOW(intent_of(file));
    FAILS(H5Dcreate2(file, "no", H5T_NATIVE_INT, space, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT));
    FAILS(H5Fopen("flags.h5", H5F_ACC_RDWR, H5P_DEFAULT));
    CHECK(H5Fflush(file, H5F_SCOPE_GLOBAL));
    CHECK(H5Fclose(file));
    FAILS(H5Fclose(file));
    CHECK(H5Sclose(space));

    fclose(fopen("was_empty.h5", "w"));
    SHOW(H5Fis_hdf5("was_empty.h5"));
    FAILS(H5Fopen("was_empty.h5", H5F_ACC_RDONLY, H5P_DEFAULT));
    CHECK(H5Fclose(CHECK(H5Fopen("was_empty.h5", H5F_ACC_RDWR, H5P_DEFAULT))));
    SHOW(H5Fis_hdf5("was_empty.h5"));
}

static void openings(void)
{
    char name[32];
    hid_t ids[8], first = CHECK(H5Fcreate("twice.h5", H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT));
    hid_t made = make_dataset(first, "early", 11);
    EXPECT(symlink("twice.h5", "alias") == 0);
    FAILS(H5Fcreate("alias", H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT));
    hid_t second = CHECK(H5Fopen("alias", H5F_ACC_RDONLY, H5P_DEFAULT)), third = CHECK(H5Freopen(first));
    hid_t seen = CHECK(H5Dopen2(second, "early", H5P_DEFAULT));
    SHOW(value_of(seen));
    SHOW(intent_of(second));
    SHOW(H5Fget_name(seen, name, sizeof name));
    puts(name);
    SHOW(H5Fget_name(third, name, 4));
    puts(name);

    SHOW(H5Fget_obj_count(first, H5F_OBJ_ALL));
    SHOW(H5Fget_obj_count(first, H5F_OBJ_ALL | H5F_OBJ_LOCAL));
    SHOW(H5Fget_obj_count(third, H5F_OBJ_DATASET | H5F_OBJ_LOCAL));
    SHOW(H5Fget_obj_count(H5F_OBJ_ALL, H5F_OBJ_FILE));
    FAILS(H5Fget_obj_count(first, 0));
    FAILS(H5Fget_obj_count(made, H5F_OBJ_ALL));
    SHOW(H5Fget_obj_ids(second, H5F_OBJ_ALL | H5F_OBJ_LOCAL, 8, ids));
    EXPECT(ids[0] == second && ids[1] == seen);
    SHOW(H5Fget_obj_ids(first, H5F_OBJ_ALL, 2, ids));

    EXPECT(H5Iget_file_id(seen) == second);
    SHOW(H5Idec_ref(second));
    CHECK(H5Fclose(first));
    CHECK(H5Fclose(second));
    CHECK(H5Dclose(make_dataset(third, "late", 12)));
    CHECK(H5Fclose(third));
    SHOW(H5Iis_valid(first));
    hid_t again = CHECK(H5Iget_file_id(made));
    EXPECT(again != first);
    CHECK(H5Dclose(make_dataset(again, "latest", 13)));
    CHECK(H5Fclose(again));
    CHECK(H5Dclose(made));
    FAILS(H5Fcreate("twice.h5", H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT));
    SHOW(H5Idec_ref(seen));
    SHOW(H5Fget_obj_count(H5F_OBJ_ALL, H5F_OBJ_ALL));
}

static void degree(H5F_close_degree_t asked, const char *name)
{
    H5F_close_degree_t reported;
    herr_t closed;
    hid_t fapl = CHECK(H5Pcreate(H5P_FILE_ACCESS));
    CHECK(H5Pset_fclose_degree(fapl, asked));
    hid_t file = CHECK(H5Fcreate(name, H5F_ACC_TRUNC, H5P_DEFAULT, fapl)), dataset = make_dataset(file, "kept", asked);
    hid_t copy = CHECK(H5Fget_access_plist(file));
    CHECK(H5Pget_fclose_degree(copy, &reported));
    if (reported != H5F_CLOSE_WEAK) FAILS(H5Fopen(name, H5F_ACC_RDWR, H5P_DEFAULT));
    H5E_BEGIN_TRY { closed = H5Fclose(file); } H5E_END_TRY
    printf("%s: degree %d, closed %d, file %d, dataset %d\n", name, reported, closed, H5Iis_valid(file),
           H5Iis_valid(dataset));
    if (H5Iis_valid(dataset)) {
        SHOW(value_of(dataset));
        CHECK(H5Dclose(dataset));
    }
    if (closed < 0) CHECK(H5Fclose(file));
    CHECK(H5Pclose(copy));
    CHECK(H5Pclose(fapl));
}

static void show_creation(hid_t file)
{
    hsize_t user_block, threshold;
    H5F_fspace_strategy_t strategy;
    hbool_t persists;
    size_t offset, length;
    unsigned internal, leaf, chunk;
    hid_t fcpl = CHECK(H5Fget_create_plist(file));
    CHECK(H5Pget_userblock(fcpl, &user_block));
    CHECK(H5Pget_sizes(fcpl, &offset, &length));
    CHECK(H5Pget_sym_k(fcpl, &internal, &leaf));
    CHECK(H5Pget_istore_k(fcpl, &chunk));
    printf("user block %d, sizes %zu %zu, K %u %u %u\n", (int)user_block, offset, length, internal, leaf, chunk);
    CHECK(H5Pget_file_space_strategy(fcpl, &strategy, &persists, &threshold));
    printf("strategy %d %d %d\n", strategy, persists, (int)threshold);
    CHECK(H5Pclose(fcpl));
}

static void creation(void)
{
    int values[100], raw[2], *descriptor;
    hsize_t size;
    hid_t fcpl = CHECK(H5Pcreate(H5P_FILE_CREATE)), dcpl = CHECK(H5Pcreate(H5P_DATASET_CREATE));
    CHECK(H5Pset_userblock(fcpl, 1024));
    CHECK(H5Pset_sizes(fcpl, 4, 4));
    CHECK(H5Pset_sym_k(fcpl, 8, 3));
    CHECK(H5Pset_istore_k(fcpl, 3));
    CHECK(H5Pset_file_space_strategy(fcpl, H5F_FSPACE_STRATEGY_FSM_AGGR, 0, 9));
    CHECK(H5Pset_chunk(dcpl, 1, DIMS(2)));
    for (int i = 0; i < 100; i++) values[i] = i * i;
    hid_t file = CHECK(H5Fcreate("odd.h5", H5F_ACC_TRUNC, fcpl, H5P_DEFAULT));
    hid_t space = CHECK(H5Screate_simple(1, DIMS(100), NULL)), scalar = make_dataset(file, "scalar", 77);
    hid_t chunked = CHECK(H5Dcreate2(file, "chunked", H5T_NATIVE_INT, space, H5P_DEFAULT, dcpl, H5P_DEFAULT));
    CHECK(H5Dwrite(chunked, H5T_NATIVE_INT, H5S_ALL, H5S_ALL, H5P_DEFAULT, values));
    show_creation(file);
    CHECK(H5Fflush(scalar, H5F_SCOPE_LOCAL));
    CHECK(H5Fget_vfd_handle(file, H5P_DEFAULT, (void **)&descriptor));
    EXPECT(pread(*descriptor, raw, sizeof(int), H5Dget_offset(scalar)) == sizeof(int) && raw[0] == 77);
    EXPECT(H5Dget_offset(chunked) == HADDR_UNDEF);
    CHECK(H5Dclose(scalar));
    CHECK(H5Dclose(chunked));
    CHECK(H5Fclose(file));

    file = CHECK(H5Fopen("odd.h5", H5F_ACC_RDONLY, H5P_DEFAULT));
    show_creation(file);
    CHECK(H5Fget_filesize(file, &size));
    CHECK(H5Fget_vfd_handle(file, H5P_DEFAULT, (void **)&descriptor));
    EXPECT((off_t)size == lseek(*descriptor, 0, SEEK_END));
    CHECK(H5Fclose(file));
}

static void settings_and_size(void)
{
    hsize_t before, after;
    H5F_info2_t info;
    hid_t fcpl = CHECK(H5Pcreate(H5P_FILE_CREATE));
    CHECK(H5Pset_shared_mesg_nindexes(fcpl, 2));
    for (int index = 0; index < 2; index++) CHECK(H5Pset_shared_mesg_index(fcpl, index, H5O_SHMESG_FILL_FLAG, 16));
    FAILS(H5Fcreate("twice.h5", H5F_ACC_TRUNC, fcpl, H5P_DEFAULT));
    remove("twice.h5");

    /* A file that is made for SWMR has the format that lets a later run go on in that mode. */
    hid_t file = CHECK(H5Fcreate("longer.h5", H5F_ACC_TRUNC | H5F_ACC_SWMR_WRITE, H5P_DEFAULT, H5P_DEFAULT));
    CHECK(H5Fget_info2(file, &info)), SHOW(info.super.version);
    FAILS(H5Fget_dset_no_attrs_hint(file, NULL));
    CHECK(H5Fclose(file));
    file = CHECK(H5Fopen("longer.h5", H5F_ACC_RDWR, H5P_DEFAULT));
#if !H5_VERSION_GE(2, 0, 0)
    H5F_libver_t oldest;
    CHECK(H5Pget_libver_bounds(CHECK(H5Fget_access_plist(file)), &oldest, NULL));
    EXPECT(oldest == H5F_LIBVER_V110);
#endif
    CHECK(H5Fget_filesize(file, &before)), CHECK(H5Fincrement_filesize(file, 3000)), CHECK(H5Fclose(file));
    file = CHECK(H5Fopen("longer.h5", H5F_ACC_RDONLY, H5P_DEFAULT));
    CHECK(H5Fget_filesize(file, &after)), CHECK(H5Fclose(file));
    EXPECT(after >= before + 3000 && after < before + 3200);
}

int main(void)
{
    flags();
    openings();
    degree(H5F_CLOSE_DEFAULT, "default.h5");
    degree(H5F_CLOSE_SEMI, "semi.h5");
    degree(H5F_CLOSE_STRONG, "strong.h5");
    creation();
    settings_and_size();

    make_dataset(CHECK(H5Fcreate("left_at_close.h5", H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT)), "saved", 1);
    CHECK(H5close());
    make_dataset(CHECK(H5Fcreate("left_at_exit.h5", H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT)), "saved", 2);
    return 0;
}
