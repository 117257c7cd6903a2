/* edit ROUND FILE...: adds, overwrites, extends, shrinks, copies, renames and deletes throughout any file, and notes
 * in FILE.txt whether each call worked. Different rounds pick different objects for each edit. */
#include "../../capi-tests/check.h"
#include "each_file.h"

#define P H5P_DEFAULT
#define TRY(call) printf("%s: %.24s %s\n", path, #call, (call) < 0 ? "fails" : "works")

enum { MOST = 60 };
static char *paths[MOST];
static int found, round_number;

static herr_t collect(hid_t start, const char *name, const H5L_info_t *info, void *unused)
{
    if (info->type == H5L_TYPE_HARD) paths[found++] = strdup(name);
    return found == MOST;
}

static herr_t add_attribute(hid_t object, const char *stem, int number)
{
    char name[64];
    const char *text = name;
    hid_t type = H5Tcopy(H5T_C_S1), space = H5Screate(H5S_SCALAR);
    H5Tset_size(type, H5T_VARIABLE);
    snprintf(name, sizeof name, "%s %d.%d", stem, round_number, number);
    hid_t attribute = H5Acreate2(object, name, type, space, P, P);
    herr_t status = H5Awrite(attribute, type, &text);
    H5Aclose(attribute), H5Sclose(space), H5Tclose(type);
    return status;
}

/* Writes back a dataset's or an attribute's elements in reverse, which suits every type. */
static herr_t reverse(hid_t id)
{
    int is_attribute = H5Iget_type(id) == H5I_ATTR;
    hid_t stored = is_attribute ? H5Aget_type(id) : H5Dget_type(id), type = H5Tcopy(stored);
    hid_t space = is_attribute ? H5Aget_space(id) : H5Dget_space(id);
    size_t count = H5Sget_simple_extent_npoints(space), size = H5Tget_size(type);
    char *old = calloc(count + 1, size), *new = calloc(count + 1, size);
    herr_t status = is_attribute ? H5Aread(id, type, old) : H5Dread(id, type, H5S_ALL, H5S_ALL, P, old);
    for (size_t i = 0; i < count; i++) memcpy(new + i * size, old + (count - 1 - i) * size, size);
    if (status >= 0) {
        status = is_attribute ? H5Awrite(id, type, new) : H5Dwrite(id, type, H5S_ALL, H5S_ALL, P, new);
        H5Dvlen_reclaim(type, space, P, old);
    }
    free(old), free(new), H5Tclose(stored), H5Tclose(type), H5Sclose(space);
    return status;
}

static void edit_attributes(const char *path, hid_t object, int turn)
{
    char name[256];
    for (int i = 0; i < (turn % 4 ? 1 : 10); i++) TRY(add_attribute(object, "added", i));
    int count = CHECK(H5Aget_num_attrs(object));
    hid_t attribute = CHECK(H5Aopen_by_idx(object, ".", H5_INDEX_NAME, H5_ITER_INC, turn % count, P, P));
    TRY(reverse(attribute));
    CHECK(H5Aclose(attribute));
    CHECK(H5Aget_name_by_idx(object, ".", H5_INDEX_NAME, H5_ITER_DEC, 0, name, sizeof name, P));
    if (turn % 3 == 0) TRY(H5Arename(object, name, round_number % 2 ? "renamed in an odd round" : "renamed"));
    if (turn % 2 == 0) TRY(H5Adelete_by_idx(object, ".", H5_INDEX_NAME, H5_ITER_DEC, count / 2, P));
}

static void edit_dataset(const char *path, hid_t dataset, int turn)
{
    hsize_t dims[H5S_MAX_RANK], max[H5S_MAX_RANK];
    hid_t space = H5Dget_space(dataset), list = H5Dget_create_plist(dataset);
    int rank = H5Sget_simple_extent_dims(space, dims, max), is_chunked = H5Pget_layout(list) == H5D_CHUNKED;
    int is_usable = H5Pall_filters_avail(list) > 0 && H5Pget_layout(list) != H5D_VIRTUAL;
    int is_small = H5Sget_simple_extent_npoints(space) < 1 << 22;
    H5Sclose(space), H5Pclose(list);
    if (!is_usable) return;
    if (turn % 4 != 3 && is_small) TRY(reverse(dataset));
    if (!is_chunked) return;
    int along = turn % rank;
    hsize_t old = dims[along];
    dims[along] = old * 2 / 3;
    if (turn % 3 != 0) TRY(H5Dset_extent(dataset, dims));
    dims[along] = old + 5 < max[along] ? old + 5 : max[along];
    if (turn % 3 != 1) TRY(H5Dset_extent(dataset, dims));
    if (turn % 2 && is_small) TRY(reverse(dataset));
}

static void edit_group(const char *path, hid_t group, int turn)
{
    char name[64];
    hid_t space = H5Screate_simple(1, DIMS(3), NULL), dataset;
    snprintf(name, sizeof name, "dataset %d", round_number);
    TRY(dataset = H5Dcreate2(group, name, H5T_STD_I16BE, space, P, P, P));
    TRY(H5Dwrite(dataset, H5T_NATIVE_INT, H5S_ALL, H5S_ALL, P, (int[]){turn, 2, 3}));
    for (int i = 0; i < (turn % 3 ? 1 : 12); i++) {
        snprintf(name, sizeof name, "link %d.%d", round_number, i);
        TRY(i % 2 ? H5Lcreate_soft("/", group, name, P, P) : H5Olink(dataset, group, name, P, P));
    }
    H5Dclose(dataset), H5Sclose(space);
}

static herr_t find_reference(hid_t object, const char *name, const H5A_info_t *info, void *unused)
{
    hid_t attribute = H5Aopen(object, name, P), type = H5Aget_type(attribute);
    htri_t found = H5Tdetect_class(type, H5T_REFERENCE);
    H5Tclose(type), H5Aclose(attribute);
    return found;
}

/* A reference to a deleted object leads to whatever the library puts in its place. */
static int has_references(hid_t file)
{
    for (int i = 0; i < found; i++)
        if (H5Aiterate_by_name(file, paths[i], H5_INDEX_NAME, H5_ITER_INC, NULL, find_reference, NULL, P) > 0) return 1;
    return 0;
}

static int edit_file(const char *name)
{
    H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
    hid_t file = H5Fopen(name, H5F_ACC_RDWR, P);
    if (file < 0) return puts("cannot be opened") < 0;
    paths[found++] = strdup(".");
    CHECK(H5Lvisit(file, H5_INDEX_NAME, H5_ITER_INC, collect, NULL));
    int keeps_objects = has_references(file);

    /* Members come before their groups, whose names may then change. */
    for (int i = found - 1; i >= 0; i--) {
        char *path = paths[i], other[1024];
        int turn = i + round_number;
        hid_t object = H5Oopen(file, path, P);
        if (object < 0) continue;
        edit_attributes(path, object, turn);
        if (H5Iget_type(object) == H5I_DATASET) edit_dataset(path, object, turn);
        if (H5Iget_type(object) == H5I_GROUP) edit_group(path, object, turn);
        if (turn % 5 == 0) TRY(H5Oset_comment(object, path));
        CHECK(H5Oclose(object));
        snprintf(other, sizeof other, "%s+%d", path, round_number);
        if (i > 0 && turn % 7 == 2) TRY(H5Lmove(file, path, file, other, P, P));
        if (i > 0 && turn % 7 == 4 && !keeps_objects) TRY(H5Ldelete(file, path, P));
        if (i > 0 && turn % 7 == 6 && !keeps_objects) TRY(H5Ocopy(file, path, file, other, P, P));
        if (turn % 16 == 0) CHECK(H5Fflush(file, H5F_SCOPE_LOCAL));
    }
    return H5Fclose(file) < 0;
}

int main(int argc, char **argv)
{
    round_number = atoi(argv[1]);
    return each_file(argv + 2, edit_file);
}
