/* Small datasets that the ranks fill together, and then at once read, overwrite, copy, delete or reach by their
 * offset, in a seeded order. Each must have the values of the last write, now and after the file is reopened.
 * The lab of file systems gives it a number of steps. It then goes by no offset, since plain calls may see stale caches there.
 * ranks: 2
 */
#include "parallel.h"

#include <fcntl.h>
#include <unistd.h>

enum { SLOTS = 6, LONGEST = 2100, STEPS = 3000, QUIET_STEPS = 40, BLOB = 40000 };
enum split { IN_ORDER, BACKWARDS, ALL_THE_SAME, LAST_ALONE, SPLITS };

struct subject {
    char name[16];
    hid_t dataset;
    hsize_t length;
    int expected[LONGEST];
};

static struct subject subjects[SLOTS];
static hid_t file, collective;
static int serial, descriptor;

static unsigned pick(unsigned count)
{
    static uint64_t state = 7;
    state = state * 6364136223846793005u + 1442695040888963407u;
    return (state >> 33) % count;
}

/* This rank writes `count` elements from `first` on, which are taken from the expected ones. */
static void put(const struct subject *subject, hsize_t first, hsize_t count, hid_t dxpl)
{
    hid_t space = CHECK(H5Dget_space(subject->dataset));
    CHECK(count ? H5Sselect_hyperslab(space, H5S_SELECT_SET, &first, NULL, &count, NULL) : H5Sselect_none(space));
    CHECK(H5Dwrite(subject->dataset, H5T_NATIVE_INT, space, space, dxpl, subject->expected));
    CHECK(H5Sclose(space));
}

static void renew(struct subject *subject, hsize_t first, hsize_t count)
{
    for (hsize_t at = first; at < first + count; at++) subject->expected[at] = ++serial;
}

static void write_together(struct subject *subject, hsize_t first, hsize_t count)
{
    enum split split = pick(SPLITS);
    hsize_t place = split == BACKWARDS ? ranks - 1 - rank : rank, from = count * place / ranks, to = count * (place + 1) / ranks;
    renew(subject, first, count);
    if (split == ALL_THE_SAME) put(subject, first, count, collective);
    else if (split == LAST_ALONE) put(subject, first, rank == ranks - 1 ? count : 0, collective);
    else put(subject, first + from, to - from, collective);
}

static void verify(const struct subject *subject, hid_t dataset, hid_t dxpl)
{
    static int found[LONGEST];
    CHECK(H5Dread(dataset, H5T_NATIVE_INT, H5S_ALL, H5S_ALL, dxpl, found));
    EXPECT(memcmp(found, subject->expected, subject->length * sizeof *found) == 0);
}

static hid_t create(const char *name, hsize_t length)
{
    hid_t space = CHECK(H5Screate_simple(1, &length, NULL));
    hid_t dataset = CHECK(H5Dcreate2(file, name, H5T_NATIVE_INT, space, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT));
    CHECK(H5Sclose(space));
    return dataset;
}

static void replace(struct subject *subject, int deletes, hsize_t length)
{
    if (subject->dataset) CHECK(H5Dclose(subject->dataset));
    if (subject->dataset && deletes) CHECK(H5Ldelete(file, subject->name, H5P_DEFAULT));
    sprintf(subject->name, "d%d", ++serial);
    subject->dataset = create(subject->name, subject->length = length);
    write_together(subject, 0, length);
}

static void copy(struct subject *subject)
{
    char name[sizeof subject->name];
    sprintf(name, "d%d", ++serial);
    CHECK(H5Ocopy(file, subject->name, file, name, H5P_DEFAULT, H5P_DEFAULT));
    CHECK(H5Dclose(subject->dataset));
    subject->dataset = CHECK(H5Dopen2(file, strcpy(subject->name, name), H5P_DEFAULT));
}

/* Frees enough space for later datasets to be given some of it. */
static void make_room(void)
{
    static const int blob[BLOB];
    hid_t dataset = create("blob", BLOB);
    CHECK(H5Dwrite(dataset, H5T_NATIVE_INT, H5S_ALL, H5S_ALL, collective, blob));
    CHECK(H5Dclose(dataset));
    CHECK(H5Ldelete(file, "blob", H5P_DEFAULT));
}

/* Each rank overwrites its own part, with no order among them, and perhaps without the library. */
static void write_apart(struct subject *subject, int by_offset)
{
    hsize_t from = subject->length * rank / ranks, count = subject->length * (rank + 1) / ranks - from;
    ssize_t bytes = count * sizeof(int);
    renew(subject, 0, subject->length);
    if (by_offset) EXPECT(pwrite(descriptor, subject->expected + from, bytes, H5Dget_offset(subject->dataset) + from * sizeof(int)) == bytes);
    else put(subject, from, count, H5P_DEFAULT);
}

static void verify_at(const struct subject *subject, haddr_t offset)
{
    static int found[LONGEST];
    ssize_t bytes = subject->length * sizeof *found;
    EXPECT(pread(descriptor, found, bytes, offset) == bytes);
    EXPECT(memcmp(found, subject->expected, bytes) == 0);
}

static void step(void)
{
    struct subject *subject = &subjects[pick(SLOTS)];
    hsize_t first = pick(subject->length), count = 1 + pick(subject->length - first);
    int is_chosen = (int)pick(ranks) == rank;
    unsigned action = pick(44);
    if (action < 16) replace(subject, action < 4, 1 + pick(action % 4 ? 40 : LONGEST));
    else if (action < 19) write_together(subject, 0, subject->length);
    else if (action < 22) write_together(subject, first, count);
    else if (action < 25) verify(subject, subject->dataset, collective);
    else if (action < 32 && is_chosen) verify(subject, subject->dataset, H5P_DEFAULT);
    else if (action >= 32 && action < 37) renew(subject, first, count), put(subject, first, is_chosen ? count : 0, H5P_DEFAULT);
    else if (action == 37) copy(subject);
    else if (action == 38) make_room();
    else if (action == 39 && pick(4) == 0) CHECK(H5Fflush(file, H5F_SCOPE_LOCAL));
    else if (action >= 40) write_apart(subject, 0);
    MPI_Barrier(MPI_COMM_WORLD);
}

/* A file of its own, since a library may treat a file otherwise once it has told an offset. */
static void go_by_offset(int asks_first)
{
    struct subject subject = {.name = "values", .length = 30};
    const char *path = asks_first ? "asked_first.h5" : "asked_later.h5";
    file = open_together(path, H5F_ACC_TRUNC);
    descriptor = CHECK(open(path, O_RDWR));
    subject.dataset = create(subject.name, subject.length);
    haddr_t offset = asks_first && rank == 1 ? H5Dget_offset(subject.dataset) : 0;
    write_together(&subject, 0, subject.length);
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 1) verify_at(&subject, asks_first ? offset : H5Dget_offset(subject.dataset));
    MPI_Barrier(MPI_COMM_WORLD);
    write_apart(&subject, 1);
    MPI_Barrier(MPI_COMM_WORLD);
    verify(&subject, subject.dataset, collective);
    CHECK(close(descriptor));
    CHECK(H5Dclose(subject.dataset));
    CHECK(H5Fclose(file));
}

int main(int argc, char **argv)
{
    start_ranks();
    collective = check_transfer(H5FD_MPIO_COLLECTIVE);
    file = open_together("small.h5", H5F_ACC_TRUNC);
    /* These come to more than the ranks keep in memory. */
    for (int n = 0; n < QUIET_STEPS; n++) replace(&subjects[n % SLOTS], 0, 900 + n);
    for (int n = 0; n < (argc > 1 ? atoi(argv[1]) : STEPS); n++) step();
    for (int n = 0; n < SLOTS; n++) CHECK(H5Dclose(subjects[n].dataset));
    CHECK(H5Fclose(file));

    file = open_together("small.h5", H5F_ACC_RDONLY);
    for (int n = 0; n < SLOTS; n++) {
        hid_t dataset = CHECK(H5Dopen2(file, subjects[n].name, H5P_DEFAULT));
        verify(&subjects[n], dataset, collective);
        CHECK(H5Dclose(dataset));
    }
    CHECK(H5Fclose(file));
    if (argc == 1) go_by_offset(0), go_by_offset(1);
    CHECK(H5Pclose(collective));
    MPI_Finalize();
    return 0;
}
