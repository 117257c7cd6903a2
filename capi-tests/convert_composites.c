/* H5Tconvert on strings, enumerations, compounds, arrays and variable-length data, and the pairs that it refuses. */
#include "datatypes.h"

/* Converts two elements over a background of 0xbb, and prints them. */
static void convert(const char *what, hid_t src, hid_t dst, const void *elements)
{
    unsigned char buffer[256] = {0}, background[256];
    herr_t status;
    memcpy(buffer, elements, 2 * H5Tget_size(src));
    memset(background, 0xbb, sizeof background);
    H5E_BEGIN_TRY { status = H5Tconvert(src, dst, 2, buffer, background, H5P_DEFAULT); } H5E_END_TRY
    printf("%s:", what);
    if (status >= 0) print_bytes(buffer, 2 * H5Tget_size(dst));
    putchar('\n');
}
#define CONVERT(src, dst, elements) convert(#src " to " #dst, src, dst, elements)

static void strings(void)
{
    for (H5T_str_t from = H5T_STR_NULLTERM; from <= H5T_STR_SPACEPAD; from++)
        for (H5T_str_t to = H5T_STR_NULLTERM; to <= H5T_STR_SPACEPAD; to++)
            for (size_t size = 1; size <= 7; size += 2) {
                CONVERT(string(5, from), string(size, to), "abcde" "a b  ");
                CONVERT(string(5, from), string(size, to), "a\0c  " "     ");
            }
    hid_t utf8 = string(4, H5T_STR_NULLTERM);
    CHECK(H5Tset_cset(utf8, H5T_CSET_UTF8));
    CONVERT(utf8, string(5, H5T_STR_NULLTERM), "abc\0def");
    CONVERT(utf8, H5T_NATIVE_INT, "abc\0def");
    CONVERT(utf8, string(H5T_VARIABLE, H5T_STR_NULLTERM), "abc\0def");
}

static void *allocate(size_t size, void *live)
{
    ++*(int *)live;
    return malloc(size);
}

static void release(void *memory, void *live)
{
    *(int *)live -= memory != NULL;
    free(memory);
}

static void variable_length(void)
{
    struct item {
        char *name;
        hvl_t rows;
    } items[2] = {{"first", {2, (hvl_t[]){{3, (short[]){1, -2, 300}}, {0, NULL}}}}, {NULL, {0, NULL}}}, background[2];
    hid_t types[2], bases[] = {H5T_NATIVE_SHORT, H5T_NATIVE_DOUBLE};
    for (int i = 0; i < 2; i++)
        types[i] = with(with(compound(sizeof *items), "name", 0, string(H5T_VARIABLE, H5T_STR_NULLTERM)), "rows",
                        offsetof(struct item, rows), H5Tvlen_create(H5Tvlen_create(bases[i])));
    const char *original = items[0].name;
    memset(background, 0, sizeof background);
    int live = 0;
    hid_t transfer = CHECK(H5Pcreate(H5P_DATASET_XFER)), space = CHECK(H5Screate_simple(1, DIMS(2), NULL));
    CHECK(H5Pset_vlen_mem_manager(transfer, allocate, &live, release, &live));
    CHECK(H5Tconvert(types[0], types[1], 2, items, background, transfer));
    const hvl_t *rows = items[0].rows.p;
    const double *row = rows[0].p;
    EXPECT(items[0].name != original && !items[1].name && !items[1].rows.p && !rows[1].p);
    printf("%s %zu %zu %zu: %g %g %g\n", items[0].name, items[0].rows.len, rows[0].len, rows[1].len, row[0], row[1],
           row[2]);
    FAILS(H5Dvlen_reclaim(types[1], space, transfer, NULL));
    for (hsize_t element = 2; element--;) {
        SHOW(live);
        CHECK(H5Sselect_elements(space, H5S_SELECT_SET, 1, &element));
        CHECK(H5Dvlen_reclaim(types[1], space, transfer, items));
    }
    SHOW(live);
}

int main(void)
{
    unsigned char bytes[128];
    for (size_t i = 0; i < sizeof bytes; i++) bytes[i] = (unsigned char)(37 * i + 1);
    strings();

    hid_t few = enumeration(H5T_NATIVE_SHORT, "ab", (long long[]){5, -1});
    hid_t more = enumeration(H5T_STD_I32BE, "cba", (long long[]){1, 2, 3});
    short named[] = {-1, 5}, unnamed[] = {4, 5};
    CONVERT(few, more, named);
    CONVERT(few, more, unnamed);
    CONVERT(few, H5T_STD_U8LE, named);
    CONVERT(few, H5T_IEEE_F32BE, named);
    CONVERT(H5T_NATIVE_SHORT, few, named);

    hid_t abc = with(with(with(compound(8), "a", 0, H5T_STD_U8LE), "b", 1, H5T_STD_I16BE), "c", 4, H5T_STD_I32LE);
    hid_t cab = with(with(with(compound(14), "c", 0, H5T_STD_I64BE), "a", 8, H5T_STD_U8LE), "b", 9, H5T_STD_I32LE);
    hid_t only_b = with(compound(2), "b", 0, H5T_STD_I16BE);
    hid_t ab = with(with(compound(4), "a", 0, H5T_STD_U8LE), "b", 1, H5T_STD_I16BE);
    hid_t other = with(compound(3), "x", 1, H5T_STD_I16BE);
    hid_t text_b = with(compound(2), "b", 0, string(2, H5T_STR_NULLPAD));
    hid_t outer = with(with(compound(12), "in", 0, ab), "list", 4, array(H5T_STD_I16LE, 4));
    hid_t wider = with(with(compound(32), "list", 1, array(H5T_IEEE_F32BE, 4)), "in", 17, cab);
    CONVERT(abc, cab, bytes);
    CONVERT(cab, abc, bytes);
    CONVERT(abc, only_b, bytes);
    CONVERT(only_b, cab, bytes);
    CONVERT(abc, other, bytes);
    CONVERT(abc, text_b, bytes);
    CONVERT(outer, wider, bytes);
    CONVERT(wider, with(compound(9), "in", 1, abc), bytes);
    CONVERT(only_b, H5T_STD_I16BE, bytes);
    CONVERT(array(H5T_STD_I16BE, 3), array(H5T_STD_I8LE, 3), bytes);
    CONVERT(array(H5T_STD_I16BE, 3), array(H5T_STD_I16BE, 4), bytes);
    CONVERT(array(abc, 2), array(only_b, 2), bytes);

    hid_t tagged = copy(H5T_NATIVE_OPAQUE);
    CHECK(H5Tset_tag(tagged, "mine"));
    CONVERT(tagged, copy(tagged), bytes);
    CONVERT(tagged, H5T_NATIVE_OPAQUE, bytes);
    CONVERT(H5T_STD_B8LE, H5T_STD_U8LE, bytes);
    CONVERT(H5T_UNIX_D32BE, H5T_UNIX_D32LE, bytes);
    CONVERT(H5T_STD_REF_OBJ, H5T_STD_U64LE, bytes);
    FAILS(H5Tconvert(abc, H5P_DEFAULT, 1, bytes, NULL, H5P_DEFAULT));
    FAILS(H5Tconvert(few, more, 1, bytes, NULL, abc));
    variable_length();
    return 0;
}
