/* dense FILE: edits and lists the root group's soft links (l) and attributes (a), as standard input directs.
 *
 *   create OFFSET_WIDTH LENGTH_WIDTH INDEXED SHARED     or `open`; one of the two comes first
 *   add l|a NAME LENGTH
 *   remove l|a NAME
 *   hard l NAME                                         a hard link to the root, which `list` cannot show
 *   list                                                in creation order if that is indexed
 *
 * A value follows from its length, and `list` looks each one up by name and checks it. */
#include "check.h"

static char value[1 << 17], stored[sizeof value];
static H5_index_t index_type = H5_INDEX_NAME;

/* Attributes end in zeros, so that they look like a heap's free space. */
static void make_value(char kind, size_t length)
{
    for (size_t i = 0; i < length; i++) value[i] = kind == 'a' && i > length / 2 ? 0 : (char)('a' + (i + length) % 26);
    value[length] = 0;
}

static void show(char kind, const char *name, size_t length)
{
    make_value(kind, length);
    EXPECT(memcmp(value, stored, length) == 0);
    printf("%c %s %zu\n", kind, name, length);
}

static herr_t show_link(hid_t group, const char *name, const H5L_info_t *info, void *count)
{
    hsize_t i = (*(hsize_t *)count)++;
    CHECK(H5Lget_name_by_idx(group, ".", index_type, H5_ITER_NATIVE, i, stored, sizeof stored, H5P_DEFAULT));
    EXPECT(strcmp(stored, name) == 0);
    CHECK(H5Lget_val(group, name, stored, info->u.val_size, H5P_DEFAULT));
    show('l', name, info->u.val_size - 1);
    return 0;
}

static herr_t show_attribute(hid_t group, const char *name, const H5A_info_t *info, void *unused)
{
    hid_t attribute = CHECK(H5Aopen(group, name, H5P_DEFAULT));
    CHECK(H5Aread(attribute, H5T_STD_U8LE, stored));
    show('a', name, info->data_size);
    return H5Aclose(attribute);
}

static void add(hid_t group, char kind, const char *name, hsize_t length)
{
    make_value(kind, length);
    if (kind == 'l') {
        CHECK(H5Lcreate_soft(value, group, name, H5P_DEFAULT, H5P_DEFAULT));
        return;
    }
    hid_t space = CHECK(H5Screate_simple(1, &length, NULL));
    hid_t attribute = CHECK(H5Acreate2(group, name, H5T_STD_U8LE, space, H5P_DEFAULT, H5P_DEFAULT));
    CHECK(H5Awrite(attribute, H5T_STD_U8LE, value));
    CHECK(H5Aclose(attribute));
    CHECK(H5Sclose(space));
}

static hid_t create(const char *path, hid_t fapl)
{
    unsigned offset_width, length_width, indexed, shared;
    EXPECT(scanf("%u %u %u %u", &offset_width, &length_width, &indexed, &shared) == 4);
    hid_t fcpl = CHECK(H5Pcreate(H5P_FILE_CREATE));
    CHECK(H5Pset_sizes(fcpl, offset_width, length_width));
    CHECK(H5Pset_link_phase_change(fcpl, 0, 0));
    CHECK(H5Pset_attr_phase_change(fcpl, 0, 0));
    if (indexed) {
        CHECK(H5Pset_link_creation_order(fcpl, H5P_CRT_ORDER_TRACKED | H5P_CRT_ORDER_INDEXED));
        CHECK(H5Pset_attr_creation_order(fcpl, H5P_CRT_ORDER_TRACKED | H5P_CRT_ORDER_INDEXED));
    }
    if (shared) {
        CHECK(H5Pset_shared_mesg_nindexes(fcpl, 1));
        CHECK(H5Pset_shared_mesg_index(fcpl, 0, H5O_SHMESG_ATTR_FLAG, 60));
    }
    return CHECK(H5Fcreate(path, H5F_ACC_TRUNC, fcpl, fapl));
}

int main(int argc, char **argv)
{
    char command[16], name[64], kind;
    EXPECT(argc == 2 && scanf("%15s", command) == 1);
    hid_t fapl = CHECK(H5Pcreate(H5P_FILE_ACCESS));
    CHECK(H5Pset_libver_bounds(fapl, H5F_LIBVER_V18, H5F_LIBVER_V18));
    hid_t file = strcmp(command, "create") == 0 ? create(argv[1], fapl) : CHECK(H5Fopen(argv[1], H5F_ACC_RDWR, fapl));
    hid_t root = CHECK(H5Gopen2(file, "/", H5P_DEFAULT));
    unsigned order;
    CHECK(H5Pget_link_creation_order(CHECK(H5Gget_create_plist(root)), &order));
    if (order) index_type = H5_INDEX_CRT_ORDER;

    while (scanf("%15s", command) == 1) {
        if (strcmp(command, "list") == 0) {
            hsize_t count = 0;
            CHECK(H5Literate(root, index_type, H5_ITER_NATIVE, NULL, show_link, &count));
            CHECK(H5Aiterate2(root, index_type, H5_ITER_NATIVE, NULL, show_attribute, NULL));
            continue;
        }
        EXPECT(scanf(" %c %63s", &kind, name) == 2);
        if (strcmp(command, "add") == 0) {
            unsigned length;
            EXPECT(scanf("%u", &length) == 1);
            add(root, kind, name, length);
        } else if (strcmp(command, "hard") == 0) {
            CHECK(H5Lcreate_hard(root, ".", root, name, H5P_DEFAULT, H5P_DEFAULT));
        } else {
            CHECK(kind == 'l' ? H5Ldelete(root, name, H5P_DEFAULT) : H5Adelete(root, name));
        }
    }
    CHECK(H5Gclose(root));
    CHECK(H5Fclose(file));
    return 0;
}
