/* Mounted files stay mounted while anything in any of them is open, and every call sees through the mounts. */
#include "check.h"

#define P H5P_DEFAULT

/* Each file has /same, which says whose it is, and the groups /point/under and /own/leaf. */
static void make(const char *name, int value)
{
    hid_t file = CHECK(H5Fcreate(name, H5F_ACC_TRUNC, P, P)), space = CHECK(H5Screate(H5S_SCALAR));
    hid_t dataset = CHECK(H5Dcreate2(file, "same", H5T_NATIVE_INT, space, P, P, P));
    CHECK(H5Dwrite(dataset, H5T_NATIVE_INT, H5S_ALL, H5S_ALL, P, &value));
    const char *groups[] = {"point", "point/under", "own", "own/leaf"};
    for (int i = 0; i < 4; i++) CHECK(H5Gclose(CHECK(H5Gcreate2(file, groups[i], P, P, P))));
    CHECK(H5Lcreate_soft("/point", file, "shortcut", P, P));
    CHECK(H5Dclose(dataset)), CHECK(H5Sclose(space)), CHECK(H5Fclose(file));
}

static int value_at(hid_t from, const char *path)
{
    int value = 0;
    hid_t dataset = CHECK(H5Dopen2(from, path, P));
    CHECK(H5Dread(dataset, H5T_NATIVE_INT, H5S_ALL, H5S_ALL, P, &value));
    CHECK(H5Dclose(dataset));
    return value;
}

static void show_name(hid_t id)
{
    char name[64] = "";
    CHECK(H5Iget_name(id, name, sizeof name));
    printf("named '%s'\n", name);
}

static hid_t open_with(const char *name, H5F_close_degree_t degree)
{
    hid_t fapl = CHECK(H5Pcreate(H5P_FILE_ACCESS));
    CHECK(H5Pset_fclose_degree(fapl, degree));
    hid_t file = CHECK(H5Fopen(name, H5F_ACC_RDWR, fapl));
    CHECK(H5Pclose(fapl));
    return file;
}

/* Truncating fails while the file is open. */
static void expect_all_closed(void)
{
    make("top.h5", 1), make("middle.h5", 2), make("bottom.h5", 3);
}

static void outlives_identifiers(void)
{
    hid_t top = open_with("top.h5", H5F_CLOSE_WEAK), middle = open_with("middle.h5", H5F_CLOSE_WEAK);
    hid_t bottom = open_with("bottom.h5", H5F_CLOSE_WEAK);
    CHECK(H5Fmount(top, "point", middle, P)), CHECK(H5Fmount(top, "point/point", bottom, P));
    SHOW(value_at(middle, "same"));
    hid_t deep = CHECK(H5Gopen2(top, "point/point/own", P));
    CHECK(H5Fclose(top)), CHECK(H5Fclose(bottom)), CHECK(H5Fclose(middle));
    SHOW(value_at(deep, "/same")), SHOW(value_at(deep, "/point/same")), SHOW(value_at(deep, "/point/point/same"));
    show_name(deep);
    CHECK(H5Funmount(deep, "/point"));
    SHOW(value_at(deep, "/same"));
    CHECK(H5Fclose(CHECK(H5Fcreate("top.h5", H5F_ACC_TRUNC, P, P))));
    CHECK(H5Gclose(deep));
}

static void close_degrees(void)
{
    hid_t top = open_with("top.h5", H5F_CLOSE_SEMI), middle = open_with("middle.h5", H5F_CLOSE_WEAK);
    FAILS(H5Fmount(top, "point", middle, P));
    CHECK(H5Fclose(middle));
    CHECK(H5Fmount(top, "point", middle = open_with("middle.h5", H5F_CLOSE_SEMI), P));
    hid_t group = CHECK(H5Gopen2(top, "own", P));
    CHECK(H5Fclose(top));
    FAILS(H5Fclose(middle));
    CHECK(H5Gclose(group)), CHECK(H5Fclose(middle));

    top = open_with("top.h5", H5F_CLOSE_STRONG), middle = open_with("middle.h5", H5F_CLOSE_STRONG);
    CHECK(H5Fmount(top, "point", middle, P));
    group = CHECK(H5Gopen2(top, "point/own", P));
    CHECK(H5Fclose(middle));
    SHOW(value_at(group, "/point/same"));
    CHECK(H5Fclose(top));
    SHOW(H5Iis_valid(group));
}

static herr_t print_link(hid_t group, const char *name, const H5L_info_t *info, void *data)
{
    return puts(name) < 0;
}

static herr_t print_object(hid_t start, const char *name, const H5O_info_t *info, void *top)
{
    if (!*(unsigned long *)top) *(unsigned long *)top = info->fileno;
    return printf("%s in %s\n", name, info->fileno == *(unsigned long *)top ? "top" : "middle") < 0;
}

static void names_and_visits(void)
{
    H5G_info_t info;
    unsigned long number = 0;
    hid_t top = open_with("top.h5", H5F_CLOSE_WEAK), middle = open_with("middle.h5", H5F_CLOSE_WEAK);
    hid_t point = CHECK(H5Gopen2(top, "point", P)), under = CHECK(H5Gopen2(point, "under", P));
    hid_t early = CHECK(H5Gopen2(middle, "own", P));
    CHECK(H5Fmount(point, ".", middle, P));
    CHECK(H5Gget_info(point, &info));
    SHOW(info.mounted);
    hid_t linked = CHECK(H5Gopen2(top, "shortcut/own", P));
    show_name(point), show_name(under), show_name(early), show_name(linked);
    CHECK(H5Lvisit(top, H5_INDEX_NAME, H5_ITER_INC, print_link, NULL));
#if H5_VERSION_GE(1, 12, 0)
    CHECK(H5Ovisit3(top, H5_INDEX_NAME, H5_ITER_INC, print_object, &number, H5O_INFO_BASIC));
#else
    CHECK(H5Ovisit2(top, H5_INDEX_NAME, H5_ITER_INC, print_object, &number, H5O_INFO_BASIC));
#endif

    CHECK(H5Gclose(linked)), CHECK(H5Funmount(point, "."));
    show_name(under), show_name(early);

    /* Each opening of a file can be mounted. */
    hid_t again = open_with("middle.h5", H5F_CLOSE_WEAK);
    CHECK(H5Fmount(top, "point", middle, P)), CHECK(H5Fmount(top, "own", again, P)), CHECK(H5Fclose(again));
    SHOW(value_at(top, "point/same")), SHOW(value_at(top, "own/same"));
    CHECK(H5Gclose(point)), CHECK(H5Gclose(under)), CHECK(H5Gclose(early)), CHECK(H5Fclose(top)), CHECK(H5Fclose(middle));
}

/* A move renames what is open, from whichever root either was named. A mount hides a name, whatever other links there are. */
static void names_after_changes(void)
{
    hid_t top = open_with("top.h5", H5F_CLOSE_WEAK), middle = open_with("middle.h5", H5F_CLOSE_WEAK);
    hid_t bottom = open_with("bottom.h5", H5F_CLOSE_WEAK);
    hid_t own = CHECK(H5Gopen2(middle, "own", P)), early = CHECK(H5Gopen2(middle, "own/leaf", P));
    hid_t under = CHECK(H5Gopen2(top, "point/under", P));
    CHECK(H5Lcreate_hard(top, "point/under", top, "also", P, P));
    CHECK(H5Fmount(top, "point", middle, P)), CHECK(H5Fmount(top, "point/point", bottom, P));
    hid_t late = CHECK(H5Gopen2(top, "point/own/leaf", P)), deep = CHECK(H5Gopen2(top, "point/point/own", P));
    show_name(under);
    CHECK(H5Lmove(top, "/point/own/leaf", top, "/point/own/twig", P, P));
    show_name(early), show_name(late);
    CHECK(H5Lmove(own, "twig", own, "leaf", P, P));
    show_name(early), show_name(late);

    /* The lower two files stay joined, and their names now start at the middle one. */
    CHECK(H5Funmount(top, "point"));
    show_name(under), show_name(deep);
    hid_t leaf = CHECK(H5Gopen2(deep, "leaf", P));
    show_name(leaf), show_name(deep);

    hid_t linked = CHECK(H5Gopen2(top, "shortcut/under", P));
    CHECK(H5Lmove(top, "point", top, "elsewhere", P, P));
    show_name(linked), show_name(under);
    hid_t groups[] = {own, early, under, late, deep, leaf, linked};
    for (int i = 0; i < 7; i++) CHECK(H5Gclose(groups[i]));
    CHECK(H5Fclose(top)), CHECK(H5Fclose(middle)), CHECK(H5Fclose(bottom));
}

int main(void)
{
    void (*steps[])(void) = {outlives_identifiers, close_degrees, names_and_visits, names_after_changes};
    expect_all_closed();
    for (int i = 0; i < 4; i++) steps[i](), expect_all_closed();
    return 0;
}
