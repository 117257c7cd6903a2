/* A file has a group for each step, with a small dataset and an attribute. It is written, browsed or edited. */
#include "habits.h"

enum {
    COUNT_LINKS = OWN_FLAG,      /* Each step asks how many groups there are. */
    FIND_NEWEST = OWN_FLAG << 1, /* Each step looks up its group by index. */
    FIND_NAME = OWN_FLAG << 2,   /* Each step asks for the name of an object that it reached by a reference. */
    LEAVE_OPEN = OWN_FLAG << 3,  /* The groups and datasets stay open until the library closes. */
    ROLL = OWN_FLAG << 4,        /* Only the newest groups are kept. */
    LABEL = OWN_FLAG << 5,       /* Each group also has a variable-length string as an attribute. */
};

enum { STEP_VALUES = 4, WINDOW = 20, NAME_SIZE = 64 };

static long links_in(hid_t group) {
    H5G_info_t info;
    CHECK(H5Gget_info(group, &info));
    return info.nlinks;
}

static void expect_name_at(hid_t file, long index) {
    char name[NAME_SIZE];
    CHECK(H5Lget_name_by_idx(file, ".", H5_INDEX_NAME, H5_ITER_INC, index, name, sizeof name, H5P_DEFAULT));
    EXPECT(!strcmp(name, numbered(index)));
}

static void find_name_by_reference(hid_t file, hid_t group) {
    char name[NAME_SIZE];
    hobj_ref_t reference;
    CHECK(H5Rcreate(&reference, group, "d", H5R_OBJECT, -1));
    hid_t object = CHECK(H5Rdereference2(file, H5P_DEFAULT, H5R_OBJECT, &reference));
    CHECK(H5Iget_name(object, name, sizeof name));
    CHECK(H5Oclose(object));
}

static void add_label(hid_t group, const char *text) {
    hid_t type = variable_string_type(), scalar = CHECK(H5Screate(H5S_SCALAR));
    hid_t attribute = CHECK(H5Acreate2(group, "label", type, scalar, H5P_DEFAULT, H5P_DEFAULT));
    CHECK(H5Awrite(attribute, type, &text));
    CHECK(H5Aclose(attribute));
    CHECK(H5Sclose(scalar));
    CHECK(H5Tclose(type));
}

/* A group's label is its name. */
static void expect_label(hid_t file, const char *group) {
    char *text;
    hid_t type = variable_string_type();
    hid_t attribute = CHECK(H5Aopen_by_name(file, group, "label", H5P_DEFAULT, H5P_DEFAULT));
    CHECK(H5Aread(attribute, type, &text));
    EXPECT(text && !strcmp(text, group));
    CHECK(H5free_memory(text));
    CHECK(H5Aclose(attribute));
    CHECK(H5Tclose(type));
}

static void add_step(hid_t file, long step, int flags) {
    int values[STEP_VALUES] = {value(0), value(1), value(2), value(3)};
    hid_t group = CHECK(H5Gcreate2(file, numbered(step), H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT));
    hid_t dataset = create_dataset(group, "d", H5T_NATIVE_INT, (Layout){1, DIMS(STEP_VALUES)});
    CHECK(H5Dwrite(dataset, H5T_NATIVE_INT, H5S_ALL, H5S_ALL, job.collective, values));
    add_attribute(group, "t", step);
    if (flags & LABEL) add_label(group, numbered(step));
    if (flags & FIND_NAME) find_name_by_reference(file, group);
    if (flags & LEAVE_OPEN) return;
    CHECK(H5Dclose(dataset));
    CHECK(H5Gclose(group));
}

static void expect_step(hid_t file, long step) {
    hid_t group = CHECK(H5Gopen2(file, numbered(step), H5P_DEFAULT));
    hid_t dataset = CHECK(H5Dopen2(group, "d", H5P_DEFAULT));
    EXPECT(read_attribute(group, "t") == step);
    verify(dataset, STEP_VALUES);
    CHECK(H5Dclose(dataset));
    CHECK(H5Gclose(group));
}

static void write_steps(long n, int flags) {
    hid_t file = create_file();
    for (long step = 0; step < n; step++) {
        add_step(file, step, flags);
        if (flags & ROLL && step >= WINDOW) CHECK(H5Ldelete(file, numbered(step - WINDOW), H5P_DEFAULT));
        file = end_file_step(file, flags);
        if (flags & COUNT_LINKS) EXPECT(links_in(file) == step + 1);
        if (flags & FIND_NEWEST) expect_name_at(file, step);
    }
    long kept = flags & ROLL && n > WINDOW ? WINDOW : n;
    EXPECT(links_in(file) == kept);
    /* The groups that remain may lie where deleted ones did. */
    if (flags & ROLL)
        for (long step = n - kept; step < n; step++) expect_step(file, step);
    if (flags & LABEL)
        for (long step = 0; step < n; step++) expect_label(file, numbered(step));
    CHECK(H5Fclose(file));
    if (flags & LEAVE_OPEN) CHECK(H5close());
}

/* Prepares a file of n steps, and opens it. */
static hid_t open_steps(long n, unsigned access) {
    write_steps(n, 0);
    begin_measuring();
    return open_file(access);
}

static void browse_at_random(long n, int flags) {
    hid_t file = open_steps(n, H5F_ACC_RDONLY);
    for (long i = 0; i < n; i++) expect_step(file, pick(n));
    CHECK(H5Fclose(file));
}

static void browse_by_index(long n, int flags) {
    hid_t file = open_steps(n, H5F_ACC_RDONLY);
    for (long i = 0; i < n; i++) expect_name_at(file, i);
    CHECK(H5Fclose(file));
}

static herr_t count_link(hid_t group, const char *name, const H5L_info_t *info, void *count) {
    ++*(long *)count;
    return H5_ITER_CONT;
}

static void browse_by_visit(long n, int flags) {
    long count = 0;
    hid_t file = open_steps(n, H5F_ACC_RDONLY);
    CHECK(H5Lvisit(file, H5_INDEX_NAME, H5_ITER_INC, count_link, &count));
    EXPECT(count == 2 * n);
    CHECK(H5Fclose(file));
}

static herr_t count_link_and_stop(hid_t group, const char *name, const H5L_info_t *info, void *count) {
    ++*(long *)count;
    return H5_ITER_STOP;
}

/* The iteration is started afresh for each link, as h5py does it. */
static void browse_by_iteration(long n, int flags) {
    long count = 0;
    hid_t file = open_steps(n, H5F_ACC_RDONLY);
    for (long i = 0; i < n; i++)
        CHECK(H5Literate(file, H5_INDEX_NAME, H5_ITER_INC, &(hsize_t){i}, count_link_and_stop, &count));
    EXPECT(count == n);
    CHECK(H5Fclose(file));
}

static void delete_by_name(long n, int flags) {
    hid_t file = open_steps(n, H5F_ACC_RDWR);
    for (long i = 0; i < n; i++) CHECK(H5Ldelete(file, numbered(i), H5P_DEFAULT));
    CHECK(H5Fclose(file));
}

static void delete_by_index(long n, int flags) {
    hid_t file = open_steps(n, H5F_ACC_RDWR);
    for (long i = 0; i < n; i++) CHECK(H5Ldelete_by_idx(file, ".", H5_INDEX_NAME, H5_ITER_INC, 0, H5P_DEFAULT));
    EXPECT(links_in(file) == 0);
    CHECK(H5Fclose(file));
}

/* H5Lmove and H5Ocopy take the same arguments. */
static void give_new_names(long n, herr_t (*operation)(hid_t, const char *, hid_t, const char *, hid_t, hid_t)) {
    hid_t file = open_steps(n, H5F_ACC_RDWR);
    for (long i = 0; i < n; i++) {
        char name[NAME_SIZE];
        snprintf(name, sizeof name, "m%ld", i);
        CHECK(operation(file, numbered(i), file, name, H5P_DEFAULT, H5P_DEFAULT));
    }
    CHECK(H5Fclose(file));
}

static void rename_all(long n, int flags) { give_new_names(n, H5Lmove); }

static void copy_all(long n, int flags) { give_new_names(n, H5Ocopy); }

const Habit group_habits[] = {
    {"steps", write_steps, 5000},
    {"steps_flush", write_steps, 1000, FLUSH},
    {"steps_reopen", write_steps, 500, REOPEN},
    {"steps_vlen_flush", write_steps, 500, LABEL | FLUSH},
    {"steps_window", write_steps, 2000, ROLL},
    {"steps_window_flush", write_steps, 1000, ROLL | FLUSH},
    {"steps_count", write_steps, 3000, COUNT_LINKS},
    {"steps_by_index", write_steps, 2000, FIND_NEWEST},
    /* A parallel file may not be closed before its objects. */
    {"steps_left_open", write_steps, 5000, SERIAL | LEAVE_OPEN},
    {"steps_name", write_steps, 300, FIND_NAME},
    {"browse_random", browse_at_random, 10000},
    {"browse_by_index", browse_by_index, 3000},
    {"browse_visit", browse_by_visit, 10000},
    {"browse_iterate", browse_by_iteration, 3000},
    {"delete_all", delete_by_name, 5000},
    {"delete_by_index", delete_by_index, 1000},
    {"rename_all", rename_all, 5000},
    {"copy_all", copy_all, 3000},
    {NULL},
};
