/* A job that writes outputs in a loop, and the judge of what is left when it is cut short.
 *
 *   outputs write FILE default|latest|existing STEPS
 *       Prints the number of steps that are safe, after H5Fcreate and after each H5Fflush or H5Fclose.
 *       A parallel file is flushed before each close, since only a flush syncs, unless CLOSES_UNFLUSHED is set.
 *   outputs seed FILE
 *       An empty file for "existing", with four entries to a B-tree node, so that few chunks make a deep tree.
 *   outputs judge
 *       Reads lines of "FILE SAFE". Each object must be as of step SAFE or the next. Then it appends, shrinks,
 *       adds and deletes objects, opens the file again and checks everything once more.
 */
#include "job.h"
#include <unistd.h>

enum { MOST_STEPS = 13, REOPEN_AFTER = 5, FIELDS = 6, STATE_CHUNKS = 40, ROWS = 3, GRID_FILL = -1 };
enum { PLAIN = 100000, PACKED = 200000, STATE = 300000, REWRITTEN = 400000, FIELD = 500000 };

/* In chunks of 2 and nodes of 64: a leaf fills exactly, the root splits, and at step 12 splits again. */
static const hsize_t LENGTH[MOST_STEPS + 2] = {0, 3, 41, 127, 128, 131, 132, 255, 259, 261, 400, 8191, 8197, 8501, 8501};

static const char *field_name(int step, int field)
{
    static char name[128];
    snprintf(name, sizeof name, "a field whose name is long enough to fill the heap of its group soon %d.%d", step, field);
    return name;
}

static const char *numbered(const char *stem, int step)
{
    static char name[32];
    snprintf(name, sizeof name, "%s%d", stem, step);
    return name;
}

static hid_t text_type(void)
{
    hid_t type = CHECK(H5Tcopy(H5T_C_S1));
    CHECK(H5Tset_size(type, H5T_VARIABLE));
    return type;
}

static void new_group(hid_t where, const char *name)
{
    CHECK(H5Gclose(CHECK(H5Gcreate2(where, name, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT))));
}

/* The last field of a step is compressed. */
static hsize_t field_length(int field) { return field == FIELDS - 1 ? 16 : 4; }

static void new_field(hid_t group, int step, int field)
{
    hid_t space = CHECK(H5Screate_simple(1, DIMS(field_length(field)), NULL)), dcpl = CHECK(H5Pcreate(H5P_DATASET_CREATE));
    if (field == FIELDS - 1) CHECK(H5Pset_chunk(dcpl, 1, DIMS(4))), CHECK(H5Pset_deflate(dcpl, 1));
    hid_t dataset = CHECK(H5Dcreate2(group, field_name(step, field), H5T_NATIVE_INT, space, H5P_DEFAULT, dcpl, H5P_DEFAULT));
    CHECK(write_range(dataset, 0, field_length(field), FIELD + 100 * step, collective));
    CHECK(H5Pclose(dcpl));
    CHECK(H5Dclose(dataset));
    CHECK(H5Sclose(space));
}

static void resize(hid_t file, const char *name, hsize_t first, hsize_t end, int base)
{
    hid_t dataset = CHECK(H5Dopen2(file, name, H5P_DEFAULT));
    if (end > first) append(dataset, first, end, base);
    else CHECK(H5Dset_extent(dataset, &end));
    CHECK(H5Dclose(dataset));
}

static void lay_out(hid_t file)
{
    CHECK(H5Dclose(new_series(file, "plain", 2, 0)));
    CHECK(H5Dclose(new_series(file, "packed", 2, 1)));
    CHECK(H5Dclose(new_series(file, "state", 2, 1)));
    resize(file, "state", 0, 2 * STATE_CHUNKS, STATE);
    new_group(file, "fields");

    hid_t space = CHECK(H5Screate_simple(2, DIMS(ROWS, 0), DIMS(ROWS, H5S_UNLIMITED))), dcpl = CHECK(H5Pcreate(H5P_DATASET_CREATE));
    CHECK(H5Pset_chunk(dcpl, 2, DIMS(1, 2)));
    CHECK(H5Pset_fill_value(dcpl, H5T_NATIVE_INT, &(int){GRID_FILL}));
    CHECK(H5Dclose(CHECK(H5Dcreate2(file, "grid", H5T_NATIVE_INT, space, H5P_DEFAULT, dcpl, H5P_DEFAULT))));
    CHECK(H5Pclose(dcpl));
    CHECK(H5Sclose(space));
}

/* Growing along the fastest dimension puts chunks in the middle of the index. The last row keeps the fill value. */
static void add_column(hid_t file, int step)
{
    hid_t dataset = CHECK(H5Dopen2(file, "grid", H5P_DEFAULT));
    CHECK(H5Dset_extent(dataset, DIMS(ROWS, step)));
    hid_t in_file = CHECK(H5Dget_space(dataset)), in_memory = CHECK(H5Screate_simple(1, DIMS(2), NULL));
    CHECK(H5Sselect_hyperslab(in_file, H5S_SELECT_SET, DIMS(0, step - 1), NULL, DIMS(2, 1), NULL));
    CHECK(H5Dwrite(dataset, H5T_NATIVE_INT, in_memory, in_file, collective, (int[]){step, step}));
    CHECK(H5Sclose(in_memory));
    CHECK(H5Sclose(in_file));
    CHECK(H5Dclose(dataset));
}

static void take_step(hid_t file, int step)
{
    if (step == 1) lay_out(file);
    resize(file, "plain", LENGTH[step - 1], LENGTH[step], PLAIN);
    resize(file, "packed", LENGTH[step - 1], LENGTH[step], PACKED);
    add_column(file, step);

    hid_t state = CHECK(H5Dopen2(file, "state", H5P_DEFAULT)), fields = CHECK(H5Gopen2(file, "fields", H5P_DEFAULT));
    CHECK(write_range(state, 2 * step, 2 * step + 2, REWRITTEN, H5P_DEFAULT));
    for (int field = 0; field < FIELDS; field++) new_field(fields, step, field);
    if (step > 1) CHECK(H5Ldelete(fields, field_name(step - 1, 0), H5P_DEFAULT));

    hid_t text = text_type();
    set_attribute(fields, "step", H5T_NATIVE_INT, &step);
    set_attribute(fields, "label", text, &(const char *){numbered("output ", step)});
    set_attribute(fields, numbered("time", step), H5T_NATIVE_INT, &step);
    CHECK(H5Tclose(text));
    CHECK(H5Gclose(fields));
    CHECK(H5Dclose(state));
}

static void announce(int safe)
{
    if (me == 0) dprintf(STDOUT_FILENO, "%d\n", safe);
}

static int write_outputs(const char *path, const char *kind, int steps)
{
    EXPECT(steps <= MOST_STEPS);
    begin_job();
    hid_t fapl = job_access();
    if (!strcmp(kind, "latest")) CHECK(H5Pset_libver_bounds(fapl, H5F_LIBVER_LATEST, H5F_LIBVER_LATEST));
    hid_t file = CHECK(strcmp(kind, "existing") ? H5Fcreate(path, H5F_ACC_TRUNC, H5P_DEFAULT, fapl) : H5Fopen(path, H5F_ACC_RDWR, fapl));
    announce(0);
    for (int step = 1; step <= steps; step++) {
        take_step(file, step);
        int closes = step == REOPEN_AFTER || step == steps;
        if (!closes || (is_parallel && !getenv("CLOSES_UNFLUSHED"))) CHECK(H5Fflush(file, H5F_SCOPE_GLOBAL));
        if (closes) CHECK(H5Fclose(file));
        /* This waits for a close that has returned early. */
        if (closes && me == 0 && getenv("H5KEEL_BACKGROUND")) EXPECT(H5Fis_hdf5(path) > 0);
        announce(step);
        if (closes && step < steps) file = CHECK(H5Fopen(path, H5F_ACC_RDWR, fapl));
    }
    CHECK(H5Pclose(fapl));
    return end_job();
}

static int seed(const char *path)
{
    hid_t fcpl = CHECK(H5Pcreate(H5P_FILE_CREATE));
    CHECK(H5Pset_istore_k(fcpl, 2));
    return CHECK(H5Fclose(CHECK(H5Fcreate(path, H5F_ACC_TRUNC, fcpl, H5P_DEFAULT))));
}

/* Returns its length. */
static hsize_t check_series(hid_t where, const char *name, int base)
{
    hsize_t count;
    int *values = load(where, name, &count);
    EXPECT(values && counts_from(values, count, base));
    free(values);
    return count;
}

static herr_t count_field(hid_t group, const char *name, const H5L_info_t *info, void *count)
{
    (void)info;
    EXPECT(check_series(group, name, FIELD + 100 * atoi(strrchr(name, ' '))) == field_length(atoi(strrchr(name, '.') + 1)));
    ++*(int *)count;
    return 0;
}

/* `added` is the number of fields that the judge has added, less those that it has deleted. */
static void check_the_rest(hid_t file, int safe, int added)
{
    hsize_t count;
    int *values = load(file, "state", &count);
    EXPECT(values && count == 2 * STATE_CHUNKS);
    for (int chunk = 0; chunk < STATE_CHUNKS; chunk++) {
        int is_old = counts_from(values + 2 * chunk, 2, STATE + 2 * chunk), is_new = counts_from(values + 2 * chunk, 2, REWRITTEN + 2 * chunk);
        EXPECT(chunk == safe + 1 ? is_old || is_new : chunk >= 1 && chunk <= safe ? is_new : is_old);
    }
    free(values);

    values = load(file, "grid", &count);
    int columns = count / ROWS;
    EXPECT(values && (columns == safe || columns == safe + 1));
    for (int i = 0; i < ROWS * columns; i++) EXPECT(values[i] == (i / columns == ROWS - 1 ? GRID_FILL : 1 + i % columns));
    free(values);

    hid_t fields = CHECK(H5Gopen2(file, "fields", H5P_DEFAULT)), text = text_type();
    int step, found = 0, time;
    char *label;
    get_attribute(fields, "step", H5T_NATIVE_INT, &step);
    EXPECT(step == safe || step == safe + 1);
    get_attribute(fields, "label", text, &label);
    EXPECT(!strcmp(label, numbered("output ", step)));
    H5free_memory(label);
    CHECK(H5Literate(fields, H5_INDEX_NAME, H5_ITER_INC, NULL, count_field, &found));
    EXPECT(found == step * (FIELDS - 1) + 1 + added);
    for (int past = 1; past <= step; past++) {
        get_attribute(fields, numbered("time", past), H5T_NATIVE_INT, &time);
        EXPECT(time == past && CHECK(H5Lexists(fields, field_name(past, 0), H5P_DEFAULT)) == (past == step));
    }
    CHECK(H5Tclose(text));
    CHECK(H5Gclose(fields));
}

static void judge(const char *path, int safe)
{
    const char *names[] = {"plain", "packed"};
    const int bases[] = {PLAIN, PACKED};
    hsize_t lengths[2];
    hid_t file = CHECK(H5Fopen(path, H5F_ACC_RDWR, H5P_DEFAULT));
    int has_outputs = CHECK(H5Lexists(file, "plain", H5P_DEFAULT));
    EXPECT(has_outputs || safe == 0);
    new_group(file, "added");
    if (has_outputs) {
        check_the_rest(file, safe, 0);
        for (int i = 0; i < 2; i++) {
            hsize_t length = check_series(file, names[i], bases[i]);
            EXPECT(length == LENGTH[safe] || length == LENGTH[safe + 1]);
            /* A wrong sibling pointer shows only after a shrink, and a wrong key only in what is written after it. */
            resize(file, names[i], length, length + 140, bases[i]);
            resize(file, names[i], length + 140, length / 2, bases[i]);
            resize(file, names[i], length / 2, lengths[i] = length / 2 + 150, bases[i]);
        }
        hid_t fields = CHECK(H5Gopen2(file, "fields", H5P_DEFAULT));
        for (int field = 0; field < 4; field++) {
            new_field(fields, 99, field);
            set_attribute(fields, numbered("added", field), H5T_NATIVE_INT, &field);
        }
        CHECK(H5Ldelete(fields, field_name(1, 1), H5P_DEFAULT));
        CHECK(H5Gclose(fields));
    }
    CHECK(H5Fclose(file));

    file = CHECK(H5Fopen(path, H5F_ACC_RDONLY, H5P_DEFAULT));
    CHECK(H5Gclose(CHECK(H5Gopen2(file, "added", H5P_DEFAULT))));
    if (has_outputs) {
        check_the_rest(file, safe, 3);
        for (int i = 0; i < 2; i++) EXPECT(check_series(file, names[i], bases[i]) == lengths[i]);
    }
    CHECK(H5Fclose(file));
}

int main(int argc, char **argv)
{
    if (argc == 5 && !strcmp(argv[1], "write")) return write_outputs(argv[2], argv[3], atoi(argv[4]));
    if (argc == 3 && !strcmp(argv[1], "seed")) return seed(argv[2]);
    EXPECT(argc == 2 && !strcmp(argv[1], "judge"));
    char path[256];
    for (int safe; scanf("%255s %d", path, &safe) == 2;) {
        judge(path, safe);
        dprintf(STDOUT_FILENO, "sound\n");
    }
    return 0;
}
