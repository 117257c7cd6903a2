/* Access and transfer property lists: the defaults, what each setter stores, and what it refuses. */
#include "check.h"

static void show_file(hid_t list)
{
    hsize_t threshold, alignment, meta, small, offset;
    size_t sieve, pages;
    unsigned gc, files, attempts, meta_share, raw_share;
    hbool_t locks, ignores, reads, writes;
    H5F_close_degree_t degree;
    H5FD_mem_t type;
    H5AC_cache_config_t cache = {.version = H5AC__CURR_CACHE_CONFIG_VERSION};
    CHECK(H5Pget_alignment(list, &threshold, &alignment));
    CHECK(H5Pget_meta_block_size(list, &meta));
    CHECK(H5Pget_small_data_block_size(list, &small));
    CHECK(H5Pget_sieve_buf_size(list, &sieve));
    printf("align %d %d, blocks %d %d, sieve %zu\n", (int)threshold, (int)alignment, (int)meta, (int)small, sieve);
    CHECK(H5Pget_fclose_degree(list, &degree));
    CHECK(H5Pget_file_locking(list, &locks, &ignores));
    CHECK(H5Pget_all_coll_metadata_ops(list, &reads));
    CHECK(H5Pget_coll_metadata_write(list, &writes));
    printf("degree %d, locks %d %d, collective %d %d\n", degree, locks, ignores, reads, writes);
    CHECK(H5Pget_gc_references(list, &gc));
    CHECK(H5Pget_elink_file_cache_size(list, &files));
    CHECK(H5Pget_metadata_read_attempts(list, &attempts));
    CHECK(H5Pget_family_offset(list, &offset));
    CHECK(H5Pget_multi_type(list, &type));
    CHECK(H5Pget_page_buffer_size(list, &pages, &meta_share, &raw_share));
    printf("%u %u %u %d %d, pages %zu %u %u\n", gc, files, attempts, (int)offset, type, pages, meta_share, raw_share);
    CHECK(H5Pget_mdc_config(list, &cache));
    printf("cache %d %zu %zu %zu %ld, modes %d %d %d, %.3f %.3f, %zu %d\n", cache.evictions_enabled, cache.initial_size,
           cache.min_size, cache.max_size, cache.epoch_length, cache.incr_mode, cache.flash_incr_mode, cache.decr_mode,
           cache.min_clean_fraction, cache.empty_reserve, cache.dirty_bytes_threshold, cache.metadata_write_strategy);
}

static void files(void)
{
    hid_t list = CHECK(H5Pcreate(H5P_FILE_ACCESS));
    H5AC_cache_config_t cache = {.version = 0};
    show_file(list);
    CHECK(H5Pset_alignment(list, 4096, 1 << 20));
    CHECK(H5Pset_meta_block_size(list, 8192));
    CHECK(H5Pset_small_data_block_size(list, 0));
    CHECK(H5Pset_sieve_buf_size(list, 123));
    CHECK(H5Pset_fclose_degree(list, H5F_CLOSE_STRONG));
    CHECK(H5Pset_file_locking(list, 0, 1));
    CHECK(H5Pset_all_coll_metadata_ops(list, 1));
    CHECK(H5Pset_coll_metadata_write(list, 1));
    CHECK(H5Pset_gc_references(list, 1));
    CHECK(H5Pset_elink_file_cache_size(list, 8));
    CHECK(H5Pset_metadata_read_attempts(list, 5));
    CHECK(H5Pset_family_offset(list, 77));
    CHECK(H5Pset_multi_type(list, H5FD_MEM_DRAW));
    CHECK(H5Pset_page_buffer_size(list, 16384, 30, 20));
    FAILS(H5Pget_mdc_config(list, &cache));
    cache.version = H5AC__CURR_CACHE_CONFIG_VERSION;
    CHECK(H5Pget_mdc_config(list, &cache));
    cache.initial_size = 16 << 20;
    cache.evictions_enabled = 0;
    cache.incr_mode = H5C_incr__off;
    cache.flash_incr_mode = H5C_flash_incr__off;
    cache.decr_mode = H5C_decr__off;
    CHECK(H5Pset_mdc_config(list, &cache));
    FAILS(H5Pset_mdc_config(list, NULL));
    FAILS(H5Pset_alignment(list, 1, 0));
    FAILS(H5Pset_metadata_read_attempts(list, 0));
    FAILS(H5Pset_page_buffer_size(list, 16384, 60, 60));
    FAILS(H5Pset_cache(list, 0, 1, 1, 1.5));
    show_file(H5Pcopy(list));

    H5F_libver_t low, high;
    CHECK(H5Pget_libver_bounds(list, &low, &high));
    EXPECT(low == (H5_VERS_MAJOR < 2 ? H5F_LIBVER_EARLIEST : H5F_LIBVER_V18) && high == H5F_LIBVER_LATEST);
    CHECK(H5Pset_libver_bounds(list, H5F_LIBVER_LATEST, H5F_LIBVER_LATEST));
    FAILS(H5Pset_libver_bounds(list, H5F_LIBVER_EARLIEST, H5F_LIBVER_EARLIEST));
    FAILS(H5Pset_libver_bounds(list, H5F_LIBVER_V110, H5F_LIBVER_V18));
    FAILS(H5Pset_libver_bounds(list, H5F_LIBVER_V18, H5F_LIBVER_NBOUNDS));
    CHECK(H5Pget_libver_bounds(list, &low, &high));
    EXPECT(low == H5F_LIBVER_LATEST && high == H5F_LIBVER_LATEST);
}

static void drivers(void)
{
    hid_t list = CHECK(H5Pcreate(H5P_FILE_ACCESS)), family = CHECK(H5Pcreate(H5P_FILE_ACCESS)), member;
    size_t increment;
    hsize_t member_size;
    hbool_t flag;
    EXPECT(H5Pget_driver(list) == H5FD_SEC2);
    FAILS(H5Pget_fapl_core(list, &increment, &flag));
    CHECK(H5Pset_fapl_core(list, 4096, 1));
    CHECK(H5Pset_fapl_family(family, 1 << 20, list));
    CHECK(H5Pget_fapl_family(family, &member_size, &member));
    CHECK(H5Pget_fapl_core(member, &increment, &flag));
    printf("family of %d, core %zu %d\n", (int)member_size, increment, flag);
    EXPECT(H5Pget_driver(family) == H5FD_FAMILY && H5Pget_driver(member) == H5FD_CORE);
    CHECK(H5Pclose(family));
    CHECK(H5Pset_fapl_stdio(list));
    EXPECT(H5Pget_driver(list) == H5FD_STDIO);
    CHECK(H5Pset_fapl_log(list, "log", 0, 0));
    EXPECT(H5Pget_driver(list) == H5FD_LOG);
    CHECK(H5Pset_driver(list, H5FD_SEC2, NULL));
    EXPECT(H5Pget_driver(list) == H5FD_SEC2);
    FAILS(H5Pset_driver(list, list, NULL));

    CHECK(H5Pset_fapl_multi(list, NULL, NULL, NULL, NULL, 0));
    for (int pass = 0; pass < 2; pass++) {
        H5FD_mem_t map[H5FD_MEM_NTYPES];
        char *names[H5FD_MEM_NTYPES];
        haddr_t addrs[H5FD_MEM_NTYPES];
        EXPECT(H5Pget_driver(list) == H5FD_MULTI);
        CHECK(H5Pget_fapl_multi(list, map, NULL, names, addrs, &flag));
        for (int i = 0; i < H5FD_MEM_NTYPES; i++) {
            printf("%d %s %llx, ", map[i], names[i] ? names[i] : "-", (unsigned long long)addrs[i]);
            free(names[i]);
        }
        SHOW(flag);
        CHECK(H5Pset_fapl_split(list, NULL, H5P_DEFAULT, "raw/%s", H5P_DEFAULT));
    }
    CHECK(H5Pclose(list));
}

static int live_images;

static void *allocate_image(size_t size, H5FD_file_image_op_t occasion, void *data)
{
    printf("allocated on occasion %d\n", occasion);
    live_images++;
    return malloc(size);
}

static herr_t free_image(void *image, H5FD_file_image_op_t occasion, void *data)
{
    printf("freed on occasion %d\n", occasion);
    live_images--;
    free(image);
    return 0;
}

static void images(void)
{
    H5FD_file_image_callbacks_t callbacks = {.image_malloc = allocate_image, .image_free = free_image};
    for (int managed = 0; managed < 2; managed++) {
        hid_t list = CHECK(H5Pcreate(H5P_FILE_ACCESS));
        char given[] = "image";
        void *image = given;
        size_t size = 9;
        CHECK(H5Pget_file_image(list, &image, &size));
        EXPECT(!image && size == 0);
        if (managed) CHECK(H5Pset_file_image_callbacks(list, &callbacks));
        CHECK(H5Pset_file_image(list, given, sizeof given));
        given[0] = 'X';
        FAILS(H5Pset_file_image(list, NULL, 3));
        FAILS(H5Pset_file_image_callbacks(list, &callbacks));
        hid_t copy = CHECK(H5Pcopy(list));
        CHECK(H5Pset_file_image(list, NULL, 0)), CHECK(H5Pclose(list));
        CHECK(H5Pget_file_image(copy, &image, &size));
        CHECK(H5Pclose(copy));
        printf("%s of %zu bytes, %d left to free\n", (char *)image, size, live_images);
        free(image);
    }
}

static void show_dataset(hid_t list)
{
    char link[8] = "", external[8] = "", virtual[8] = "";
    size_t links;
    unsigned flags;
    hsize_t gap, boundary[3];
    H5D_vds_view_t view;
    CHECK(H5Pget_nlinks(list, &links));
    CHECK(H5Pget_elink_acc_flags(list, &flags));
    CHECK(H5Pget_virtual_view(list, &view));
    CHECK(H5Pget_virtual_printf_gap(list, &gap));
    CHECK(H5Pget_append_flush(list, 3, boundary, NULL, NULL));
    SHOW(H5Pget_elink_prefix(list, link, sizeof link));
    SHOW(H5Pget_efile_prefix(list, external, sizeof external));
    SHOW(H5Pget_virtual_prefix(list, virtual, sizeof virtual));
    hid_t external_access = CHECK(H5Pget_elink_fapl(list));
    SHOW(external_access != H5P_DEFAULT);
    CHECK(H5Pclose(external_access));
    printf("%zu links, flags %#x, view %d, gap %d, boundary %d %d, '%s' '%s' '%s'\n", links, flags, view, (int)gap,
           (int)boundary[1], (int)boundary[2], link, external, virtual);
}

static void datasets(void)
{
    hid_t list = CHECK(H5Pcreate(H5P_DATASET_ACCESS));
    size_t slots, bytes, file_bytes;
    double w0;
    show_dataset(list);
    CHECK(H5Pset_nlinks(list, 40));
    CHECK(H5Pset_elink_acc_flags(list, H5F_ACC_RDWR | H5F_ACC_SWMR_WRITE));
    CHECK(H5Pset_virtual_view(list, H5D_VDS_FIRST_MISSING));
    CHECK(H5Pset_virtual_printf_gap(list, 2));
    CHECK(H5Pset_append_flush(list, 2, DIMS(0, 5), NULL, NULL));
    CHECK(H5Pset_elink_prefix(list, "links"));
    CHECK(H5Pset_efile_prefix(list, "a/long/prefix"));
    CHECK(H5Pset_virtual_prefix(list, "sources"));
    CHECK(H5Pset_elink_fapl(list, H5Pcreate(H5P_FILE_ACCESS)));
    CHECK(H5Pset_all_coll_metadata_ops(list, 1));
    FAILS(H5Pset_nlinks(list, 0));
    FAILS(H5Pset_elink_acc_flags(list, H5F_ACC_TRUNC));
    FAILS(H5Pset_virtual_view(list, 2));
    FAILS(H5Pset_append_flush(list, 1, DIMS(1), NULL, &list));
    FAILS(H5Pset_chunk_cache(list, 1, 1, 2.0));
    FAILS(H5Pset_chunk_cache(H5Pcreate(H5P_GROUP_ACCESS), 1, 1, 0.5));
    hid_t copy = CHECK(H5Pcopy(list));
    show_dataset(copy);
    CHECK(H5Pclose(copy));

    CHECK(H5Pset_chunk_cache(list, 101, H5D_CHUNK_CACHE_NBYTES_DEFAULT, H5D_CHUNK_CACHE_W0_DEFAULT));
    CHECK(H5Pget_chunk_cache(list, &slots, &bytes, &w0));
    CHECK(H5Pget_cache(H5P_FILE_ACCESS_DEFAULT, NULL, NULL, &file_bytes, NULL));
    EXPECT(slots == 101 && w0 == 0.75 && bytes == file_bytes && bytes == (H5_VERS_MAJOR < 2 ? 1u : 8u) << 20);
    CHECK(H5Pclose(list));
}

static void transfers(void)
{
    hid_t list = CHECK(H5Pcreate(H5P_DATASET_XFER));
    char expression[8];
    FAILS(H5Pget_data_transform(list, expression, sizeof expression));
    for (int pass = 0; pass < 2; pass++) {
        H5FD_mpio_xfer_t mode;
        H5D_mpio_actual_io_mode_t actual;
        H5MM_free_t release;
        uint32_t local, global;
        double left, middle, right;
        size_t vector;
        void *info;
        CHECK(H5Pget_dxpl_mpio(list, &mode));
        CHECK(H5Pget_mpio_actual_io_mode(list, &actual));
        CHECK(H5Pget_mpio_no_collective_cause(list, &local, &global));
        CHECK(H5Pget_btree_ratios(list, &left, &middle, &right));
        CHECK(H5Pget_hyper_vector_size(list, &vector));
        CHECK(H5Pget_vlen_mem_manager(list, NULL, &info, &release, NULL));
        printf("mode %d %d %u %u, ratios %.2f %.2f %.2f, vector %zu, buffer %zu, checks %d, info %d\n", mode, actual, local,
               global, left, middle, right, vector, H5Pget_buffer(list, NULL, NULL), H5Pget_edc_check(list), !!info);
        CHECK(H5Pset_dxpl_mpio(list, H5FD_MPIO_COLLECTIVE));
        CHECK(H5Pset_dxpl_mpio_chunk_opt(list, H5FD_MPIO_CHUNK_ONE_IO));
        CHECK(H5Pset_btree_ratios(list, 0, 0.25, 1));
        CHECK(H5Pset_hyper_vector_size(list, 10));
        CHECK(H5Pset_buffer(list, 4096, NULL, NULL));
        CHECK(H5Pset_edc_check(list, H5Z_DISABLE_EDC));
        CHECK(H5Pset_vlen_mem_manager(list, NULL, &list, NULL, NULL));
        FAILS(H5Pset_dxpl_mpio(list, 2));
        FAILS(H5Pset_dxpl_mpio(H5P_DEFAULT, H5FD_MPIO_COLLECTIVE));
        FAILS(H5Pset_btree_ratios(list, 0, 2, 1));
        FAILS(H5Pset_hyper_vector_size(list, 0));
        FAILS(H5Pset_buffer(list, 0, NULL, NULL));
        FAILS(H5Pset_edc_check(list, H5Z_NO_EDC));
    }
    CHECK(H5Pset_data_transform(list, "2*x+1"));
    SHOW(H5Pget_data_transform(list, expression, sizeof expression));
    puts(expression);
}

int main(void)
{
    files();
    drivers();
    images();
    datasets();
    transfers();
    return 0;
}
