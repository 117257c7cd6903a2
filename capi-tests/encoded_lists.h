/* Lists of every class, with every property that stock encodes set to something other than its default. */
#ifndef ENCODED_LISTS_H
#define ENCODED_LISTS_H

#include "check.h"

static void set_object(hid_t list)
{
    CHECK(H5Pset_attr_phase_change(list, 20, 11));
    CHECK(H5Pset_attr_creation_order(list, H5P_CRT_ORDER_TRACKED | H5P_CRT_ORDER_INDEXED));
    CHECK(H5Pset_obj_track_times(list, 0));
}

static void set_group(hid_t list)
{
    set_object(list);
    CHECK(H5Pset_link_creation_order(list, H5P_CRT_ORDER_TRACKED)), CHECK(H5Pset_link_phase_change(list, 30, 21));
    CHECK(H5Pset_est_link_info(list, 5, 300)), CHECK(H5Pset_local_heap_size_hint(list, 70000));
    CHECK(H5Pset_deflate(list, 2));
}

static void set_file(hid_t list)
{
    set_group(list);
    CHECK(H5Pset_userblock(list, 1024)), CHECK(H5Pset_sizes(list, 4, 2));
    CHECK(H5Pset_sym_k(list, 17, 5)), CHECK(H5Pset_istore_k(list, 33));
    CHECK(H5Pset_shared_mesg_nindexes(list, 2)), CHECK(H5Pset_shared_mesg_index(list, 1, H5O_SHMESG_ATTR_FLAG, 40));
    CHECK(H5Pset_shared_mesg_phase_change(list, 60, 30));
    CHECK(H5Pset_file_space_strategy(list, H5F_FSPACE_STRATEGY_PAGE, 1, 7));
    CHECK(H5Pset_file_space_page_size(list, 8192));
}

static void set_chunked(hid_t list)
{
    set_object(list);
    CHECK(H5Pset_chunk(list, 2, DIMS(5, 70000))), CHECK(H5Pset_shuffle(list)), CHECK(H5Pset_deflate(list, 6));
    CHECK(H5Pset_filter(list, 300, H5Z_FLAG_OPTIONAL, 2, (unsigned[]){7, 4000000000}));
    CHECK(H5Pset_fill_value(list, H5T_NATIVE_DOUBLE, &(double){2.5})), CHECK(H5Pset_fill_time(list, H5D_FILL_TIME_ALLOC));
    CHECK(H5Pset_alloc_time(list, H5D_ALLOC_TIME_EARLY)), CHECK(H5Pset_dset_no_attrs_hint(list, 1));
}

static void set_external(hid_t list)
{
    CHECK(H5Pset_external(list, "first", 0x1234, 100)), CHECK(H5Pset_external(list, "second", 0, H5F_UNLIMITED));
    CHECK(H5Pset_fill_value(list, H5T_NATIVE_INT, NULL));
}

static void set_virtual(hid_t list)
{
    hid_t whole = H5Screate_simple(2, DIMS(4, 6), NULL), part = H5Screate_simple(1, DIMS(6), NULL);
    CHECK(H5Pset_layout(list, H5D_VIRTUAL));
    for (int row = 0; row < 2; row++) {
        CHECK(H5Sselect_hyperslab(whole, H5S_SELECT_SET, DIMS(row, 0), NULL, DIMS(1, 1), DIMS(1, 6)));
        CHECK(H5Pset_virtual(list, whole, row ? "b.h5" : "a.h5", "u", part));
    }
}

static void set_file_access(hid_t list)
{
    H5AC_cache_config_t config = {.version = H5AC__CURR_CACHE_CONFIG_VERSION};
    CHECK(H5Pget_mdc_config(list, &config));
    /* Releases differ in the last digits of these defaults. */
    config.min_clean_fraction = 0.25, config.lower_hr_threshold = 0.5, config.upper_hr_threshold = 0.875;
    config.decrement = 0.75, config.empty_reserve = 0.125, config.epoch_length = 60000, config.max_size = 40 << 20;
    CHECK(H5Pset_mdc_config(list, &config));
    CHECK(H5Pset_alignment(list, 100, 4096)), CHECK(H5Pset_fclose_degree(list, H5F_CLOSE_STRONG));
    CHECK(H5Pset_libver_bounds(list, H5F_LIBVER_V110, H5F_LIBVER_V110)), CHECK(H5Pset_file_locking(list, 0, 0));
    CHECK(H5Pset_metadata_read_attempts(list, 9)), CHECK(H5Pset_cache(list, 0, 101, 5 << 20, 0.5));
    CHECK(H5Pset_page_buffer_size(list, 1 << 16, 10, 20)), CHECK(H5Pset_meta_block_size(list, 999));
    CHECK(H5Pset_small_data_block_size(list, 888)), CHECK(H5Pset_sieve_buf_size(list, 777));
    CHECK(H5Pset_gc_references(list, 1)), CHECK(H5Pset_elink_file_cache_size(list, 6));
    CHECK(H5Pset_family_offset(list, 1ULL << 40)), CHECK(H5Pset_multi_type(list, H5FD_MEM_BTREE));
    CHECK(H5Pset_all_coll_metadata_ops(list, 1)), CHECK(H5Pset_coll_metadata_write(list, 1));
    CHECK(H5Pset_mdc_log_options(list, 1, "log", 1));
}

static void set_link_access(hid_t list)
{
    hid_t fapl = CHECK(H5Pcreate(H5P_FILE_ACCESS));
    set_file_access(fapl);
    CHECK(H5Pset_elink_fapl(list, fapl)), CHECK(H5Pclose(fapl));
    CHECK(H5Pset_nlinks(list, 300)), CHECK(H5Pset_elink_prefix(list, "/links"));
    CHECK(H5Pset_elink_acc_flags(list, H5F_ACC_RDWR)), CHECK(H5Pset_all_coll_metadata_ops(list, 1));
}

static void set_dataset_access(hid_t list)
{
    set_link_access(list);
    CHECK(H5Pset_chunk_cache(list, 13, 70000, 0.25)), CHECK(H5Pset_efile_prefix(list, "/raw"));
    CHECK(H5Pset_virtual_prefix(list, "/sources")), CHECK(H5Pset_virtual_view(list, H5D_VDS_FIRST_MISSING));
    CHECK(H5Pset_virtual_printf_gap(list, 3));
}

static void set_transfer(hid_t list)
{
    CHECK(H5Pset_dxpl_mpio(list, H5FD_MPIO_COLLECTIVE)), CHECK(H5Pset_edc_check(list, H5Z_DISABLE_EDC));
    CHECK(H5Pset_data_transform(list, "2*x+1")), CHECK(H5Pset_buffer(list, 12345, NULL, NULL));
    CHECK(H5Pset_hyper_vector_size(list, 99)), CHECK(H5Pset_btree_ratios(list, 0.25, 0.5, 0.75));
    CHECK(H5Pset_preserve(list, 1));
}

static void set_copy(hid_t list)
{
    CHECK(H5Pset_copy_object(list, H5O_COPY_SHALLOW_HIERARCHY_FLAG | H5O_COPY_WITHOUT_ATTR_FLAG));
    CHECK(H5Padd_merge_committed_dtype_path(list, "/one")), CHECK(H5Padd_merge_committed_dtype_path(list, "/two"));
}

static void set_string(hid_t list)
{
    CHECK(H5Pset_char_encoding(list, H5T_CSET_UTF8));
}

static void set_link(hid_t list)
{
    set_string(list);
    CHECK(H5Pset_create_intermediate_group(list, 1));
}

/* Gives `visit` each list, and then closes it. The second argument tells whether the list has its defaults. */
static void for_each_list(void (*visit)(hid_t list, int is_default))
{
    const struct { hid_t class; void (*set)(hid_t); } kinds[] = {
        {H5P_OBJECT_CREATE, set_object}, {H5P_DATATYPE_CREATE, set_object}, {H5P_GROUP_CREATE, set_group},
        {H5P_FILE_CREATE, set_file}, {H5P_DATASET_CREATE, set_chunked}, {H5P_DATASET_CREATE, set_external},
        {H5P_DATASET_CREATE, set_virtual}, {H5P_FILE_ACCESS, set_file_access}, {H5P_LINK_ACCESS, set_link_access},
        {H5P_GROUP_ACCESS, set_link_access}, {H5P_DATATYPE_ACCESS, set_link_access},
        {H5P_ATTRIBUTE_ACCESS, set_link_access}, {H5P_DATASET_ACCESS, set_dataset_access},
        {H5P_DATASET_XFER, set_transfer}, {H5P_OBJECT_COPY, set_copy}, {H5P_STRING_CREATE, set_string},
        {H5P_ATTRIBUTE_CREATE, set_string}, {H5P_LINK_CREATE, set_link}, {H5P_FILE_MOUNT, NULL},
    };
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++) {
        hid_t list = CHECK(H5Pcreate(kinds[i].class));
        visit(list, 1);
        if (kinds[i].set) kinds[i].set(list), visit(list, 0);
        CHECK(H5Pclose(list));
    }
}

/* The caller frees the result. */
static inline unsigned char *encoded(hid_t list, size_t *size)
{
#if H5_VERSION_GE(1, 12, 0)
#define ENCODE(list, buffer, size) H5Pencode2(list, buffer, size, H5P_DEFAULT)
#else
#define ENCODE H5Pencode
#endif
    *size = 0;
    CHECK(ENCODE(list, NULL, size));
    unsigned char *bytes = malloc(*size);
    CHECK(ENCODE(list, bytes, size));
    return bytes;
}

#endif
