/* Files of the family, split and multi drivers, and steps of work on them. Each step can be checked by any library. */
#include "check.h"

#define P H5P_DEFAULT

enum { ROW = 700 };

/* `driver` is family, odd (a family whose members are no whole pages), split, core (split, with metadata in memory),
 * multi or mixed (three members). The file's name is "x%03d" for the first two, and otherwise "x". */
static hid_t member_access(const char *driver)
{
    hid_t list = CHECK(H5Pcreate(H5P_FILE_ACCESS)), core = CHECK(H5Pcreate(H5P_FILE_ACCESS));
    const char *names[] = {"%s.X", "%s.s", "%s.b", "%s.r", "%s.g", "%s.l", "%s.o"};
    const H5FD_mem_t map[] = {H5FD_MEM_SUPER, H5FD_MEM_SUPER, H5FD_MEM_BTREE, H5FD_MEM_DRAW, H5FD_MEM_DRAW, H5FD_MEM_SUPER, H5FD_MEM_SUPER};
    const haddr_t starts[] = {0, 0, HADDR_MAX / 4 * 3, HADDR_MAX / 4, 0, 0, 0};
    CHECK(H5Pset_fapl_core(core, 4096, 1));
    if (!strcmp(driver, "family")) CHECK(H5Pset_fapl_family(list, 8192, P));
    else if (!strcmp(driver, "odd")) CHECK(H5Pset_fapl_family(list, 4999, P));
    else if (!strcmp(driver, "split")) CHECK(H5Pset_fapl_split(list, NULL, P, NULL, P));
    else if (!strcmp(driver, "core")) CHECK(H5Pset_fapl_split(list, NULL, core, NULL, P));
    else CHECK(H5Pset_fapl_multi(list, strcmp(driver, "multi") ? map : NULL, NULL, names, strcmp(driver, "multi") ? starts : NULL, 1));
    CHECK(H5Pclose(core));
    return list;
}

static const char *member_name(hid_t list) { return H5Pget_driver(list) == H5FD_FAMILY ? "x%03d" : "x"; }

static hid_t text_type(void)
{
    hid_t type = CHECK(H5Tcopy(H5T_C_S1));
    CHECK(H5Tset_size(type, H5T_VARIABLE));
    return type;
}

/* Writes or checks one row of a dataset. */
static void move_row(hid_t dataset, int step, int writes)
{
    int row[ROW];
    hid_t space = CHECK(H5Dget_space(dataset)), memory = H5Screate_simple(1, DIMS(ROW), NULL);
    for (int i = 0; i < ROW; i++) row[i] = writes ? step * ROW + i : -1;
    if (H5Sget_simple_extent_ndims(space) == 2) CHECK(H5Sselect_hyperslab(space, H5S_SELECT_SET, DIMS(step, 0), NULL, DIMS(1, ROW), NULL));
    CHECK(writes ? H5Dwrite(dataset, H5T_NATIVE_INT, memory, space, P, row) : H5Dread(dataset, H5T_NATIVE_INT, memory, space, P, row));
    for (int i = 0; i < ROW; i++) EXPECT(row[i] == step * ROW + i);
    CHECK(H5Sclose(space)), CHECK(H5Sclose(memory)), CHECK(H5Dclose(dataset));
}

static const char *const series[] = {"plain", "deflated"};

/* Adds a row to each series, and a group with an array and a string. It also replaces a scratch dataset. */
static void add_step(hid_t file, int step)
{
    char name[16];
    const char *text = "the string of a step";
    for (int i = 0; i < 2; i++) {
        hid_t space = H5Screate_simple(2, DIMS(0, ROW), DIMS(H5S_UNLIMITED, ROW)), creation = H5Pcreate(H5P_DATASET_CREATE);
        CHECK(H5Pset_chunk(creation, 2, DIMS(2, ROW / 2)));
        if (i) CHECK(H5Pset_deflate(creation, 1));
        int exists = CHECK(H5Lexists(file, series[i], P));
        hid_t dataset = CHECK(exists ? H5Dopen2(file, series[i], P) : H5Dcreate2(file, series[i], H5T_NATIVE_INT, space, P, creation, P));
        CHECK(H5Dset_extent(dataset, DIMS(step + 1, ROW)));
        move_row(dataset, step, 1);
        CHECK(H5Pclose(creation)), CHECK(H5Sclose(space));
    }
    snprintf(name, sizeof name, "step%d", step);
    hid_t group = CHECK(H5Gcreate2(file, name, P, P, P)), row = H5Screate_simple(1, DIMS(ROW), NULL);
    hid_t type = text_type(), scalar = H5Screate(H5S_SCALAR), string = CHECK(H5Dcreate2(group, "text", type, scalar, P, P, P));
    hid_t attribute = CHECK(H5Acreate2(group, "text", type, scalar, P, P));
    CHECK(H5Dwrite(string, type, H5S_ALL, H5S_ALL, P, &text)), CHECK(H5Awrite(attribute, type, &text));
    move_row(CHECK(H5Dcreate2(group, "row", H5T_NATIVE_INT, row, P, P, P)), step, 1);
    if (CHECK(H5Lexists(file, "scratch", P))) CHECK(H5Ldelete(file, "scratch", P));
    move_row(CHECK(H5Dcreate2(file, "scratch", H5T_NATIVE_INT, row, P, P, P)), step, 1);
    CHECK(H5Aclose(attribute)), CHECK(H5Dclose(string)), CHECK(H5Gclose(group));
    CHECK(H5Tclose(type)), CHECK(H5Sclose(scalar)), CHECK(H5Sclose(row));
}

/* Checks each step that has a group, and the rows of the first `whole` in the series. Returns how many there are. */
static int check_steps(hid_t file, int whole)
{
    for (int step = 0;; step++) {
        char name[16], *texts[2];
        snprintf(name, sizeof name, "step%d", step);
        if (!CHECK(H5Lexists(file, name, P))) return EXPECT(step >= whole), step;
        hid_t group = CHECK(H5Gopen2(file, name, P)), type = text_type();
        hid_t string = CHECK(H5Dopen2(group, "text", P)), attribute = CHECK(H5Aopen(group, "text", P));
        CHECK(H5Dread(string, type, H5S_ALL, H5S_ALL, P, texts)), CHECK(H5Aread(attribute, type, texts + 1));
        for (int i = 0; i < 2; i++) {
            EXPECT(!strcmp(texts[i], "the string of a step")), free(texts[i]);
            if (step < whole) move_row(CHECK(H5Dopen2(file, series[i], P)), step, 0);
        }
        move_row(CHECK(H5Dopen2(group, "row", P)), step, 0);
        CHECK(H5Aclose(attribute)), CHECK(H5Dclose(string)), CHECK(H5Gclose(group)), CHECK(H5Tclose(type));
    }
}
