/* H5Dfill, H5Diterate, H5Dgather and H5Dscatter visit a selection in its order, and refuse bad arguments. */
#include "describe_space.h"

enum { ROWS = 5, COLUMNS = 6, ALL = ROWS * COLUMNS };

static void print_ints(const char *name, const int *values, size_t count)
{
    printf("%s:", name);
    for (size_t i = 0; i < count; i++) printf(" %d", values[i]);
    printf("\n");
}

/* Stops with `*status` at the first element that is 20 or more. */
static herr_t visit(void *element, hid_t type, unsigned rank, const hsize_t *point, void *status)
{
    EXPECT(H5Tequal(type, H5T_NATIVE_INT) > 0);
    printf(" %d", *(int *)element);
    print_list("at", point, rank);
    return *(int *)element >= 20 ? *(int *)status : 0;
}

static herr_t receive(const void *values, size_t bytes, void *status)
{
    print_ints("gathered", values, bytes / sizeof(int));
    return *(int *)status;
}

struct supply {
    int values[4], next;
    size_t bytes_left, most_bytes;
};

static herr_t supply(const void **values, size_t *bytes, void *data)
{
    struct supply *from = data;
    for (int i = 0; i < 4; i++) from->values[i] = from->next++;
    *values = from->values;
    *bytes = from->bytes_left < from->most_bytes ? from->bytes_left : from->most_bytes;
    from->bytes_left -= *bytes;
    return 0;
}

static void exercise(hid_t space)
{
    int buffer[ALL], packed[ALL];
    size_t count = CHECK(H5Sget_select_npoints(space));
    for (int i = 0; i < ALL; i++) buffer[i] = i;
    for (int status = -2; status <= 2; status += 2) {
        H5E_BEGIN_TRY { printf(" returns %d\n", H5Diterate(buffer, H5T_NATIVE_INT, space, visit, &status)); }
        H5E_END_TRY
    }
    CHECK(H5Dgather(space, buffer, H5T_NATIVE_INT, sizeof packed, packed, NULL, NULL));
    print_ints("at once", packed, count);
    CHECK(H5Dgather(space, buffer, H5T_NATIVE_INT, 5 * sizeof(int) + 1, packed, receive, &(int){0}));
    CHECK(H5Dscatter(supply, &(struct supply){{0}, 100, count * sizeof(int), 12}, H5T_NATIVE_INT, space, buffer));
    print_ints("scattered", buffer, ALL);
    CHECK(H5Dfill(&(double){-7.5}, H5T_NATIVE_DOUBLE, buffer, H5T_NATIVE_INT, space));
    print_ints("filled", buffer, ALL);
    CHECK(H5Dfill(NULL, H5T_NATIVE_DOUBLE, buffer, H5T_NATIVE_INT, space));
    print_ints("cleared", buffer, ALL);
}

static void fill_long_runs_and_strings(void)
{
    static short line[5000];
    CHECK(H5Dfill(&(int){3}, H5T_NATIVE_INT, line, H5T_NATIVE_SHORT,
                  new_hyperslab(1, DIMS(5000), DIMS(1), NULL, DIMS(4998), NULL)));
    for (int i = 0; i < 5000; i++) EXPECT(line[i] == (i % 4999 ? 3 : 0));

    char *words[3] = {0};
    const char *word = "keel";
    hid_t text = CHECK(H5Tcopy(H5T_C_S1));
    CHECK(H5Tset_size(text, H5T_VARIABLE));
    CHECK(H5Dfill(&word, text, words, text, new_points(1, DIMS(3), 2, DIMS(2, 0))));
    EXPECT(!words[1] && !strcmp(words[0], word) && !strcmp(words[2], word));
    EXPECT(words[0] != words[2] && words[0] != word);
    free(words[0]);
    free(words[2]);
}

int main(void)
{
    const hsize_t *dims = DIMS(ROWS, COLUMNS);
    hid_t space = new_hyperslab(2, dims, DIMS(0, 0), DIMS(2, 3), DIMS(2, 2), DIMS(1, 2));
    exercise(space);
    CHECK(H5Soffset_simple(space, SIGNED(1, 1)));
    exercise(space);
    space = new_hyperslab(2, dims, DIMS(0, 2), NULL, DIMS(4, 4), NULL);
    CHECK(H5Sselect_hyperslab(space, H5S_SELECT_XOR, DIMS(2, 0), NULL, DIMS(3, 4), NULL));
    exercise(space);
    exercise(new_points(2, dims, 4, DIMS(1, 1, 4, 0, 1, 2, 1, 1)));
    exercise(new_hyperslab(2, dims, DIMS(0, 0), NULL, DIMS(0, 0), NULL));
    exercise(CHECK(H5Screate_simple(2, dims, NULL)));
    exercise(CHECK(H5Screate(H5S_SCALAR)));
    fill_long_runs_and_strings();

    int buffer[ALL] = {0}, packed[ALL], fail = -1;
    hid_t type = H5T_NATIVE_INT;
    FAILS(H5Dfill(&fail, type, NULL, type, space));
    FAILS(H5Dfill(&fail, H5T_C_S1, buffer, type, space));
    FAILS(H5Dfill(&fail, type, buffer, type, CHECK(H5Screate(H5S_SIMPLE))));
    FAILS(H5Diterate(buffer, type, space, NULL, NULL));
    FAILS(H5Diterate(NULL, type, space, visit, &fail));
    FAILS(H5Diterate(buffer, type, H5S_ALL, visit, &fail));
    FAILS(H5Dgather(space, buffer, type, 8, packed, NULL, NULL));
    FAILS(H5Dgather(space, buffer, type, 3, packed, receive, &fail));
    FAILS(H5Dgather(space, buffer, type, 8, NULL, receive, &fail));
    FAILS(H5Dgather(space, buffer, type, 8, packed, receive, &fail));
    FAILS(H5Dscatter(NULL, NULL, type, space, buffer));
    FAILS(H5Dscatter(supply, &(struct supply){{0}, 0, 8, 8}, type, space, buffer));
    FAILS(H5Dscatter(supply, &(struct supply){{0}, 0, 1000, 6}, type, space, buffer));
    FAILS(H5Dscatter(supply, &(struct supply){{0}, 0, 1000, 12}, type, space, buffer));
    return 0;
}
