/* unusual [vast]: makes sound files of kinds that few programs write. h5keel gives the same calls plainer files. */
#include "../../capi-tests/check.h"

#define P H5P_DEFAULT

static hid_t newest_format(void)
{
    hid_t fapl = H5Pcreate(H5P_FILE_ACCESS);
    CHECK(H5Pset_libver_bounds(fapl, H5F_LIBVER_V110, H5F_LIBVER_V110));
    return fapl;
}

/* Soft links, whose values have `padding` more characters. */
static void fill_group(hid_t file, const char *path, hid_t gcpl, int count, int padding)
{
    static char name[32], value[8192];
    hid_t group = CHECK(H5Gcreate2(file, path, P, gcpl, P));
    for (int i = 0; i < count; i++) {
        sprintf(name, "link%04d", i), sprintf(value, "/nowhere%0*d", padding, i);
        CHECK(H5Lcreate_soft(value, group, name, P, P));
    }
    CHECK(H5Gclose(group));
}

/* The root of a heap is a direct block, an indirect one, or one with more below it. Large links lie outside. */
static void filtered_heaps(const char *name, size_t width)
{
    hid_t fcpl = H5Pcreate(H5P_FILE_CREATE), gcpl = H5Pcreate(H5P_GROUP_CREATE), fapl = newest_format();
    CHECK(H5Pset_sizes(fcpl, width, width));
    hid_t file = CHECK(H5Fcreate(name, H5F_ACC_TRUNC, fcpl, fapl));
    CHECK(H5Pset_deflate(gcpl, 6));
    fill_group(file, "compact", gcpl, 3, 1);
    fill_group(file, "direct", gcpl, 9, 1);
    fill_group(file, "deep", gcpl, 700, 900);
    CHECK(H5Pset_fletcher32(gcpl));
    CHECK(H5Pset_link_creation_order(gcpl, H5P_CRT_ORDER_TRACKED | H5P_CRT_ORDER_INDEXED));
    fill_group(file, "indirect", gcpl, 200, 1);
    fill_group(file, "huge", gcpl, 12, 5000);
    CHECK(H5Fclose(file));
}

static void add_datasets(hid_t file, const char *path)
{
    char name[32];
    const char *words[60];
    hid_t group = CHECK(H5Gcreate2(file, path, P, P, P)), dcpl = H5Pcreate(H5P_DATASET_CREATE), text = H5Tcopy(H5T_C_S1);
    CHECK(H5Tset_size(text, H5T_VARIABLE));
    for (int i = 0; i < 60; i++) words[i] = "a variable-length string" + i % 20;
    CHECK(H5Pset_chunk(dcpl, 2, DIMS(2, 3)));
    for (int i = 0; i < 12; i++) {
        hid_t space = H5Screate_simple(2, DIMS(6, 10), DIMS(i % 3 ? H5S_UNLIMITED : 6, i % 3 == 2 ? H5S_UNLIMITED : 10));
        sprintf(name, "data%d", i);
        hid_t dataset = CHECK(H5Dcreate2(group, name, text, space, P, dcpl, P));
        CHECK(H5Dwrite(dataset, text, H5S_ALL, H5S_ALL, P, words));
        hid_t attribute = CHECK(H5Acreate2(group, name, text, space, P, P));
        CHECK(H5Awrite(attribute, text, words));
        H5Aclose(attribute), H5Dclose(dataset), H5Sclose(space);
    }
    H5Gclose(group), H5Pclose(dcpl), H5Tclose(text);
}

/* Some blocks are stale in the file, some were never written there, and some are not in the image. */
static void cache_image(const char *name, hid_t fcpl)
{
    H5AC_cache_image_config_t config = {H5AC__CURR_CACHE_IMAGE_CONFIG_VERSION, 1, 0, -1};
    hid_t fapl = newest_format(), file = CHECK(H5Fcreate(name, H5F_ACC_TRUNC, fcpl, fapl));
    add_datasets(file, "before");
    CHECK(H5Fclose(file));
    CHECK(H5Pset_mdc_image_config(fapl, &config));
    file = CHECK(H5Fopen(name, H5F_ACC_RDWR, fapl));
    add_datasets(file, "before/after");
    CHECK(H5Ldelete(file, "before/data3", P));
    CHECK(H5Fclose(file));
}

static void external_links(void)
{
    hid_t file = CHECK(H5Fcreate("links.h5", H5F_ACC_TRUNC, P, P));
    CHECK(H5Lcreate_external("links.h5", "cycle", file, "cycle", P, P));
    CHECK(H5Lcreate_external("links.h5", "absent/below", file, "missing group", P, P));
    CHECK(H5Lcreate_soft("cycle", file, "to the cycle", P, P));
    CHECK(H5Lcreate_soft("soft cycle", file, "soft cycle", P, P));
    CHECK(H5Fclose(file));
}

/* The references of HDF5 1.12, to its own file and to another. */
static void references(void)
{
    H5R_ref_t made[6];
    hid_t space = H5Screate_simple(1, DIMS(6), NULL), files[2];
    CHECK(H5Sselect_hyperslab(space, H5S_SELECT_SET, DIMS(1), DIMS(3), DIMS(2), NULL));
    for (int i = 0; i < 2; i++) {
        const char *name = i ? "far" : "near";
        files[i] = CHECK(H5Fcreate(i ? "referred.h5" : "references.h5", H5F_ACC_TRUNC, P, P));
        CHECK(H5Dclose(H5Dcreate2(files[i], name, H5T_STD_I8LE, space, P, P, P)));
        CHECK(H5Aclose(H5Acreate_by_name(files[i], name, "note", H5T_STD_I8LE, space, P, P, P)));
        CHECK(H5Rcreate_object(files[i], name, P, made + 3 * i));
        CHECK(H5Rcreate_region(files[i], name, space, P, made + 3 * i + 1));
        CHECK(H5Rcreate_attr(files[i], name, "note", P, made + 3 * i + 2));
    }
    hid_t dataset = CHECK(H5Dcreate2(*files, "references", H5T_STD_REF, space, P, P, P));
    hid_t attribute = CHECK(H5Acreate2(dataset, "again", H5T_STD_REF, space, P, P));
    CHECK(H5Dwrite(dataset, H5T_STD_REF, H5S_ALL, H5S_ALL, P, made)), CHECK(H5Awrite(attribute, H5T_STD_REF, made));
    for (int i = 0; i < 6; i++) CHECK(H5Rdestroy(made + i));
    H5Aclose(attribute), H5Dclose(dataset), CHECK(H5Fclose(files[0])), CHECK(H5Fclose(files[1]));
}

/* One dataset is past our limit of 2^63 bytes. */
static void vast(void)
{
    hid_t file = CHECK(H5Fcreate("vast.h5", H5F_ACC_TRUNC, P, P));
    hid_t space = H5Screate_simple(2, DIMS(1ull << 33, (1ull << 28) + 1), NULL);
    CHECK(H5Dclose(H5Dcreate2(file, "a vast one", H5T_STD_I32LE, space, P, P, P)));
    add_datasets(file, "others");
    CHECK(H5Fclose(file));
}

int main(int argc, char **argv)
{
    filtered_heaps("filtered_heaps.h5", 8);
    filtered_heaps("filtered_narrow_heaps.h5", 4);
    hid_t fcpl = H5Pcreate(H5P_FILE_CREATE);
    cache_image("image.h5", fcpl);
    CHECK(H5Pset_userblock(fcpl, 1024));
    CHECK(H5Pset_file_space_strategy(fcpl, H5F_FSPACE_STRATEGY_PAGE, 1, 1));
    CHECK(H5Pset_file_space_page_size(fcpl, 1024));
    cache_image("paged_image.h5", fcpl);
    external_links();
    references();
    if (argc > 1) vast();
    return 0;
}
