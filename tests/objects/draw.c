/* draw ROUND FILE...: makes random calls on each file, creating it if need be, and notes the results in FILE.txt.
 * The seed is the round and the number that the file's name starts with.
 * Names come from a small set, so that calls often find what earlier ones made, and often fail. */
#include "../../capi-tests/check.h"
#include "each_file.h"

#define P H5P_DEFAULT
#define TRY(call) report(#call, (call))

enum { CALLS = 400 };
static uint64_t state, round_number;
static char path[64], other[64], name[16];

static unsigned draw(unsigned choices)
{
    state = state * 6364136223846793005u + 1442695040888963407u;
    return (state >> 33) % choices;
}

static int64_t report(const char *call, int64_t result)
{
    /* Identifiers are far above any count. */
    printf("%.20s %s %s %s: %d\n", call, path, other, name, result < 0 ? -1 : result >> 32 ? 0 : (int)result);
    return result;
}

static void draw_path(char *text)
{
    for (unsigned depth = draw(5) / 2; depth > 0; depth--) text += sprintf(text, "g%u/", draw(2));
    unsigned kind = draw(8);
    sprintf(text, "%c%u", kind < 2 ? 'g' : kind < 3 ? 't' : 'd', draw(kind < 3 ? 2 : 12));
}

static hid_t draw_type(hid_t file)
{
    unsigned choice = draw(5);
    hid_t type = choice == 0 ? H5Topen2(file, draw(2) ? "t0" : "t1", P) : -1;
    if (type < 0) type = H5Tcopy(choice == 1 ? H5T_C_S1 : choice == 2 ? H5T_IEEE_F32BE : H5T_STD_I32LE);
    if (choice == 1) H5Tset_size(type, H5T_VARIABLE);
    return type;
}

/* Enough numbers, or strings, for any selection here. */
static hid_t draw_values(hid_t stored, const void **values)
{
    static int numbers[1024];
    static const char *strings[1024], *words[] = {"", "one", "a few more", "and a longer one than those"};
    for (int i = 0; i < 1024; i++) strings[i] = words[(numbers[i] = draw(1000)) % 4];
    int is_text = H5Tget_class(stored) == H5T_STRING;
    hid_t type = H5Tcopy(is_text ? stored : H5T_NATIVE_INT);
    H5Tclose(stored);
    *values = is_text ? (void *)strings : numbers;
    return type;
}

static void create_group(hid_t file, hid_t lcpl)
{
    hid_t list = H5Pcreate(H5P_GROUP_CREATE);
    unsigned orders[] = {0, H5P_CRT_ORDER_TRACKED, H5P_CRT_ORDER_TRACKED | H5P_CRT_ORDER_INDEXED};
    H5Pset_link_creation_order(list, orders[draw(3)]);
    H5Pset_attr_creation_order(list, orders[draw(3)]);
    if (draw(2)) H5Pset_link_phase_change(list, 2, 1), H5Pset_attr_phase_change(list, 2, 1);
    H5Gclose(TRY(H5Gcreate2(file, path, lcpl, list, P)));
    H5Pclose(list);
}

static void create_dataset(hid_t file, hid_t lcpl)
{
    hid_t list = H5Pcreate(H5P_DATASET_CREATE), type = draw_type(file);
    unsigned layout = draw(5), is_text = H5Tget_class(type) == H5T_STRING;
    hsize_t dims[2], chunk[2];
    for (int i = 0; i < 2; i++) dims[i] = 1 + draw(20), chunk[i] = 1 + draw(6);
    hid_t space = H5Screate_simple(2, dims, layout > 1 ? DIMS(H5S_UNLIMITED, 32) : NULL);
    /* Otherwise stock leaves in unwritten elements whatever the file held. */
    H5Pset_fill_time(list, H5D_FILL_TIME_ALLOC);
    if (layout == 0) H5Pset_layout(list, H5D_COMPACT);
    if (layout > 1) H5Pset_chunk(list, 2, chunk);
    if (layout > 3 && !is_text) H5Pset_shuffle(list), H5Pset_deflate(list, 1);
    if (draw(2) && !is_text) H5Pset_fill_value(list, H5T_NATIVE_INT, &(int){-1});
    H5Dclose(TRY(H5Dcreate2(file, path, type, space, lcpl, list, P)));
    H5Sclose(space), H5Tclose(type), H5Pclose(list);
}

static void use_dataset(hid_t dataset)
{
    hsize_t dims[2], start[2], count[2];
    const void *values;
    for (int i = 0; i < 2; i++) dims[i] = 1 + draw(32);
    hid_t list = H5Dget_create_plist(dataset);
    if (H5Pget_layout(list) == H5D_CHUNKED && draw(2)) TRY(H5Dset_extent(dataset, dims));
    hid_t space = H5Dget_space(dataset), type = draw_values(H5Dget_type(dataset), &values);
    H5Sget_simple_extent_dims(space, dims, NULL);
    for (int i = 0; i < 2; i++) start[i] = draw(dims[i]), count[i] = 1 + draw(dims[i] - start[i]);
    hid_t memory = H5Screate_simple(2, count, NULL);
    H5Sselect_hyperslab(space, H5S_SELECT_SET, start, NULL, count, NULL);
    TRY(H5Dwrite(dataset, type, memory, space, P, values));
    int read[1024], sum = 0;
    if (H5Tget_class(type) == H5T_INTEGER && TRY(H5Dread(dataset, type, H5S_ALL, H5S_ALL, P, read)) >= 0) {
        for (hsize_t i = 0; i < dims[0] * dims[1]; i++) sum += read[i] * (int)(i + 1);
        printf("sum %d\n", sum);
    }
    H5Sclose(memory), H5Sclose(space), H5Tclose(type), H5Pclose(list), H5Dclose(dataset);
}

static void use_attributes(hid_t file, hid_t object)
{
    char second[16];
    const void *values;
    for (int i = draw(8); i >= 0; i--) {
        unsigned choice = draw(8);
        sprintf(name, "a%u", draw(16)), sprintf(second, "a%u", draw(16));
        if (choice == 0) TRY(H5Adelete(object, name));
        /* Stock's rename in dense storage does not see that the new name is taken, and loses the creation order. */
        if (choice == 1 && H5Aexists(object, second) == 0 && H5Iget_type(object) == H5I_DATASET)
            TRY(H5Arename(object, name, second));
        if (choice == 2 && TRY(H5Aget_name_by_idx(object, ".", H5_INDEX_NAME, H5_ITER_DEC, draw(4), second, 16, P)) > 0)
            puts(second);
        if (choice < 3) continue;
        hid_t type = draw_type(file), space = H5Screate_simple(1, DIMS(1 + draw(5)), NULL);
        hid_t attribute = TRY(H5Aexists(object, name)) ? H5Aopen(object, name, P) : H5Acreate2(object, name, type, space, P, P);
        hid_t memory = draw_values(H5Aget_type(attribute), &values);
        TRY(H5Awrite(attribute, memory, values));
        H5Tclose(memory), H5Aclose(attribute), H5Sclose(space), H5Tclose(type);
    }
    TRY(H5Aget_num_attrs(object));
    H5Oclose(object);
}

static int is_group(hid_t file, const char *path)
{
    H5G_info_t info;
    return H5Gget_info_by_name(file, path, &info, P) >= 0;
}

static int draw_calls(const char *file_name)
{
    int is_new = access(file_name, F_OK);
    hid_t file = CHECK(is_new ? H5Fcreate(file_name, H5F_ACC_EXCL, P, P) : H5Fopen(file_name, H5F_ACC_RDWR, P));
    hid_t lcpl = H5Pcreate(H5P_LINK_CREATE), id;
    H5G_stat_t stat;
    state = (strtoull(strrchr(file_name, '/') + 1, NULL, 10) << 8 | round_number) * 0x9e3779b97f4a7c15u;
    H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
    for (int i = 0; i < CALLS; i++) {
        draw_path(path), draw_path(other), name[0] = 0;
        H5Pset_create_intermediate_group(lcpl, draw(2));
        unsigned choice = draw(24);
        char kind = (strrchr(path, '/') ? strrchr(path, '/') + 1 : path)[0];
        if (choice < 6 && kind == 'g') create_group(file, lcpl);
        else if (choice < 6 && kind == 'd') create_dataset(file, lcpl);
        else if (choice < 6) TRY(H5Tcommit2(file, path, id = H5Tcopy(H5T_STD_I64BE), lcpl, P, P)), H5Tclose(id);
        else if (choice < 10 && (id = TRY(H5Dopen2(file, path, P))) >= 0) use_dataset(id);
        else if (choice < 10) continue;
        /* A named datatype that is used by its own attribute could never be deleted. */
        else if (choice < 14 && (id = TRY(H5Oopen(file, path, P))) >= 0 && H5Iget_type(id) != H5I_DATATYPE) use_attributes(file, id);
        else if (choice < 14) H5Oclose(id);
        else if (choice == 14) TRY(H5Ldelete(file, path, P));
        else if (choice == 15) TRY(H5Lcreate_hard(file, path, file, other, P, P));
        else if (choice == 16 && draw(2)) TRY(H5Lcreate_soft(path, file, other, P, P));
        else if (choice == 17 && !(is_group(file, path) && strchr(other, '/'))) TRY(H5Lmove(file, path, file, other, P, P));
        else if (choice == 18) TRY(H5Lcopy(file, path, file, other, P, P));
        else if (choice == 19 && H5Oexists_by_name(file, path, P) > 0 && !strchr(other, '/')) TRY(H5Ocopy(file, path, file, other, P, P));
        else if (choice == 20 && TRY(H5Gget_objinfo(file, path, 1, &stat)) >= 0) printf("%d %u\n", stat.type, stat.nlink);
        else if (choice == 21 && TRY(H5Lget_name_by_idx(file, "g0", H5_INDEX_NAME, H5_ITER_INC, draw(6), other, 64, P)) > 0) puts(other);
        else if (choice == 22) TRY(H5Oset_comment_by_name(file, path, other, P));
        else if (choice == 23 && !draw(3)) TRY(H5Fflush(file, H5F_SCOPE_LOCAL));
    }
    return H5Fclose(file) < 0;
}

int main(int argc, char **argv)
{
    round_number = atoi(argv[1]);
    return each_file(argv + 2, draw_calls);
}
