/* What a dataset makes of the lists that it is created and opened with, and what it and its file then report. */
#include "check.h"

#define P H5P_DEFAULT

static hid_t file, space, chunked;

/* Each value of a dataset's chunk cache that is left open is its file's. */
static void cache(size_t slots, size_t bytes, double preemption)
{
    hid_t dapl = CHECK(H5Pcreate(H5P_DATASET_ACCESS));
    CHECK(H5Pset_chunk_cache(dapl, slots, bytes, preemption));
    hid_t dataset = CHECK(H5Dopen2(file, "table", dapl));
    CHECK(H5Pget_chunk_cache(CHECK(H5Dget_access_plist(dataset)), &slots, &bytes, &preemption));
    printf("cache of %zu slots, %zu bytes, %g\n", slots, bytes, preemption);
    CHECK(H5Dclose(dataset));
}

static hid_t appending(unsigned rank, const hsize_t *boundary)
{
    hid_t dapl = CHECK(H5Pcreate(H5P_DATASET_ACCESS));
    CHECK(H5Pset_append_flush(dapl, rank, boundary, NULL, NULL));
    return dapl;
}

static hsize_t boundary_of(hid_t dataset)
{
    hsize_t boundary[2];
    CHECK(H5Pget_append_flush(CHECK(H5Dget_access_plist(dataset)), 2, boundary, NULL, NULL));
    return boundary[0];
}

static void boundaries(void)
{
    FAILS(H5Dcreate2(file, "refused", H5T_NATIVE_INT, space, P, chunked, appending(1, DIMS(4))));
    SHOW(H5Lexists(file, "refused", P));
    FAILS(H5Dopen2(file, "table", appending(2, DIMS(4, 1))));

    hid_t first = CHECK(H5Dopen2(file, "table", appending(2, DIMS(4, 0))));
    hid_t second = CHECK(H5Dopen2(file, "table", appending(2, DIMS(9, 0))));
    CHECK(H5Dclose(first));
    hid_t third = CHECK(H5Dopen2(file, "table", P));
    SHOW(boundary_of(second));
    SHOW(boundary_of(third));
    CHECK(H5Dclose(second));
    CHECK(H5Dclose(third));

    hid_t fixed = CHECK(H5Screate_simple(2, DIMS(2, 3), NULL));
    hid_t contiguous = CHECK(H5Dcreate2(file, "contiguous", H5T_NATIVE_INT, fixed, P, P, appending(2, DIMS(5, 0))));
    SHOW(boundary_of(contiguous));
    CHECK(H5Dclose(contiguous));
}

/* Optional filters are passed over where there can be no chunks. */
static void scalar_with_filters(void)
{
    int value = 7;
    hid_t dcpl = CHECK(H5Pcreate(H5P_DATASET_CREATE)), scalar = CHECK(H5Screate(H5S_SCALAR));
    CHECK(H5Pset_deflate(dcpl, 6));
    hid_t dataset = CHECK(H5Dcreate2(file, "scalar", H5T_NATIVE_INT, scalar, P, dcpl, P));
    CHECK(H5Dwrite(dataset, H5T_NATIVE_INT, H5S_ALL, H5S_ALL, P, &value));
    CHECK(H5Dclose(dataset));
    CHECK(H5Pset_fletcher32(dcpl));
    FAILS(H5Dcreate2(file, "refused", H5T_NATIVE_INT, scalar, P, dcpl, P));
    FAILS(H5Pget_dset_no_attrs_hint(dcpl, NULL));
}

static void mapped(void)
{
    hid_t dcpl = CHECK(H5Pcreate(H5P_DATASET_CREATE)), whole = CHECK(H5Screate_simple(2, DIMS(2, 3), NULL));
    CHECK(H5Pset_virtual(dcpl, whole, "absent.h5", "source", whole));
    hid_t dataset = CHECK(H5Dcreate2(file, "virtual", H5T_NATIVE_INT, whole, P, dcpl, P));
    hid_t reported = CHECK(H5Dget_create_plist(dataset));
    SHOW(H5Pequal(dcpl, reported));
    SHOW(H5Sget_select_npoints(H5Pget_virtual_srcspace(reported, 0)));
    CHECK(H5Dclose(dataset));
}

/* A comment that fills its buffer has no terminator. */
static void comment(void)
{
    CHECK(H5Oset_comment(file, "four"));
    for (size_t size = 3; size <= 5; size++) {
        char text[] = "......";
        SHOW(H5Oget_comment(file, text, size));
        puts(text);
    }
}

int main(void)
{
    unsigned attempts;
    hid_t fapl = CHECK(H5Pcreate(H5P_FILE_ACCESS));
    CHECK(H5Pset_cache(fapl, 0, 101, 300000, 0.5));
    CHECK(H5Pset_libver_bounds(fapl, H5F_LIBVER_V110, H5F_LIBVER_V110));
    file = CHECK(H5Fcreate("lists.h5", H5F_ACC_TRUNC, P, fapl));
    space = CHECK(H5Screate_simple(2, DIMS(2, 3), DIMS(H5S_UNLIMITED, 3)));
    chunked = CHECK(H5Pcreate(H5P_DATASET_CREATE));
    CHECK(H5Pset_chunk(chunked, 2, DIMS(2, 3)));
    CHECK(H5Dclose(CHECK(H5Dcreate2(file, "table", H5T_NATIVE_INT, space, P, chunked, P))));

    cache(211, H5D_CHUNK_CACHE_NBYTES_DEFAULT, H5D_CHUNK_CACHE_W0_DEFAULT);
    cache(H5D_CHUNK_CACHE_NSLOTS_DEFAULT, 5000, 0.75);
    boundaries();
    scalar_with_filters();
    mapped();
    comment();
    CHECK(H5Fclose(file));

    file = CHECK(H5Fopen("lists.h5", H5F_ACC_RDONLY | H5F_ACC_SWMR_READ, P));
    CHECK(H5Pget_metadata_read_attempts(CHECK(H5Fget_access_plist(file)), &attempts));
    SHOW(attempts);
#if H5_VERSION_GE(1, 14, 0)
    H5O_native_info_t native;
    H5O_info2_t info;
    CHECK(H5Oget_info_by_name3(file, "table", &info, H5O_INFO_TIME, P));
    EXPECT(info.type == H5O_TYPE_UNKNOWN);
    CHECK(H5Oget_info_by_name_async(file, "table", &info, H5O_INFO_BASIC, P, H5I_INVALID_HID));
    EXPECT(info.type == H5O_TYPE_DATASET);
    CHECK(H5Oget_native_info_by_name(file, "virtual", &native, H5O_NATIVE_INFO_META_SIZE, P));
    EXPECT(native.meta_size.obj.heap_size == 62);
#endif
    CHECK(H5Fclose(file));
    return 0;
}
