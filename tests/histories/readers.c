/* A writer that frees and reuses space, and readers beside it. This file is a program of its own.
 *
 *   readers write FILE STEPS REOPEN_EVERY NODE_K
 *       Each step adds a column to two datasets, a tile to two more, a string to a log and a group with a string
 *       attribute, and replaces a checkpoint and a string attribute. It flushes, or reopens the file every so many
 *       steps (never, for 0). FILE.steps then grows by a byte.
 *   readers read FILE
 *       Reads in a loop until FILE.done exists, and lingers over some of the reads. A call may fail, but no value may be
 *       wrong, and nothing may be missing that was committed before the open. A last read must succeed.
 *       It prints how many of the parts that it read at once, and how many of the others, succeeded and were tried.
 */
#include "../faults/job.h"
#include "values.h"
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

/* These are the parts of the file. Each one's number is also the id of its values. */
enum { WIDE, PACKED_WIDE, TILES, PACKED_TILES, LOG, CHECKPOINT, GROUPS, STATUS, PARTS };
static const char *const NAMES[PARTS] = {"wide", "packed wide", "tiles", "packed tiles", "log", "checkpoint", "groups", "status"};

/* There are SIDE * SIDE tiles, of TILE * TILE elements. */
enum { ROWS = 3, SIDE = 15, TILE = 2, CHECKPOINT_LENGTH = 12000, MOST_STEPS = 100000 };

static const char *path;

static const char *beside(const char *suffix)
{
    static char name[4096];
    snprintf(name, sizeof name, "%s.%s", path, suffix);
    return name;
}

static int committed_steps(void)
{
    struct stat status;
    return stat(beside("steps"), &status) ? 0 : status.st_size;
}

static bool is_done(void) { return access(beside("done"), F_OK) == 0; }

/* The step that writes a tile. The polynomial is a permutation, so each step writes one. */
static int step_of_tile(int tile) { return 1 + (tile * tile * SIDE + tile * 97) % (SIDE * SIDE); }

/* The step that writes an element. A checkpoint is all of the step that created it. */
static int step_of(int part, int row, int column, int created_at)
{
    if (part == TILES || part == PACKED_TILES) return step_of_tile(row / TILE * SIDE + column / TILE);
    return part == CHECKPOINT ? created_at : 1 + column;
}

static int value_at(int part, int step, int row, int column) { return value_of(part, step, row * 1000 + column); }

static const char *group_name(int step)
{
    static char name[256];
    snprintf(name, sizeof name, "%d %0200d", step, step);
    return name;
}

static hid_t create_part(hid_t file, int part, const hsize_t *dims, const hsize_t *chunk)
{
    hid_t space = CHECK(H5Screate_simple(2, dims, chunk ? DIMS(H5S_UNLIMITED, H5S_UNLIMITED) : NULL));
    hid_t dcpl = CHECK(H5Pcreate(H5P_DATASET_CREATE));
    if (chunk) CHECK(H5Pset_chunk(dcpl, 2, chunk));
    if (part == PACKED_WIDE || part == PACKED_TILES) CHECK(H5Pset_deflate(dcpl, 1));
    hid_t dataset = CHECK(H5Dcreate2(file, NAMES[part], type_of(part == LOG), space, H5P_DEFAULT, dcpl, H5P_DEFAULT));
    CHECK(H5Pclose(dcpl));
    CHECK(H5Sclose(space));
    return dataset;
}

/* The ranks take turns at writing. It closes the dataset. */
static void write_part(hid_t dataset, int part, int step, const hsize_t *start, const hsize_t *lengths)
{
    static int values[CHECKPOINT_LENGTH];
    int width = lengths[1], count = step % ranks == me ? lengths[0] * width : 0;
    EACH(index, count) values[index] = value_at(part, step, start[0] + index / width, start[1] + index % width);
    hid_t in_file = CHECK(H5Dget_space(dataset)), in_memory = CHECK(H5Screate_simple(1, DIMS(count), NULL));
    CHECK(count ? H5Sselect_hyperslab(in_file, H5S_SELECT_SET, start, NULL, lengths, NULL) : H5Sselect_none(in_file));
    void *buffer = pack(part == LOG, values, count);
    CHECK(H5Dwrite(dataset, type_of(part == LOG), in_memory, in_file, collective, buffer));
    unpack(part == LOG, buffer, NULL, count);
    CHECK(H5Sclose(in_memory));
    CHECK(H5Sclose(in_file));
    CHECK(H5Dclose(dataset));
}

static void label(hid_t object, int part, int step)
{
    char *text = text_of(value_of(part, step, 0));
    set_attribute(object, "label", type_of(true), &text);
    free(text);
}

static void lay_out(hid_t file)
{
    EACH(packed, 2) {
        CHECK(H5Dclose(create_part(file, WIDE + packed, DIMS(ROWS, 0), DIMS(1, 2))));
        CHECK(H5Dclose(create_part(file, TILES + packed, DIMS(SIDE * TILE, SIDE * TILE), DIMS(TILE, TILE))));
    }
    CHECK(H5Dclose(create_part(file, LOG, DIMS(1, 0), DIMS(1, 8))));
    CHECK(H5Gclose(CHECK(H5Gcreate2(file, NAMES[GROUPS], H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT))));
    CHECK(H5Gclose(CHECK(H5Gcreate2(file, NAMES[STATUS], H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT))));
}

static void take_step(hid_t file, int step)
{
    EACH(part, CHECKPOINT) {
        if (part == TILES || part == PACKED_TILES) continue;
        hsize_t rows = part == LOG ? 1 : ROWS;
        hid_t dataset = CHECK(H5Dopen2(file, NAMES[part], H5P_DEFAULT));
        CHECK(H5Dset_extent(dataset, DIMS(rows, step)));
        write_part(dataset, part, step, DIMS(0, step - 1), DIMS(rows, 1));
    }
    EACH(tile, SIDE * SIDE) if (step_of_tile(tile) == step) EACH(packed, 2) {
        hid_t dataset = CHECK(H5Dopen2(file, NAMES[TILES + packed], H5P_DEFAULT));
        write_part(dataset, TILES + packed, step, DIMS(tile / SIDE * TILE, tile % SIDE * TILE), DIMS(TILE, TILE));
    }

    if (step > 1) CHECK(H5Ldelete(file, NAMES[CHECKPOINT], H5P_DEFAULT));
    hid_t checkpoint = create_part(file, CHECKPOINT, DIMS(1, CHECKPOINT_LENGTH), step % 3 ? NULL : DIMS(1, 1000));
    label(checkpoint, CHECKPOINT, step);
    write_part(checkpoint, CHECKPOINT, step, DIMS(0, 0), DIMS(1, CHECKPOINT_LENGTH));

    hid_t groups = CHECK(H5Gopen2(file, NAMES[GROUPS], H5P_DEFAULT)), status = CHECK(H5Gopen2(file, NAMES[STATUS], H5P_DEFAULT));
    hid_t group = CHECK(H5Gcreate2(groups, group_name(step), H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT));
    label(group, GROUPS, step);
    label(status, STATUS, step);
    CHECK(H5Gclose(group));
    CHECK(H5Gclose(status));
    CHECK(H5Gclose(groups));
}

/* The open can be refused while a reader holds a lock. */
static hid_t reopen(hid_t fapl)
{
    hid_t file = H5I_INVALID_HID;
    for (int tries = 0; tries < 20000 && file < 0; tries++) {
        H5E_BEGIN_TRY { file = H5Fopen(path, H5F_ACC_RDWR, fapl); } H5E_END_TRY
        if (file < 0) usleep(1000);
    }
    return file >= 0 ? file : CHECK(H5Fopen(path, H5F_ACC_RDWR, fapl));
}

static int write_steps(int steps, int reopen_every, int node_k)
{
    EXPECT(steps <= MOST_STEPS);
    begin_job();
    hid_t fapl = job_access(), fcpl = CHECK(H5Pcreate(H5P_FILE_CREATE));
    CHECK(H5Pset_istore_k(fcpl, node_k));
    hid_t file = CHECK(H5Fcreate(path, H5F_ACC_TRUNC, fcpl, fapl));
    FILE *progress = me == 0 ? fopen(beside("steps"), "w") : NULL;
    lay_out(file);
    for (int step = 1; step <= steps; step++) {
        bool closes = step == steps || (reopen_every && step % reopen_every == 0);
        take_step(file, step);
        CHECK(closes ? H5Fclose(file) : H5Fflush(file, H5F_SCOPE_GLOBAL));
        if (me == 0) EXPECT(progress && fputc('.', progress) != EOF && fflush(progress) == 0);
        usleep(1000);
        if (closes && step < steps) file = reopen(fapl);
    }
    CHECK(H5Pclose(fcpl));
    CHECK(H5Pclose(fapl));
    return end_job();
}

/* Returns the step that wrote the object's label, or zero if a call fails. */
static int read_label(hid_t object, int part)
{
    hid_t attribute = H5Aopen(object, "label", H5P_DEFAULT);
    if (attribute < 0) return 0;
    char *text;
    herr_t result = H5Aread(attribute, type_of(true), &text);
    CHECK(H5Aclose(attribute));
    if (result < 0) return 0;
    int value = value_in(text);
    if (!belongs(value, part, 0)) fprintf(stderr, "a label in %s is \"%.40s\"\n", NAMES[part], text ? text : "");
    EXPECT(belongs(value, part, 0));
    H5free_memory(text);
    return stamp_of(value);
}

/* In this and the next two, `safe` steps were committed before the file was opened. They return false if a call fails. */
static bool read_dataset(hid_t dataset, int part, int safe)
{
    bool is_tiled = part == TILES || part == PACKED_TILES;
    int created_at = part == CHECKPOINT ? read_label(dataset, part) : safe;
    hid_t space = created_at ? H5Dget_space(dataset) : H5I_INVALID_HID;
    if (space < 0) return false;
    hsize_t dims[2];
    EXPECT(created_at >= safe && H5Sget_simple_extent_ndims(space) == 2);
    CHECK(H5Sget_simple_extent_dims(space, dims, NULL));
    EXPECT(dims[0] == (is_tiled ? SIDE * TILE : part < TILES ? ROWS : 1));
    if (is_tiled || part == CHECKPOINT) EXPECT(dims[1] == (is_tiled ? SIDE * TILE : CHECKPOINT_LENGTH));
    else EXPECT(dims[1] >= (hsize_t)safe && dims[1] <= (hsize_t)committed_steps() + 1);

    int width = dims[1], count = dims[0] * width, *values = malloc(count * sizeof *values);
    void *buffer = pack(part == LOG, NULL, count);
    bool was_read = H5Dread(dataset, type_of(part == LOG), space, space, H5P_DEFAULT, buffer) >= 0;
    /* After a failure the buffer may hold anything, so its strings cannot be freed. */
    unpack(part == LOG && was_read, buffer, values, count);
    if (was_read) EACH(index, count) {
        int row = index / width, column = index % width, step = step_of(part, row, column, created_at);
        if (values[index] == value_at(part, step, row, column) || (is_tiled && step > safe && values[index] == 0)) continue;
        fprintf(stderr, "(%d, %d) of %s is %d, with stamp %d, and not %d, of step %d; %d steps were safe at the open, and %d are now\n", row,
                column, NAMES[part], values[index], stamp_of(values[index]), value_at(part, step, row, column), step, safe, committed_steps());
        EXPECT(!"the elements are right");
    }
    free(values);
    CHECK(H5Sclose(space));
    return was_read;
}

static herr_t count_link(hid_t group, const char *name, const H5L_info_t *info, void *count)
{
    (void)group, (void)info;
    EXPECT(!strcmp(name, group_name(atoi(name))));
    ++*(int *)count;
    return 0;
}

/* It reads the latest groups and ever fewer of the older ones, or all of them. */
static bool read_groups(hid_t groups, int safe, bool reads_all)
{
    bool was_read = true;
    for (int step = safe; step > 0; step -= reads_all ? 1 : 1 + (safe - step) / 2) {
        htri_t exists = H5Lexists(groups, group_name(step), H5P_DEFAULT);
        EXPECT(exists != 0);
        hid_t group = exists > 0 ? H5Gopen2(groups, group_name(step), H5P_DEFAULT) : H5I_INVALID_HID;
        int labelled_at = group < 0 ? 0 : read_label(group, GROUPS);
        EXPECT(labelled_at == 0 || labelled_at == step);
        was_read &= labelled_at != 0;
        if (group >= 0) CHECK(H5Gclose(group));
    }
    int count = 0;
    if (H5Literate(groups, H5_INDEX_NAME, H5_ITER_NATIVE, NULL, count_link, &count) < 0) return false;
    EXPECT(count >= safe);
    return was_read;
}

static bool read_part(hid_t object, int part, int safe, bool reads_all)
{
    if (part < GROUPS) return read_dataset(object, part, safe);
    if (part == GROUPS) return read_groups(object, safe, reads_all);
    int step = read_label(object, STATUS);
    EXPECT(step == 0 || step >= safe);
    return step != 0;
}

/* Waits for so many more commits. The wait is bounded, because the writer may itself be waiting for this reader's lock. */
static void linger(int commits)
{
    int awaited = committed_steps() + commits;
    for (int idle = 0, seen = 0, now; (now = committed_steps()) < awaited && idle < 20; seen = now) {
        idle = now == seen ? idle + 1 : 0;
        usleep(1000);
    }
}

typedef struct {
    int succeeded, tried;
} Tally;

/* It lingers for `early` commits before it opens the objects, and for `late` ones before it reads them. */
static void read_once(int early, int late, bool reads_all, Tally *tally)
{
    int safe = committed_steps();
    hid_t file = H5Fopen(path, H5F_ACC_RDONLY, H5P_DEFAULT), objects[PARTS];
    if (file < 0) {
        tally->tried++;
        return;
    }
    linger(early);
    EACH(part, PARTS) {
        /* Stock is promised nothing about what the writer has deleted or replaced. */
        bool is_skipped = IS_STOCK && !reads_all && (part == CHECKPOINT || part == STATUS);
        objects[part] = is_skipped ? H5I_INVALID_HID : H5Oopen(file, NAMES[part], H5P_DEFAULT);
        tally->tried += !is_skipped;
    }
    linger(late);
    EACH(part, PARTS) {
        if (objects[part] < 0) continue;
        tally->succeeded += read_part(objects[part], part, safe, reads_all);
        CHECK(H5Oclose(objects[part]));
    }
    CHECK(H5Fclose(file));
}

static long microseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

static int read_in_a_loop(void)
{
    const int commits[] = {2, 3, 1, 20, 4, 2, 40, 6, 3};
    Tally prompt = {0}, slow = {0}, last = {0};
    if (!getenv("SHOW_ERRORS")) CHECK(H5Eset_auto2(H5E_DEFAULT, NULL, NULL));
    while (committed_steps() == 0 && !is_done()) usleep(1000);
    for (int round = 0; !is_done(); round++) {
        long start = microseconds();
        int wait = commits[round / 2 % (sizeof commits / sizeof *commits)];
        if (round % 2 == 0) read_once(0, 0, false, &prompt);
        else read_once(round % 8 == 3 ? wait : 0, round % 8 == 3 ? 0 : wait, false, &slow);
        /* The writer reopens the file, and reuses space, only while no reader holds a lock. */
        usleep(1000 + (getenv("HDF5_USE_FILE_LOCKING") ? 0 : 2 * (microseconds() - start)));
    }
    read_once(0, 0, true, &last);
    EXPECT(last.succeeded == PARTS);
    printf("%d %d %d %d\n", prompt.succeeded, prompt.tried, slow.succeeded, slow.tried);
    return 0;
}

int main(int argc, char **argv)
{
    /* After a failed check the file must stay as it is, and stock crashes if it cleans up within an iteration. */
    H5dont_atexit();
    EXPECT(argc >= 3);
    path = argv[2];
    if (argc == 6 && !strcmp(argv[1], "write")) return write_steps(atoi(argv[3]), atoi(argv[4]), atoi(argv[5]));
    EXPECT(argc == 3 && !strcmp(argv[1], "read"));
    return read_in_a_loop();
}
