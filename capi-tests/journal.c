/* Writes that stock refuses or loses: every layout, for numbers and variable-length strings, written collectively,
 * independently or by one rank, with reads, overwrites and changes of extent before the ranks next agree.
 * ranks: 1 2 3
 * only: h5keel
 */
#include "../tests/faults/job.h"
#include <signal.h>
#include <sys/resource.h>

enum layout { CONTIGUOUS, COMPACT, CHUNKED, FILTERED, LAYOUTS };
enum writers { TOGETHER, APART, LAST_ALONE, WAYS };
enum { FIRST_LENGTH = 50, LONGER = 83, SHORTER = 38, CHUNK = 7 };

static hid_t text;

/* A dataset, and what each element should be. Zero is the fill value, or a null string. */
struct subject {
    char name[32];
    hid_t dataset, type;
    enum writers writers;
    hsize_t length;
    int expected[LONGER];
};

static int writer_of(const struct subject *subject, hsize_t at) { return subject->writers == LAST_ALONE ? ranks - 1 : (int)(at % ranks); }

/* Elements are dealt out to the ranks in turn, and each rank lists its own backwards. */
static void put(struct subject *subject, hsize_t first, hsize_t end, int base)
{
    hsize_t points[LONGER], count = 0;
    int numbers[LONGER];
    char words[LONGER][64], *pointers[LONGER];
    for (hsize_t at = end; at-- > first;) {
        subject->expected[at] = base + (int)at;
        if (writer_of(subject, at) != me) continue;
        sprintf(pointers[count] = words[count], "%*d", (int)at % 40, numbers[count] = subject->expected[at]);
        points[count++] = at;
    }
    if (count == 0 && subject->writers != TOGETHER) return;
    hid_t in_file = CHECK(H5Dget_space(subject->dataset)), in_memory = CHECK(H5Screate_simple(1, &count, NULL));
    CHECK(count ? H5Sselect_elements(in_file, H5S_SELECT_SET, count, points) : H5Sselect_none(in_file));
    CHECK(H5Dwrite(subject->dataset, subject->type, in_memory, in_file, subject->writers == TOGETHER ? collective : H5P_DEFAULT,
                   subject->type == text ? (void *)pointers : (void *)numbers));
    CHECK(H5Sclose(in_memory));
    CHECK(H5Sclose(in_file));
}

/* Until the ranks agree, each is sure to see only what it wrote itself. */
static void check(const struct subject *subject, int only_own, hid_t dxpl)
{
    int numbers[LONGER];
    char *pointers[LONGER];
    CHECK(H5Dread(subject->dataset, subject->type, H5S_ALL, H5S_ALL, dxpl, subject->type == text ? (void *)pointers : (void *)numbers));
    for (hsize_t at = 0; at < subject->length; at++) {
        if (subject->type == text) numbers[at] = pointers[at] ? atoi(pointers[at]) : 0, H5free_memory(pointers[at]);
        if ((only_own && writer_of(subject, at) != me) || numbers[at] == subject->expected[at]) continue;
        fprintf(stderr, "rank %d: %s[%d] is %d, not %d\n", me, subject->name, (int)at, numbers[at], subject->expected[at]);
        EXPECT(!"right");
    }
}

static void resize(struct subject *subject, hsize_t length)
{
    CHECK(H5Dset_extent(subject->dataset, &length));
    for (hsize_t at = length; at < subject->length; at++) subject->expected[at] = 0;
    subject->length = length;
}

static void create(struct subject *subject, hid_t file, enum layout layout)
{
    hid_t space = CHECK(H5Screate_simple(1, DIMS(FIRST_LENGTH), layout >= CHUNKED ? DIMS(H5S_UNLIMITED) : NULL));
    hid_t dcpl = CHECK(H5Pcreate(H5P_DATASET_CREATE));
    if (layout == COMPACT) CHECK(H5Pset_layout(dcpl, H5D_COMPACT));
    if (layout >= CHUNKED) CHECK(H5Pset_chunk(dcpl, 1, DIMS(CHUNK)));
    if (layout == FILTERED) CHECK(H5Pset_deflate(dcpl, 1));
    subject->dataset = CHECK(H5Dcreate2(file, subject->name, subject->type, space, H5P_DEFAULT, dcpl, H5P_DEFAULT));
    CHECK(H5Pclose(dcpl));
    CHECK(H5Sclose(space));
}

static void exercise(hid_t fapl, enum layout layout, hid_t type, enum writers writers)
{
    struct subject subject = {.type = type, .writers = writers, .length = FIRST_LENGTH};
    sprintf(subject.name, "layout %d, %s, way %d", layout, type == text ? "text" : "int", writers);

    /* A serial writer leaves storage unallocated, and every other dataset is made by one. */
    int is_inherited = (layout + writers) % 2;
    if (is_inherited && me == 0) {
        hid_t alone = CHECK(H5Fopen("journal.h5", H5F_ACC_RDWR, H5P_DEFAULT));
        create(&subject, alone, layout);
        CHECK(H5Dclose(subject.dataset));
        CHECK(H5Fclose(alone));
    }
    MPI_Barrier(MPI_COMM_WORLD);
    hid_t file = CHECK(H5Fopen("journal.h5", H5F_ACC_RDWR, fapl));
    if (is_inherited) subject.dataset = CHECK(H5Dopen2(file, subject.name, H5P_DEFAULT));
    else create(&subject, file, layout);

    put(&subject, 3, 45, 1000);
    put(&subject, 10, 20, 2000);
    check(&subject, 1, H5P_DEFAULT);
    check(&subject, 0, collective);
    put(&subject, 15, 30, 3000);
    CHECK(H5Fflush(file, H5F_SCOPE_GLOBAL));
    check(&subject, 0, H5P_DEFAULT);
    MPI_Barrier(MPI_COMM_WORLD);
    if (layout >= CHUNKED) {
        put(&subject, 40, FIRST_LENGTH, 4000);
        resize(&subject, LONGER);
        put(&subject, 47, 80, 5000);
        check(&subject, 1, H5P_DEFAULT);
        resize(&subject, SHORTER);
        resize(&subject, FIRST_LENGTH);
        check(&subject, 0, collective);
    }
    put(&subject, 0, 12, 6000);
    CHECK(H5Dclose(subject.dataset));
    CHECK(H5Fclose(file));

    file = CHECK(H5Fopen("journal.h5", H5F_ACC_RDONLY, fapl));
    subject.dataset = CHECK(H5Dopen2(file, subject.name, H5P_DEFAULT));
    check(&subject, 0, H5P_DEFAULT);
    CHECK(H5Dclose(subject.dataset));
    CHECK(H5Fclose(file));
}

/* A journal keeps 16 MiB in memory, and all in a file. If that cannot grow, a write fails on its own rank. */
static void spill(hid_t fapl, int has_room)
{
    enum { PIECES = 5 };
    hsize_t piece = (hsize_t)ranks << 20, count;
    struct rlimit usual;
    CHECK(getrlimit(RLIMIT_FSIZE, &usual));
    signal(SIGXFSZ, SIG_IGN);
    hid_t file = CHECK(H5Fcreate("spill.hdf5", H5F_ACC_TRUNC, H5P_DEFAULT, fapl)), dcpl = CHECK(H5Pcreate(H5P_DATASET_CREATE));
    hid_t space = CHECK(H5Screate_simple(1, DIMS(PIECES * piece), NULL));
    CHECK(H5Pset_chunk(dcpl, 1, DIMS(100000)));
    CHECK(H5Pset_deflate(dcpl, 0));
    hid_t dataset = CHECK(H5Dcreate2(file, "large", H5T_NATIVE_INT, space, H5P_DEFAULT, dcpl, H5P_DEFAULT));
    for (int i = 0; i < PIECES - 2; i++) CHECK(write_range(dataset, i * piece, (i + 1) * piece, 1, H5P_DEFAULT));
    if (!has_room) CHECK(setrlimit(RLIMIT_FSIZE, &(struct rlimit){14 << 20, usual.rlim_max}));
    if (has_room) CHECK(write_range(dataset, (PIECES - 2) * piece, PIECES * piece, 1, H5P_DEFAULT));
    else FAILS(write_range(dataset, (PIECES - 2) * piece, PIECES * piece, 1, H5P_DEFAULT));
    CHECK(setrlimit(RLIMIT_FSIZE, &usual));

    int *values = load(file, "large", &count);
    EXPECT(values && counts_from(values + (me << 20), 1 << 20, 1 + (me << 20)));
    free(values);
    CHECK(H5Dclose(dataset));
    if (has_room) CHECK(H5Fclose(file));
    else FAILS(H5Fclose(file));

    file = CHECK(H5Fopen("spill.hdf5", H5F_ACC_RDONLY, fapl));
    values = me == 0 ? load(file, "large", &count) : NULL;
    EXPECT(me > 0 || (values && counts_from(values, (has_room ? PIECES : PIECES - 2) * piece, 1)));
    free(values);
    CHECK(H5Fclose(file));
    if (me == 0) remove("spill.hdf5");
}

int main(void)
{
    begin_job();
    hid_t fapl = job_access();
    text = CHECK(H5Tcopy(H5T_C_S1));
    CHECK(H5Tset_size(text, H5T_VARIABLE));
    CHECK(H5Fclose(CHECK(H5Fcreate("journal.h5", H5F_ACC_TRUNC, H5P_DEFAULT, fapl))));
    for (enum layout layout = 0; layout < LAYOUTS; layout++)
        for (enum writers writers = 0; writers < WAYS; writers++) {
            exercise(fapl, layout, H5T_NATIVE_INT, writers);
            exercise(fapl, layout, text, writers);
        }
    if (ranks == 2) spill(fapl, 1), spill(fapl, 0);
    return end_job();
}
