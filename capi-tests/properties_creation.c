/* Creation property lists: the defaults, what each setter stores, and what it refuses. */
#include "check.h"

static void show_object(hid_t list)
{
    unsigned order, compact, dense;
    hbool_t times;
    CHECK(H5Pget_attr_creation_order(list, &order));
    CHECK(H5Pget_attr_phase_change(list, &compact, &dense));
    CHECK(H5Pget_obj_track_times(list, &times));
    printf("object: order %u, phases %u %u, times %d\n", order, compact, dense, times);
}

static void show_file(hid_t list)
{
    unsigned order, compact, dense, links, length, ik, lk, chunk_k, indexes, max_list, min_btree;
    size_t hint, addr_width, length_width;
    hsize_t user_block, threshold, page;
    H5F_fspace_strategy_t strategy;
    H5F_file_space_type_t old_strategy;
    hbool_t persist;
    show_object(list);
    CHECK(H5Pget_link_creation_order(list, &order));
    CHECK(H5Pget_link_phase_change(list, &compact, &dense));
    CHECK(H5Pget_est_link_info(list, &links, &length));
    CHECK(H5Pget_local_heap_size_hint(list, &hint));
    printf("group: order %u, phases %u %u, estimates %u %u, heap %zu\n", order, compact, dense, links, length, hint);
    CHECK(H5Pget_userblock(list, &user_block));
    CHECK(H5Pget_sizes(list, &addr_width, &length_width));
    CHECK(H5Pget_sym_k(list, &ik, &lk));
    CHECK(H5Pget_istore_k(list, &chunk_k));
    printf("file: block %d, widths %zu %zu, k %u %u %u\n", (int)user_block, addr_width, length_width, ik, lk, chunk_k);
    CHECK(H5Pget_file_space_strategy(list, &strategy, &persist, &threshold));
    CHECK(H5Pget_file_space(list, &old_strategy, NULL));
    CHECK(H5Pget_file_space_page_size(list, &page));
    printf("space: %d (%d), persist %d, from %d, page %d\n", strategy, old_strategy, persist, (int)threshold, (int)page);
    CHECK(H5Pget_shared_mesg_nindexes(list, &indexes));
    CHECK(H5Pget_shared_mesg_phase_change(list, &max_list, &min_btree));
    printf("sharing: phases %u %u", max_list, min_btree);
    for (unsigned i = 0, kinds, size; i < indexes; i++) {
        CHECK(H5Pget_shared_mesg_index(list, i, &kinds, &size));
        printf(", %#x from %u", kinds, size);
    }
    puts("");
}

static void files(void)
{
    hid_t list = CHECK(H5Pcreate(H5P_FILE_CREATE));
    show_file(list);
    SHOW(H5Pequal(list, H5P_FILE_CREATE_DEFAULT));
    CHECK(H5Pset_attr_creation_order(list, H5P_CRT_ORDER_TRACKED));
    CHECK(H5Pset_attr_phase_change(list, 0, 0));
    CHECK(H5Pset_obj_track_times(list, 0));
    CHECK(H5Pset_link_creation_order(list, H5P_CRT_ORDER_TRACKED | H5P_CRT_ORDER_INDEXED));
    CHECK(H5Pset_link_phase_change(list, 20, 10));
    CHECK(H5Pset_est_link_info(list, 100, 30));
    CHECK(H5Pset_local_heap_size_hint(list, 999));
    CHECK(H5Pset_userblock(list, 2048));
    CHECK(H5Pset_sizes(list, 4, 0));
    CHECK(H5Pset_sym_k(list, 0, 9));
    CHECK(H5Pset_istore_k(list, 64));
    CHECK(H5Pset_file_space_strategy(list, H5F_FSPACE_STRATEGY_FSM_AGGR, 1, 16));
    CHECK(H5Pset_file_space_page_size(list, 512));
    CHECK(H5Pset_shared_mesg_nindexes(list, 2));
    CHECK(H5Pset_shared_mesg_index(list, 1, H5O_SHMESG_ALL_FLAG, 40));
    CHECK(H5Pset_shared_mesg_phase_change(list, 10, 11));

    FAILS(H5Pset_attr_creation_order(list, H5P_CRT_ORDER_INDEXED));
    FAILS(H5Pset_attr_phase_change(list, 3, 4));
    FAILS(H5Pset_link_phase_change(list, 65536, 4));
    FAILS(H5Pset_est_link_info(list, 1, 65536));
    FAILS(H5Pset_userblock(list, 256));
    FAILS(H5Pset_userblock(list, 1000));
    FAILS(H5Pset_sizes(list, 8, 3));
    FAILS(H5Pset_istore_k(list, 0));
    FAILS(H5Pset_sym_k(list, 32768, 0));
    FAILS(H5Pset_file_space_strategy(list, H5F_FSPACE_STRATEGY_NTYPES, 0, 1));
    FAILS(H5Pset_file_space_page_size(list, 511));
    FAILS(H5Pset_shared_mesg_nindexes(list, 9));
    FAILS(H5Pset_shared_mesg_index(list, 2, 0, 0));
    FAILS(H5Pset_shared_mesg_phase_change(list, 10, 12));
    FAILS(H5Pset_chunk(list, 1, DIMS(4)));

    hid_t copy = CHECK(H5Pcopy(list));
    show_file(copy);
    SHOW(H5Pequal(copy, list));
    CHECK(H5Pset_file_space(copy, H5F_FILE_SPACE_VFD, 0));
    SHOW(H5Pequal(copy, list));
    show_file(copy);
    FAILS(H5Pset_userblock(H5Pcreate(H5P_GROUP_CREATE), 512));
}

static void show_dataset(hid_t list)
{
    H5D_alloc_time_t allocation;
    H5D_fill_time_t filling;
    H5D_fill_value_t status;
    hsize_t chunk[3] = {0}, size;
    CHECK(H5Pget_alloc_time(list, &allocation));
    CHECK(H5Pget_fill_time(list, &filling));
    CHECK(H5Pfill_value_defined(list, &status));
    printf("layout %d, allocation %d, fill %d %d", H5Pget_layout(list), allocation, filling, status);
    if (H5Pget_layout(list) == H5D_CHUNKED) {
        int rank = CHECK(H5Pget_chunk(list, 2, chunk));
        printf(", rank %d: %d %d %d", rank, (int)chunk[0], (int)chunk[1], (int)chunk[2]);
    }
    for (int i = 0; i < H5Pget_external_count(list); i++) {
        char name[] = "........";
        off_t offset;
        CHECK(H5Pget_external(list, i, 6, name, &offset, &size));
        printf(", %s at %ld for %lld", name, (long)offset, (long long)size);
    }
    puts("");
}

static void layouts(void)
{
    hid_t list = CHECK(H5Pcreate(H5P_DATASET_CREATE));
    unsigned options;
    show_object(list);
    for (H5D_layout_t layout = H5D_COMPACT; layout < H5D_NLAYOUTS; layout++) {
        CHECK(H5Pset_layout(list, layout));
        show_dataset(list);
    }
    FAILS(H5Pget_chunk(list, 0, NULL));
    CHECK(H5Pset_chunk(list, 3, DIMS(4, 5, 6)));
    CHECK(H5Pset_chunk_opts(list, H5D_CHUNK_DONT_FILTER_PARTIAL_CHUNKS));
    CHECK(H5Pget_chunk_opts(list, &options));
    SHOW(options);
    CHECK(H5Pset_alloc_time(list, H5D_ALLOC_TIME_EARLY));
    CHECK(H5Pset_fill_time(list, H5D_FILL_TIME_NEVER));
    FAILS(H5Pset_chunk(list, 2, DIMS(4, 0)));
    FAILS(H5Pset_chunk(list, 0, DIMS(4)));
    FAILS(H5Pset_chunk(list, 33, DIMS(4)));
    FAILS(H5Pset_chunk(list, 1, NULL));
    FAILS(H5Pset_chunk(H5P_DEFAULT, 1, DIMS(4)));
    FAILS(H5Pset_layout(list, H5D_NLAYOUTS));
    FAILS(H5Pset_alloc_time(list, 4));
    FAILS(H5Pset_fill_time(list, 3));
    show_dataset(list);

    CHECK(H5Pset_layout(list, H5D_CONTIGUOUS));
    CHECK(H5Pset_alloc_time(list, H5D_ALLOC_TIME_DEFAULT));
    CHECK(H5Pset_external(list, "a.raw", 8, 100));
    FAILS(H5Pset_external(list, "", 0, 1));
    FAILS(H5Pset_external(list, "b", -1, 1));
    CHECK(H5Pset_external(list, "second.raw", 0, H5F_UNLIMITED));
    FAILS(H5Pset_external(list, "after.raw", 0, 1));
    FAILS(H5Pget_external(list, 2, 0, NULL, NULL, NULL));
    show_dataset(list);
}

static void fill_values(void)
{
    hid_t list = CHECK(H5Pcreate(H5P_DATASET_CREATE));
    double value = 9;
    CHECK(H5Pget_fill_value(list, H5T_NATIVE_DOUBLE, &value));
    SHOW(value);
    CHECK(H5Pset_fill_value(list, H5T_NATIVE_SHORT, &(short){-77}));
    hid_t copy = CHECK(H5Pcopy(list));
    SHOW(H5Pequal(copy, list));
    CHECK(H5Pset_fill_value(list, H5T_NATIVE_SHORT, NULL));
    CHECK(H5Pget_fill_value(copy, H5T_NATIVE_DOUBLE, &value));
    SHOW(value);
    FAILS(H5Pget_fill_value(list, H5T_NATIVE_DOUBLE, &value));
    FAILS(H5Pget_fill_value(copy, H5T_C_S1, &value));
    FAILS(H5Pset_fill_value(list, list, &value));
    show_dataset(list);
    show_dataset(copy);

    /* The list keeps a string of its own. */
    hid_t string = CHECK(H5Tcopy(H5T_C_S1));
    char given[] = "none", *text = given;
    CHECK(H5Tset_size(string, H5T_VARIABLE));
    CHECK(H5Pset_fill_value(list, string, &text));
    given[0] = 'g';
    CHECK(H5Pget_fill_value(list, string, &text));
    puts(text);
    CHECK(H5free_memory(text));
}

static void filters(void)
{
    hid_t list = CHECK(H5Pcreate(H5P_DATASET_CREATE));
    CHECK(H5Pset_shuffle(list));
    CHECK(H5Pset_deflate(list, 3));
    CHECK(H5Pset_fletcher32(list));
    CHECK(H5Pset_nbit(list));
    CHECK(H5Pset_scaleoffset(list, H5Z_SO_INT, 3));
    SHOW(H5Pall_filters_avail(list));
    CHECK(H5Pset_szip(list, H5_SZIP_NN_OPTION_MASK, 8));
    CHECK(H5Pset_filter(list, 999, H5Z_FLAG_MANDATORY, 3, (unsigned[]){7, 8, 9}));
    CHECK(H5Pset_filter(list, 200, H5Z_FLAG_OPTIONAL, 0, NULL));
    SHOW(H5Pall_filters_avail(list));
    CHECK(H5Pmodify_filter(list, H5Z_FILTER_DEFLATE, H5Z_FLAG_MANDATORY, 1, (unsigned[]){9}));
    CHECK(H5Premove_filter(list, H5Z_FILTER_NBIT));
    FAILS(H5Premove_filter(list, H5Z_FILTER_NBIT));
    FAILS(H5Pset_deflate(list, 10));
    FAILS(H5Pset_szip(list, H5_SZIP_NN_OPTION_MASK, 7));
    FAILS(H5Pset_scaleoffset(list, H5Z_SO_INT, -1));
    FAILS(H5Pset_filter(list, 65536, 0, 0, NULL));
    FAILS(H5Pset_filter(list, 300, 0x100, 0, NULL));
    FAILS(H5Pset_filter(list, 300, 0, 1, NULL));

    char name[8];
    unsigned flags, config;
    for (int i = 0; i < H5Pget_nfilters(list); i++) {
        unsigned values[3] = {0};
        size_t count = 2;
        int id = CHECK(H5Pget_filter2(list, i, &flags, &count, values, sizeof name, name, NULL));
        printf("%d '%s' flags %u, %zu values: %u %u %u\n", id, name, flags, count, values[0], values[1], values[2]);
    }
    CHECK(H5Pget_filter_by_id2(list, H5Z_FILTER_SHUFFLE, &flags, NULL, NULL, sizeof name, name, &config));
    printf("%s %u %u\n", name, flags, config);
    FAILS(H5Pget_filter_by_id2(list, 300, &flags, NULL, NULL, 0, NULL, NULL));
    FAILS(H5Pget_filter2(list, 7, &flags, NULL, NULL, 0, NULL, NULL));
    CHECK(H5Premove_filter(list, H5Z_FILTER_ALL));
    for (int i = 0; i < H5Z_MAX_NFILTERS; i++) CHECK(H5Pset_shuffle(list));
    FAILS(H5Pset_shuffle(list));
}

static void mappings(void)
{
    hid_t list = CHECK(H5Pcreate(H5P_DATASET_CREATE));
    hid_t whole = CHECK(H5Screate_simple(1, DIMS(20), DIMS(H5S_UNLIMITED)));
    hid_t source = CHECK(H5Screate_simple(2, DIMS(2, 3), NULL));
    size_t count;
    char name[16];
    FAILS(H5Pget_virtual_count(list, &count));
    FAILS(H5Pset_virtual(list, whole, "a.h5", "x", source));
    CHECK(H5Sselect_hyperslab(whole, H5S_SELECT_SET, DIMS(4), NULL, DIMS(6), NULL));
    CHECK(H5Pset_virtual(list, whole, "a.h5", "/x", source));
    CHECK(H5Sselect_hyperslab(whole, H5S_SELECT_SET, DIMS(10), DIMS(6), DIMS(H5S_UNLIMITED), DIMS(6)));
    CHECK(H5Pset_virtual(list, whole, "step-%b.h5", "y", source));
    CHECK(H5Pget_virtual_count(list, &count));
    for (size_t i = 0; i < count; i++) {
        SHOW(H5Pget_virtual_filename(list, i, name, sizeof name));
        puts(name);
        SHOW(H5Pget_virtual_dsetname(list, i, NULL, 0));
        SHOW(H5Sget_select_npoints(H5Pget_virtual_srcspace(list, i)));
    }
    SHOW(H5Sget_select_npoints(H5Pget_virtual_vspace(list, 0)));
    SHOW(H5Pget_layout(list));
    FAILS(H5Pget_virtual_vspace(list, 2));
    FAILS(H5Pset_virtual(H5Pcreate(H5P_DATASET_CREATE), whole, "unnumbered.h5", "y", source));
}

static void links(void)
{
    hid_t list = CHECK(H5Pcreate(H5P_LINK_CREATE)), copying = CHECK(H5Pcreate(H5P_OBJECT_COPY));
    H5T_cset_t encoding;
    unsigned intermediate, flags;
    for (int pass = 0; pass < 2; pass++) {
        CHECK(H5Pget_char_encoding(list, &encoding));
        CHECK(H5Pget_create_intermediate_group(list, &intermediate));
        CHECK(H5Pget_copy_object(copying, &flags));
        printf("encoding %d, intermediate %u, copy %u\n", encoding, intermediate, flags);
        CHECK(H5Pset_char_encoding(list, H5T_CSET_UTF8));
        CHECK(H5Pset_create_intermediate_group(list, 5));
        CHECK(H5Pset_copy_object(copying, H5O_COPY_WITHOUT_ATTR_FLAG));
    }
    FAILS(H5Pset_char_encoding(list, 2));
    FAILS(H5Pset_copy_object(copying, 0x80));
    FAILS(H5Pset_create_intermediate_group(H5Pcreate(H5P_ATTRIBUTE_CREATE), 1));
}

int main(void)
{
    files();
    layouts();
    fill_values();
    filters();
    mappings();
    links();
    return 0;
}
