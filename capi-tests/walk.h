/* Prints everything that a file holds: each link, object, type, attribute and value. */
#ifndef WALK_H
#define WALK_H

#include "check.h"
#include <stdarg.h>

/* Whether to print also what depends on the writer: addresses, sizes in the file, times and the native order. */
static int walk_storage;
static int walk_counts = 1;

/* Values past the first few go into a hash. */
enum { WALK_SHOWN = 24 };
static int walk_hashing;
static uint64_t walk_hash;

static void walk_bytes(const void *bytes, size_t size)
{
    for (const unsigned char *byte = bytes; size--; byte++)
        if (walk_hashing) walk_hash = (walk_hash ^ *byte) * 0x100000001b3u;
        else printf("%02x", *byte);
}

static void walk_say(const char *format, ...)
{
    char text[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    if (walk_hashing) walk_bytes(text, strlen(text));
    else fputs(text, stdout);
}

static void walk_dims(const char *what, int rank, const hsize_t *dims)
{
    walk_say(" %s[", what);
    for (int i = 0; i < rank; i++) walk_say(i ? ",%lld" : "%lld", (long long)dims[i]);
    walk_say("]");
}

static void walk_type(hid_t type)
{
    H5T_class_t class = CHECK(H5Tget_class(type));
    hsize_t dims[H5S_MAX_RANK];
    size_t at[5];
    printf("(class %d size %zu", class, H5Tget_size(type));
    if (class == H5T_INTEGER || class == H5T_FLOAT || class == H5T_BITFIELD)
        printf(" order %d bits %zu at %d", H5Tget_order(type), H5Tget_precision(type), H5Tget_offset(type));
    if (class == H5T_INTEGER) printf(" sign %d", H5Tget_sign(type));
    if (class == H5T_FLOAT && CHECK(H5Tget_fields(type, at, at + 1, at + 2, at + 3, at + 4)) == 0)
        printf(" fields %zu %zu %zu %zu %zu bias %zu", at[0], at[1], at[2], at[3], at[4], H5Tget_ebias(type));
    if (class == H5T_STRING)
        printf(" variable %d pad %d charset %d", H5Tis_variable_str(type), H5Tget_strpad(type), H5Tget_cset(type));
    if (class == H5T_ARRAY) walk_dims("", CHECK(H5Tget_array_dims2(type, dims)), dims);
    if (class == H5T_OPAQUE) {
        char *tag = H5Tget_tag(type);
        printf(" tag %s", tag);
        H5free_memory(tag);
    }
    for (int i = 0; (class == H5T_COMPOUND || class == H5T_ENUM) && i < H5Tget_nmembers(type); i++) {
        char *name = H5Tget_member_name(type, i), value[16];
        printf(" %s", name);
        H5free_memory(name);
        if (class == H5T_ENUM) {
            CHECK(H5Tget_member_value(type, i, value));
            printf("="), walk_bytes(value, H5Tget_size(type));
        } else {
            hid_t member = CHECK(H5Tget_member_type(type, i));
            printf("@%zu", H5Tget_member_offset(type, i)), walk_type(member);
            H5Tclose(member);
        }
    }
    if (class == H5T_ENUM || class == H5T_VLEN || class == H5T_ARRAY) {
        hid_t base = CHECK(H5Tget_super(type));
        walk_type(base);
        H5Tclose(base);
    }
    printf(")");
}

/* Prints and closes an identifier that a reference gave. */
static void walk_target(hid_t id)
{
    char name[512] = "";
    hsize_t low[H5S_MAX_RANK], high[H5S_MAX_RANK];
    if (id < 0) return walk_say("null");
    if (H5Iget_type(id) == H5I_DATASPACE) {
        walk_say(" selects %lld", (long long)H5Sget_select_npoints(id));
        if (H5Sget_select_bounds(id, low, high) >= 0)
            walk_dims("from", H5Sget_simple_extent_ndims(id), low), walk_dims("to", H5Sget_simple_extent_ndims(id), high);
    } else {
        H5Iget_name(id, name, sizeof name);
        /* The rest of this name is an address. */
        if (!strncmp(name, "/~obj_pointed_by", 16)) name[16] = 0;
        walk_say("->%s", name);
    }
    H5Idec_ref(id);
}

static void walk_reference(hid_t near, hid_t type, void *value)
{
    int is_region = H5Tequal(type, H5T_STD_REF_DSETREG) > 0;
#if H5_VERSION_GE(1, 12, 0)
    if (H5Tequal(type, H5T_STD_REF) > 0) {
        H5R_ref_t reference;
        memcpy(&reference, value, sizeof reference);
        walk_say("type %d ", H5Rget_type(&reference));
        walk_target(H5Rget_type(&reference) ? H5Ropen_object(&reference, H5P_DEFAULT, H5P_DEFAULT) : -1);
        if (H5Rget_type(&reference) == H5R_DATASET_REGION2)
            walk_target(H5Ropen_region(&reference, H5P_DEFAULT, H5P_DEFAULT));
        if (H5Rget_type(&reference) == H5R_ATTR) walk_target(H5Ropen_attr(&reference, H5P_DEFAULT, H5P_DEFAULT));
        return;
    }
#endif
    walk_target(H5Rdereference2(near, H5P_DEFAULT, is_region ? H5R_DATASET_REGION : H5R_OBJECT, value));
    if (is_region) walk_target(H5Rget_region(near, H5R_DATASET_REGION, value));
}

/* Goes through each member for all elements, so that the library is asked about each type once. */
static void walk_values(hid_t near, hid_t type, char *first, size_t count, size_t stride)
{
    H5T_class_t class = H5Tget_class(type);
    size_t size = H5Tget_size(type);
    int is_variable = H5Tis_variable_str(type) > 0, was_hashing = walk_hashing;
    hid_t base = class == H5T_VLEN || class == H5T_ARRAY ? CHECK(H5Tget_super(type)) : -1;
    size_t unit = base < 0 ? 0 : H5Tget_size(base);
    for (int i = 0; class == H5T_COMPOUND && i < H5Tget_nmembers(type); i++) {
        hid_t member = CHECK(H5Tget_member_type(type, i));
        walk_values(near, member, first + H5Tget_member_offset(type, i), count, stride);
        H5Tclose(member);
    }
    if (class == H5T_COMPOUND) return;
    walk_say("{");
    for (size_t i = 0; i < count; i++) {
        char *value = first + i * stride, *text;
        hvl_t sequence;
        walk_hashing |= i >= WALK_SHOWN;
        if (!walk_hashing && i) printf(" ");
        if (is_variable) {
            memcpy(&text, value, sizeof text);
            walk_say("\"%s\"%zu", text ? text : "", text ? strlen(text) : 0);
        } else if (class == H5T_VLEN) {
            memcpy(&sequence, value, sizeof sequence);
            walk_values(near, base, sequence.p, sequence.len, unit);
        } else if (class == H5T_ARRAY) walk_values(near, base, value, size / unit, unit);
        else if (class == H5T_REFERENCE) walk_reference(near, type, value);
        /* The rest of an 80-bit float is padding. */
        else walk_bytes(value, class == H5T_FLOAT && size == 16 && H5Tget_precision(type) == 80 ? 10 : size);
    }
    if (walk_hashing && !was_hashing) printf(" ... %016llx", (unsigned long long)walk_hash), walk_hash = 0;
    walk_hashing = was_hashing;
    walk_say("}");
    if (base >= 0) H5Tclose(base);
}

/* A dataset's or an attribute's type, shape and values. It closes `type` and `space`. */
static void walk_data(hid_t id, hid_t type, hid_t space)
{
    hsize_t dims[H5S_MAX_RANK], max[H5S_MAX_RANK], count = CHECK(H5Sget_simple_extent_npoints(space));
    int rank = CHECK(H5Sget_simple_extent_dims(space, dims, max));
    /* Numbers are converted. The native form of anything else may differ between releases. */
    H5T_class_t class = H5Tget_class(type);
    hid_t memory = class == H5T_INTEGER ? H5Tget_native_type(type, H5T_DIR_ASCEND) : -1;
    /* A 16-bit float stays as it is stored, since the bits of its NaN depend on whether the library has _Float16. */
    if (memory < 0) memory = H5Tcopy(class == H5T_FLOAT && H5Tget_size(type) > 2 ? H5T_NATIVE_DOUBLE : type);
    printf(" committed %d ", H5Tcommitted(type)), walk_type(type);
    printf(" space %d", H5Sget_simple_extent_type(space)), walk_dims("", rank, dims), walk_dims("max", rank, max);
    char *values = count < (1u << 28) / H5Tget_size(memory) ? calloc(count + 1, H5Tget_size(memory)) : NULL;
    herr_t status = H5Iget_type(id) == H5I_ATTR ? H5Aread(id, memory, values)
                                                : H5Dread(id, memory, H5S_ALL, H5S_ALL, H5P_DEFAULT, values);
    if (status >= 0) {
        printf(" = "), walk_values(id, memory, values, count, H5Tget_size(memory));
        if (count) CHECK(H5Dvlen_reclaim(memory, space, H5P_DEFAULT, values));
    }
    puts(status < 0 ? " unreadable" : "");
    free(values), H5Tclose(memory), H5Tclose(type), H5Sclose(space);
}

static void walk_dataset(hid_t dataset)
{
    hid_t list = CHECK(H5Dget_create_plist(dataset));
    hsize_t chunk[H5S_MAX_RANK];
    H5D_fill_value_t fill;
    CHECK(H5Pfill_value_defined(list, &fill));
    printf("  layout %d fill %d", H5Pget_layout(list), fill);
    if (H5Pget_layout(list) == H5D_CHUNKED) walk_dims("chunk", CHECK(H5Pget_chunk(list, H5S_MAX_RANK, chunk)), chunk);
    for (int i = 0; i < H5Pget_nfilters(list); i++) {
        unsigned flags, values[8];
        size_t count = 8;
        printf(" filter %d", H5Pget_filter2(list, i, &flags, &count, values, 0, NULL, NULL));
        for (size_t j = 0; j < count && j < 8; j++) printf(":%u", values[j]);
    }
    if (walk_storage) printf(" stored %llu", (unsigned long long)H5Dget_storage_size(dataset));
    H5Pclose(list);
    walk_data(dataset, CHECK(H5Dget_type(dataset)), CHECK(H5Dget_space(dataset)));
}

static herr_t walk_attribute(hid_t object, const char *name, const H5A_info_t *info, void *unused)
{
    hid_t attribute = CHECK(H5Aopen(object, name, H5P_DEFAULT));
    printf("  attribute %s charset %d bytes %llu", name, info->cset, (unsigned long long)info->data_size);
    walk_data(attribute, CHECK(H5Aget_type(attribute)), CHECK(H5Aget_space(attribute)));
    return H5Aclose(attribute);
}

static herr_t walk_attribute_name(hid_t object, const char *name, const H5A_info_t *info, void *unused)
{
    return printf(" @%s", name) < 0;
}

static herr_t walk_link_name(hid_t group, const char *name, const H5L_info_t *info, void *unused)
{
    return printf(" %.*s", strncmp(name, "~obj_pointed_by", 15) ? 999 : 15, name) < 0;
}

static void walk_orders(hid_t id, H5O_type_t kind)
{
    hid_t list = kind == H5O_TYPE_GROUP     ? H5Gget_create_plist(id)
                 : kind == H5O_TYPE_DATASET ? H5Dget_create_plist(id)
                                            : H5Tget_create_plist(id);
    unsigned links = 0, attributes;
    CHECK(H5Pget_attr_creation_order(list, &attributes));
    if (kind == H5O_TYPE_GROUP) CHECK(H5Pget_link_creation_order(list, &links));
    H5Pclose(list);
    if (!links && !attributes && !walk_storage) return;
    printf("  orders %u %u:", links, attributes);
    if (links) CHECK(H5Literate(id, H5_INDEX_CRT_ORDER, H5_ITER_INC, NULL, walk_link_name, NULL));
    if (attributes) CHECK(H5Aiterate2(id, H5_INDEX_CRT_ORDER, H5_ITER_INC, NULL, walk_attribute_name, NULL));
    if (walk_storage) CHECK(H5Aiterate2(id, H5_INDEX_NAME, H5_ITER_NATIVE, NULL, walk_attribute_name, NULL));
    if (walk_storage && kind == H5O_TYPE_GROUP)
        CHECK(H5Literate(id, H5_INDEX_NAME, H5_ITER_NATIVE, NULL, walk_link_name, NULL));
    puts("");
}

#if H5_VERSION_GE(1, 12, 0)
typedef H5O_info1_t walk_info;
#else
typedef H5O_info_t walk_info;
#endif

static herr_t walk_object(hid_t start, const char *name, const walk_info *info, void *unused)
{
    hid_t id = H5Oopen(start, name, H5P_DEFAULT);
    if (id < 0) return printf("object %s kind %d cannot be opened\n", name, info->type) < 0;
    char comment[256] = "";
    H5G_info_t group;
    CHECK(H5Oget_comment(id, comment, sizeof comment));
    printf("object"), walk_link_name(id, name, NULL, NULL);
    printf(" kind %d count %u attributes %d \"%s\"", info->type, info->rc * walk_counts, (int)info->num_attrs, comment);
    if (walk_storage) printf(" at %llu changed %lld", (unsigned long long)info->addr, (long long)info->ctime);
    if (info->type == H5O_TYPE_GROUP && CHECK(H5Gget_info(id, &group)) == 0) {
        printf(" links %llu", (unsigned long long)group.nlinks);
        if (walk_storage) printf(" storage %d next %lld", group.storage_type, (long long)group.max_corder);
    }
    if (info->type == H5O_TYPE_NAMED_DATATYPE) walk_type(id);
    puts("");
    if (info->type == H5O_TYPE_DATASET) walk_dataset(id);
    walk_orders(id, info->type);
    CHECK(H5Aiterate2(id, H5_INDEX_NAME, H5_ITER_INC, NULL, walk_attribute, NULL));
    return H5Oclose(id);
}

static herr_t walk_link(hid_t start, const char *name, const H5L_info_t *info, void *unused)
{
    char value[1024] = "";
    const char *file = "", *path = value;
    if (info->type != H5L_TYPE_HARD) CHECK(H5Lget_val(start, name, value, sizeof value, H5P_DEFAULT));
    if (info->type == H5L_TYPE_EXTERNAL) CHECK(H5Lunpack_elink_val(value, info->u.val_size, NULL, &file, &path));
    printf("link"), walk_link_name(start, name, info, NULL);
    printf(" type %d charset %d %s %s", info->type, info->cset, file, path);
    if (walk_storage) printf(" order %d %lld", info->corder_valid, (long long)info->corder);
    return printf(" leads somewhere %d\n", H5Oexists_by_name(start, name, H5P_DEFAULT)) < 0;
}

static inline void walk(hid_t start)
{
    unsigned fields = H5O_INFO_BASIC | H5O_INFO_TIME | H5O_INFO_NUM_ATTRS;
    H5E_BEGIN_TRY {
        CHECK(H5Lvisit(start, H5_INDEX_NAME, H5_ITER_INC, walk_link, NULL));
        CHECK(H5Ovisit2(start, H5_INDEX_NAME, H5_ITER_INC, walk_object, NULL, fields));
    } H5E_END_TRY
}

#endif
