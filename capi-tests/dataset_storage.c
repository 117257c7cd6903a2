/* What a serial dataset reports of its storage, chunks read and written as they are stored,
    and variable-length data. */
#include "check.h"

static hid_t file;

static hid_t create(const char *name, hid_t type, hid_t dcpl, int rank, const hsize_t *dims, const hsize_t *max)
{
    return CHECK(H5Dcreate2(file, name, type, CHECK(H5Screate_simple(rank, dims, max)), H5P_DEFAULT, dcpl,
                            H5P_DEFAULT));
}

static void show_storage(hid_t dataset)
{
    H5D_space_status_t status;
    H5D_alloc_time_t time;
    CHECK(H5Dflush(dataset));
    CHECK(H5Dget_space_status(dataset, &status));
    CHECK(H5Pget_alloc_time(CHECK(H5Dget_create_plist(dataset)), &time));
    printf("status %d, time %d, %d bytes\n", status, time, (int)H5Dget_storage_size(dataset));
}

static void write_block(hid_t dataset, const hsize_t *start, const hsize_t *count)
{
    int values[64];
    for (int i = 0; i < 64; i++) values[i] = 7 * i + start[1];
    hid_t space = CHECK(H5Dget_space(dataset)), memory = CHECK(H5Screate_simple(2, count, NULL));
    CHECK(H5Sselect_hyperslab(space, H5S_SELECT_SET, start, NULL, count, NULL));
    CHECK(H5Dwrite(dataset, H5T_NATIVE_INT, memory, space, H5P_DEFAULT, values));
}

static void allocation(void)
{
    for (H5D_layout_t layout = H5D_COMPACT; layout <= H5D_CHUNKED; layout++) {
        for (H5D_alloc_time_t time = H5D_ALLOC_TIME_DEFAULT; time <= H5D_ALLOC_TIME_EARLY; time++) {
            char name[] = {'a' + layout, '0' + time, 0};
            hid_t dcpl = CHECK(H5Pcreate(H5P_DATASET_CREATE));
            CHECK(layout == H5D_CHUNKED ? H5Pset_chunk(dcpl, 2, DIMS(2, 3)) : H5Pset_layout(dcpl, layout));
            CHECK(H5Pset_alloc_time(dcpl, time));
            hid_t dataset = create(name, H5T_NATIVE_INT, dcpl, 2, DIMS(4, 6), NULL);
            show_storage(dataset);
            write_block(dataset, DIMS(0, 2), DIMS(1, 2));
            show_storage(dataset);
            write_block(dataset, DIMS(0, 0), DIMS(4, 6));
            show_storage(dataset);
        }
    }
    show_storage(create("empty", H5T_NATIVE_INT, H5P_DEFAULT, 1, DIMS(0), NULL));
    hid_t null = CHECK(H5Dcreate1(file, "null", H5T_NATIVE_INT, CHECK(H5Screate(H5S_NULL)), H5P_DEFAULT));
    CHECK(H5Dwrite(null, H5T_NATIVE_INT, H5S_ALL, H5S_ALL, H5P_DEFAULT, NULL));
    CHECK(H5Dread(null, H5T_NATIVE_INT, H5S_ALL, H5S_ALL, H5P_DEFAULT, NULL));
}

static herr_t read_chunk(hid_t dataset, const hsize_t *offset, uint32_t *mask, void *bytes)
{
#if H5_VERSION_GE(2, 0, 0)
    return H5Dread_chunk1(dataset, H5P_DEFAULT, offset, mask, bytes);
#else
    return H5Dread_chunk(dataset, H5P_DEFAULT, offset, mask, bytes);
#endif
}

static void chunks(const char *name, int filtered)
{
    hsize_t count, offset[2], size;
    haddr_t addr;
    uint32_t mask;
    char bytes[64];
    hid_t dcpl = CHECK(H5Pcreate(H5P_DATASET_CREATE));
    CHECK(H5Pset_chunk(dcpl, 2, DIMS(2, 3)));
    if (filtered) CHECK(H5Pset_shuffle(dcpl));
    if (filtered) CHECK(H5Pset_fletcher32(dcpl));
    hid_t dataset = create(name, H5T_NATIVE_INT, dcpl, 2, DIMS(5, 7), DIMS(H5S_UNLIMITED, H5S_UNLIMITED));
    hid_t space = CHECK(H5Dget_space(dataset));
    CHECK(H5Dget_num_chunks(dataset, space, &count));
    SHOW(count);
    write_block(dataset, DIMS(2, 2), DIMS(2, 3));
    CHECK(H5Dget_chunk_storage_size(dataset, DIMS(2, 3), &size));
    CHECK(read_chunk(dataset, DIMS(2, 3), &mask, bytes));
    FAILS(read_chunk(dataset, DIMS(0, 0), &mask, bytes));
    CHECK(H5Dwrite_chunk(dataset, H5P_DEFAULT, 0, DIMS(0, 6), size, bytes));
    CHECK(H5Dwrite_chunk(dataset, H5P_DEFAULT, 0, DIMS(2, 0), size, bytes));
    CHECK(H5Dwrite_chunk(dataset, H5P_DEFAULT, filtered ? 3 : 0, DIMS(4, 0), 24, (int[]){1, 2, 3, 4, 5, 6}));
    FAILS(H5Dwrite_chunk(dataset, H5P_DEFAULT, 0, DIMS(1, 0), size, bytes));
    FAILS(H5Dwrite_chunk(dataset, H5P_DEFAULT, 0, DIMS(8, 0), size, bytes));

    CHECK(H5Dget_num_chunks(dataset, space, &count));
    for (hsize_t n = 0; n < count; n++) {
        CHECK(H5Dget_chunk_info(dataset, space, n, offset, &mask, &addr, &size));
        printf("chunk at %d %d: mask %u, %d bytes\n", (int)offset[0], (int)offset[1], mask, (int)size);
        haddr_t again;
        CHECK(H5Dget_chunk_info_by_coord(dataset, offset, NULL, &again, NULL));
        EXPECT(again == addr);
    }
#if H5_VERSION_GE(1, 14, 0)
    FAILS(H5Dget_chunk_info(dataset, space, count, offset, &mask, &addr, &size));
#endif
    CHECK(H5Dget_chunk_info_by_coord(dataset, DIMS(0, 0), &mask, &addr, &size));
    EXPECT(addr == HADDR_UNDEF && size == 0);
    CHECK(H5Dextend(dataset, DIMS(3, 7)));
}

static void variable_length(void)
{
    const char *given[] = {"one", "", "three"}, *fill = "unset";
    char *found[4], *reported;
    hsize_t size;
    hid_t text = CHECK(H5Tcopy(H5T_C_S1)), dcpl = CHECK(H5Pcreate(H5P_DATASET_CREATE));
    CHECK(H5Tset_size(text, H5T_VARIABLE));
    CHECK(H5Pset_chunk(dcpl, 1, DIMS(2)));
    CHECK(H5Pset_fill_value(dcpl, text, &fill));
    hid_t dataset = create("strings", text, dcpl, 1, DIMS(3), DIMS(9));
    CHECK(H5Dwrite(dataset, text, H5S_ALL, H5S_ALL, H5P_DEFAULT, given));
    CHECK(H5Dset_extent(dataset, DIMS(4)));
    hid_t space = CHECK(H5Dget_space(dataset));
    CHECK(H5Dread(dataset, text, H5S_ALL, H5S_ALL, H5P_DEFAULT, found));
    printf("'%s' '%s' '%s' '%s'\n", found[0], found[1], found[2], found[3]);
    CHECK(H5Dvlen_reclaim(text, space, H5P_DEFAULT, found));
    CHECK(H5Pget_fill_value(CHECK(H5Dget_create_plist(dataset)), text, &reported));
    puts(reported);
    CHECK(H5free_memory(reported));

    hid_t list = CHECK(H5Tvlen_create(H5T_NATIVE_SHORT));
    dataset = create("lists", list, H5P_DEFAULT, 1, DIMS(3), NULL);
    CHECK(H5Dwrite(dataset, list, H5S_ALL, H5S_ALL, H5P_DEFAULT,
                   (hvl_t[]){{2, (short[]){1, 2}}, {0}, {1, (short[]){3}}}));
    CHECK(H5Dvlen_get_buf_size(dataset, CHECK(H5Tvlen_create(H5T_NATIVE_INT)), CHECK(H5Dget_space(dataset)), &size));
    SHOW(size);
}

int main(void)
{
    file = CHECK(H5Fcreate("storage.h5", H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT));
    allocation();
    chunks("plain", 0);
    chunks("filtered", 1);
    variable_length();
    CHECK(H5Dclose(CHECK(H5Dcreate_anon(file, H5T_NATIVE_INT, CHECK(H5Screate(H5S_SCALAR)), H5P_DEFAULT,
                                        H5P_DEFAULT))));
    return 0;
}
