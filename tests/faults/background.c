/* background CASE: one case of tests/background.sh, on bg.h5. With DEFLATE set, its datasets are compressed. */
#include "thread.h"
#include <sys/wait.h>

#define NAME "bg.h5"
enum { COUNT = 1 << 18 };

static hid_t create(void) { return CHECK(H5Fcreate(NAME, H5F_ACC_TRUNC, P, job_access())); }

static hid_t new_dataset(hid_t file, const char *name)
{
    hid_t dcpl = CHECK(H5Pcreate(H5P_DATASET_CREATE));
    if (getenv("DEFLATE")) CHECK(H5Pset_chunk(dcpl, 1, DIMS(COUNT / 16))), CHECK(H5Pset_deflate(dcpl, 1));
    return CHECK(H5Dcreate2(file, name, H5T_NATIVE_INT, H5Screate_simple(1, DIMS(COUNT), NULL), P, dcpl, P));
}

static const int *counting_from(int base)
{
    static int values[COUNT];
    for (int i = 0; i < COUNT; i++) values[i] = base + i;
    return values;
}

static void write_all(hid_t dataset, int base)
{
    CHECK(H5Dwrite(dataset, H5T_NATIVE_INT, H5S_ALL, H5S_ALL, P, counting_from(base)));
}

static int holds(hid_t file, const char *name, int base)
{
    hsize_t count;
    int *values = load(file, name, &count), is_right = values && count == COUNT && counts_from(values, COUNT, base);
    free(values);
    return is_right;
}

static void write_and_close(void)
{
    hid_t file = create(), dataset = new_dataset(file, "a");
    CHECK(write_range(dataset, 0, COUNT, 1, collective));
    CHECK(H5Dclose(dataset));
    CHECK(H5Fclose(file));
}

static void expect_whole(hid_t access)
{
    hid_t file = CHECK(H5Fopen(NAME, H5F_ACC_RDONLY, access));
    EXPECT(is_marked_closed(NAME) && holds(file, "a", 1));
    CHECK(H5Fclose(file));
}

/* The close returns while the last rank's data waits, and the file becomes whole with no further call. */
static void early(void)
{
    is_held = me == ranks - 1;
    write_and_close();
    usleep(50000);
    EXPECT(!is_marked_closed(NAME));
    barrier();
    is_held = 0;
    while (!is_marked_closed(NAME)) usleep(1000);
    barrier();
    /* Each rank's own open waits for all ranks, and so does the exit. */
    write_and_close();
    expect_whole(P);
    barrier();
    write_and_close();
}

/* For a file that cannot be written in the background. */
static void foreground(void)
{
    write_and_close();
    EXPECT(thread_writes == 0 && (me > 0 || is_marked_closed(NAME)));
}

/* After a barrier a rank sees the writes of another, and its own replace them. */
static void order(void)
{
    hid_t file = create(), dataset = new_dataset(file, "a"), packed = new_series(file, "z", COUNT / 4, 1);
    int last = ranks - 1, value;
    if (me == 0) write_all(dataset, 5);
    barrier();
    EXPECT(holds(file, "a", 5));
    barrier();
    if (me == last) write_all(dataset, 6), write_all(dataset, 7);
    barrier();
    hid_t one = H5Screate(H5S_SCALAR), in_file = H5Dget_space(dataset);
    CHECK(H5Sselect_elements(in_file, H5S_SELECT_SET, 1, DIMS(COUNT - 1)));
    if (me == 0) CHECK(H5Dwrite(dataset, H5T_NATIVE_INT, one, in_file, P, &(int){-1}));
    barrier();
    CHECK(H5Dread(dataset, H5T_NATIVE_INT, one, in_file, P, &value));
    EXPECT(value == -1);
    barrier();
    if (me == 0) write_all(dataset, 8), write_all(dataset, 9);
    barrier();
    if (me == last) write_all(dataset, 1);
    append(packed, 0, COUNT, 3);
    EXPECT(holds(file, "z", 3));
    CHECK(H5Fflush(file, H5F_SCOPE_LOCAL));
    int written = thread_writes;
    EXPECT(written > 0 && holds(file, "a", 1));
    CHECK(H5Dclose(packed));
    CHECK(H5Dclose(dataset));
    CHECK(H5Fclose(file));
    EXPECT(thread_writes == written);
}

/* Writes too small for the thread are in the file once their offset is told, however many have waited together. */
static void small(void)
{
    enum { FEW = 1000, DATASETS = 12 };
    hid_t file = CHECK(H5Fcreate("small.h5", H5F_ACC_TRUNC, P, job_access())), dataset = -1;
    for (char name[] = "a"; *name < 'a' + DATASETS; ++*name) {
        if (dataset >= 0) CHECK(H5Dclose(dataset));
        dataset = CHECK(H5Dcreate2(file, name, H5T_NATIVE_INT, H5Screate_simple(1, DIMS(FEW), NULL), P, P, P));
        CHECK(write_range(dataset, 0, FEW, 1, collective));
    }
    int values[FEW], fd = open("small.h5", O_RDONLY);
    EXPECT(pread(fd, values, sizeof values, H5Dget_offset(dataset)) == sizeof values && counts_from(values, FEW, 1));
    barrier();
    CHECK(H5Dclose(dataset));
    CHECK(H5Fclose(file));
    write_and_close();
}

/* Ranks pass a serial file on, as they do under Silo. */
static void relay(void)
{
    for (int turn = 0; turn < ranks; turn++) {
        if (turn == me) {
            hid_t file = CHECK(me ? H5Fopen(NAME, H5F_ACC_RDWR, P) : H5Fcreate(NAME, H5F_ACC_TRUNC, P, P));
            EXPECT(me == 0 || holds(file, "a", ranks - me + 1));
            hid_t dataset = me ? CHECK(H5Dopen2(file, "a", P)) : new_dataset(file, "a");
            write_all(dataset, ranks - me);
            CHECK(H5Dclose(dataset));
            CHECK(H5Fclose(file));
        }
        barrier();
    }
    expect_whole(P);
}

/* A child reads what its parent has written, and has a thread of its own. */
static void forks(void)
{
    hid_t file = CHECK(H5Fcreate("parent.h5", H5F_ACC_TRUNC, P, P));
    write_all(new_dataset(file, "a"), 4);
    int status;
    pid_t child = fork();
    if (child == 0) {
        EXPECT(holds(file, "a", 4));
        write_and_close();
        exit(0);
    }
    EXPECT(waitpid(child, &status, 0) == child && status == 0);
    expect_whole(P);
}

/* Nobody reads the old bytes in place of those that were lost. */
static void fails_while_open(void)
{
    hid_t file = create(), dataset = new_dataset(file, "a");
    hsize_t count;
    is_held = is_refused = me == ranks - 1;
    CHECK(write_range(dataset, 0, COUNT, 1, collective));
    is_held = 0;
    EXPECT(!load(file, "a", &count));
    barrier();
    EXPECT(H5Fflush(file, H5F_SCOPE_LOCAL) < 0);
    CHECK(H5Dclose(dataset));
    EXPECT(H5Fclose(file) < 0 && !is_marked_closed(NAME));
    fputs("all is as expected\n", stdout);
}

static void fails_after_close(void)
{
    is_held = is_refused = me == ranks - 1;
    write_and_close();
    is_held = 0;
}

static void fails_before_open(void)
{
    fails_after_close();
    EXPECT(H5Fis_accessible(NAME, P) > 0 && !is_marked_closed(NAME));
    EXPECT(H5Fcreate("next.h5", H5F_ACC_TRUNC, P, job_access()) < 0);
    CHECK(H5Fclose(CHECK(H5Fcreate("next.h5", H5F_ACC_TRUNC, P, job_access()))));
    fputs("all is as expected\n", stdout);
}

static void fails_left_open(void)
{
    is_held = is_refused = me == ranks - 1;
    CHECK(write_range(new_dataset(create(), "a"), 0, COUNT, 1, collective));
    is_held = 0;
}

static int inserted, outcomes[H5ES_STATUS_FAIL + 1];

static int on_insert(const H5ES_op_info_t *operation, void *data)
{
    EXPECT(operation->op_ins_count == (uint64_t)inserted++ && strcmp(operation->app_file_name, __FILE__) == 0);
    return 0;
}

static int on_complete(const H5ES_op_info_t *operation, H5ES_status_t status, hid_t errors, void *data)
{
    EXPECT(status == H5ES_STATUS_SUCCEED || H5Eget_num(errors) > 0);
    outcomes[status]++;
    return 0;
}

/* Leaves a write and a close in the set that it returns, with the thread held. A serial file needs no H5Fcreate_async. */
static hid_t start_events(void)
{
    hid_t set = CHECK(H5EScreate());
    CHECK(H5ESregister_insert_func(set, on_insert, NULL));
    CHECK(H5ESregister_complete_func(set, on_complete, NULL));
    hid_t file = is_parallel ? CHECK(H5Fcreate_async(NAME, H5F_ACC_TRUNC, P, job_access(), set)) : create();
    hid_t dataset = new_dataset(file, "a"), other = new_dataset(file, "b"), part = H5Dget_space(dataset);
    hsize_t first = COUNT / ranks * me, count = me == ranks - 1 ? COUNT - first : COUNT / ranks;
    CHECK(H5Sselect_hyperslab(part, H5S_SELECT_SET, &first, NULL, &count, NULL));
    is_held = 1;
    CHECK(H5Dwrite_async(dataset, H5T_NATIVE_INT, part, part, collective, counting_from(1), set));
    /* These do not wait for the thread, and leave nothing to it. */
    CHECK(H5Dwrite_async(other, H5T_NATIVE_INT, part, part, collective, counting_from(2), H5ES_NONE));
    CHECK(write_range(other, 0, COUNT, 3, collective));
    EXPECT(holds(file, "b", 3));
    CHECK(H5Dclose_async(dataset, set));
    CHECK(H5Dclose(other));
    CHECK(H5Fclose_async(file, set));
    return set;
}

static void events(void)
{
    hid_t set = start_events();
    size_t left;
    hbool_t failed;
    CHECK(H5ESwait(set, 1000000, &left, &failed));
    EXPECT(left == 2 && !failed && inserted == 2 && outcomes[H5ES_STATUS_SUCCEED] == 0);
    EXPECT(H5ESget_count(set, &left) >= 0 && left == 2 && !is_marked_closed(NAME));
    barrier();
    is_held = 0;
    CHECK(H5ESwait(set, H5ES_WAIT_FOREVER, &left, &failed));
    EXPECT(left == 0 && !failed && outcomes[H5ES_STATUS_SUCCEED] == 2 && is_marked_closed(NAME));
    CHECK(H5ESclose(set));
}

/* The write fails on the last rank, and the close on all. */
static void events_fail(void)
{
    hid_t set = start_events();
    size_t left, count;
    hbool_t failed;
    H5ES_err_info_t errors[3];
    is_refused = me == ranks - 1;
    is_held = 0;
    CHECK(H5ESwait(set, H5ES_WAIT_FOREVER, &left, &failed));
    EXPECT(left == 0 && failed && outcomes[H5ES_STATUS_FAIL] == 1 + is_refused && !is_marked_closed(NAME));
    CHECK(H5ESget_err_info(set, 3, errors, &count));
    EXPECT(count == 1u + is_refused && strcmp(errors[count - 1].api_name, "H5Fclose_async") == 0);
    CHECK(H5Eprint2(errors[0].err_stack_id, stderr));
    CHECK(H5ESfree_err_info(count, errors));
    EXPECT(H5ESget_err_count(set, &count) >= 0 && count == 0);
    CHECK(H5ESclose(set));
    fputs("all is as expected\n", stdout);
}

static void events_fail_unheard(void)
{
    start_events();
    is_refused = me == ranks - 1;
    is_held = 0;
}

int main(int argc, char **argv)
{
#define CASE(name) {#name, name}
    const struct { const char *name; void (*run)(void); } cases[] = {
        CASE(early), CASE(foreground), CASE(order), CASE(small), CASE(relay), CASE(forks),
        CASE(fails_while_open), CASE(fails_after_close), CASE(fails_before_open), CASE(fails_left_open),
        CASE(events), CASE(events_fail), CASE(events_fail_unheard),
    };
    size_t at = 0;
    while (strcmp(cases[at].name, argv[1]) != 0) EXPECT(++at < sizeof cases / sizeof *cases);
    begin_job();
    cases[at].run();
    fflush(stdout);
    return end_job();
}
