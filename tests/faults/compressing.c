/* compressing [held]: a file for each thing that a program may do while its chunks are still being compressed.
 * tests/background.sh compares the files with those that it writes without H5KEEL_BACKGROUND.
 * `held` says that the memory holds a whole file. The thread is then stopped wherever no call may wait for it. */
#include "thread.h"

enum { COUNT = 1 << 18, CHUNK = 5000 };
static int may_hold;
static char path[64];
static hid_t file;

static void hold(void) { is_held = may_hold; }

static hid_t packed(hid_t where, const char *name, hsize_t chunk)
{
    hid_t dataset = new_series(where, name, chunk, 1);
    append(dataset, 0, COUNT, 1);
    return dataset;
}

static void add_packed(const char *name) { CHECK(H5Dclose(packed(file, name, CHUNK))); }

static hid_t fixed(const char *name, hsize_t count, hid_t dcpl)
{
    return CHECK(H5Dcreate2(file, name, H5T_NATIVE_INT, H5Screate_simple(1, &count, NULL), P, dcpl, P));
}

static void add_fixed(const char *name, hsize_t count, hid_t dcpl)
{
    hid_t dataset = fixed(name, count, dcpl);
    CHECK(write_range(dataset, 0, count, 7, collective));
    CHECK(H5Dclose(dataset));
}

static hid_t chunked(hsize_t chunk)
{
    hid_t dcpl = CHECK(H5Pcreate(H5P_DATASET_CREATE));
    CHECK(H5Pset_chunk(dcpl, 1, &chunk));
    return dcpl;
}

static void expect_values(const char *name, hsize_t wanted, int base)
{
    hsize_t count;
    int *values = load(file, name, &count);
    EXPECT(values && count == wanted && counts_from(values, count, base));
    free(values);
}

static void reopen(void)
{
    CHECK(H5Fclose(file));
    file = CHECK(H5Fopen(path, H5F_ACC_RDWR, job_access()));
}

/* The usual step. Objects, small datasets and unfiltered ones take their space beside the threads. */
static void step(void)
{
    hold();
    for (int n = 0; n < 40; n++) {
        char name[16];
        snprintf(name, sizeof name, "g%d", n);
        hid_t group = CHECK(H5Gcreate2(file, name, P, P, P)), few = new_series(group, "few", 10, 1);
        set_attribute(group, "n", H5T_NATIVE_INT, &n);
        append(few, 0, 25, n);
        if (n % 16 == 0) CHECK(H5Dclose(packed(group, "field", CHUNK)));
        name[0] = 'p';
        add_fixed(name, n == 20 ? COUNT : 100, P);
        CHECK(H5Dclose(few));
        CHECK(H5Gclose(group));
    }
}

/* Their index has three levels. */
static void many_chunks(void)
{
    hold();
    CHECK(H5Dclose(packed(file, "a", 50)));
}

static void pipelines(void)
{
    hid_t summed = chunked(CHUNK), scaled = chunked(COUNT), early = chunked(CHUNK);
    CHECK(H5Pset_shuffle(summed)), CHECK(H5Pset_deflate(summed, 4)), CHECK(H5Pset_fletcher32(summed));
    CHECK(H5Pset_scaleoffset(scaled, H5Z_SO_INT, H5Z_SO_INT_MINBITS_DEFAULT));
    CHECK(H5Pset_deflate(early, 1)), CHECK(H5Pset_alloc_time(early, H5D_ALLOC_TIME_EARLY));
    hold();
    add_fixed("summed", COUNT, summed), add_fixed("scaled", COUNT, scaled), add_fixed("early", COUNT, early);
}

/* Most chunks stay unwritten, and the others are written in part. */
static void sparse(void)
{
    hid_t dcpl = chunked(COUNT / 8);
    CHECK(H5Pset_deflate(dcpl, 1)), CHECK(H5Pset_fill_value(dcpl, H5T_NATIVE_INT, &(int){-1}));
    hid_t dataset = fixed("a", 8 * COUNT, dcpl), in_file = H5Dget_space(dataset);
    CHECK(H5Sselect_hyperslab(in_file, H5S_SELECT_SET, DIMS(5), DIMS(2 * COUNT), DIMS(4), DIMS(COUNT / 4)));
    int *values = malloc(COUNT * sizeof *values);
    for (int i = 0; i < COUNT; i++) values[i] = i;
    hold();
    CHECK(H5Dwrite(dataset, H5T_NATIVE_INT, H5Screate_simple(1, DIMS(COUNT), NULL), in_file, collective, values));
    CHECK(H5Dclose(dataset));
    free(values);
}

/* Small chunks that lie apart share the thread's writes. So do those between them, which are stored as they are given. */
static void scattered(void)
{
    enum { SMALL = 16, WRITTEN = 1200, STORED = 300 };
    static int values[WRITTEN * SMALL];
    for (int i = 0; i < WRITTEN * SMALL; i++) values[i] = i;
    hid_t dataset = new_series(file, "a", SMALL, 1);
    CHECK(H5Dset_extent(dataset, DIMS(2 * WRITTEN * SMALL)));
    hid_t in_file = H5Dget_space(dataset), in_memory = H5Screate_simple(1, DIMS(WRITTEN * SMALL), NULL);
    CHECK(H5Sselect_hyperslab(in_file, H5S_SELECT_SET, DIMS(0), DIMS(2 * SMALL), DIMS(WRITTEN), DIMS(SMALL)));
    int before = thread_writes;
    CHECK(H5Dwrite(dataset, H5T_NATIVE_INT, in_memory, in_file, collective, values));
    if (me == 1) {
        CHECK(H5Dwrite(dataset, H5T_NATIVE_INT, in_memory, in_file, P, values));
        for (int n = 0; n < STORED; n++)
            CHECK(H5Dwrite_chunk(dataset, P, 1, DIMS((2 * n + 1) * SMALL), sizeof(int[SMALL]), values + n));
    }
    CHECK(H5Fflush(file, H5F_SCOPE_LOCAL));
    EXPECT(thread_writes - before < STORED / 3);
    CHECK(H5Dclose(dataset));
}

static void appended(void)
{
    hold();
    hid_t dataset = packed(file, "a", COUNT / 16);
    append(dataset, COUNT, 2 * COUNT, 1);
    CHECK(H5Dclose(dataset));
}

/* These wait in a serial file's chunk cache, or in the journals, until the close. One chunk is stored as it is given. */
static void independent(void)
{
    static const int unfiltered[CHUNK] = {1, 2, 3};
    hid_t dataset = new_series(file, "a", CHUNK, 1);
    CHECK(H5Dset_extent(dataset, DIMS(COUNT)));
    hold();
    if (me == 0) CHECK(H5Dwrite_chunk(dataset, P, 1, DIMS(2 * CHUNK), sizeof unfiltered, unfiltered));
    for (int part = 1; part < 4; part++) CHECK(write_range(dataset, part * COUNT / 4, (part + 1) * COUNT / 4, 1, P));
    CHECK(H5Dclose(dataset));
}

static void deleted(void)
{
    hold();
    add_packed("a"), add_packed("b");
    hid_t open = CHECK(H5Dopen2(file, "a", P));
    CHECK(H5Ldelete(file, "a", P));
    CHECK(H5Dclose(open));
}

/* One rank asks alone, while the others wait outside the library. */
static void read_alone(void)
{
    hid_t dataset = packed(file, "a", CHUNK);
    if (me == ranks - 1) {
        expect_values("a", COUNT, 1);
        static char stored[2][8 * CHUNK];
        haddr_t addr;
        hsize_t size, file_size;
        CHECK(H5Dget_chunk_info_by_coord(dataset, DIMS(0), NULL, &addr, &size));
        CHECK(H5Dread_chunk2(dataset, P, DIMS(0), &(uint32_t){0}, stored[0], &(size_t){sizeof stored[0]}));
        int fd = open(path, O_RDONLY);
        EXPECT(pread(fd, stored[1], size, addr) == (ssize_t)size && !memcmp(stored[0], stored[1], size) && !close(fd));
        CHECK(H5Fget_filesize(file, &file_size));
        EXPECT(H5Dget_storage_size(dataset) > COUNT / 4 && file_size > H5Dget_storage_size(dataset));
    }
    barrier();
    CHECK(write_range(dataset, 0, COUNT, 2, collective));
    if (me == 0) expect_values("a", COUNT, 2);
    CHECK(H5Dclose(dataset));
}

/* The space of replaced chunks is used again. */
static void overwritten(void)
{
    hid_t dataset = packed(file, "a", CHUNK);
    for (int base = 2; base < 7; base++) CHECK(write_range(dataset, 0, COUNT, base, collective));
    CHECK(H5Dclose(dataset));
}

/* Later writes change parts of chunks, together and alone. */
static void amended(void)
{
    hid_t dataset = packed(file, "a", CHUNK);
    append(dataset, COUNT, 2 * COUNT, 1);
    CHECK(write_range(dataset, 2 * COUNT - 99, 2 * COUNT - 9, 3, P));
    CHECK(H5Dclose(dataset));
}

static void shrunk(void)
{
    hid_t dataset = packed(file, "a", CHUNK);
    CHECK(H5Dset_extent(dataset, DIMS(COUNT - CHUNK)));
    CHECK(H5Dset_extent(dataset, DIMS(COUNT)));
    CHECK(H5Dclose(dataset));
}

/* The flush gives the first dataset an index, which the close must patch. */
static void flushed(void)
{
    hid_t dataset = packed(file, "a", COUNT / 16);
    CHECK(H5Fflush(file, H5F_SCOPE_LOCAL));
    append(dataset, COUNT, 2 * COUNT, 1);
    add_packed("b");
    CHECK(H5Dclose(dataset));
}

static void reopened(void)
{
    add_packed("a");
    reopen();
    hold();
    add_packed("b");
}

/* A commit takes two rounds if an object has moved between groups. */
static void moved(void)
{
    CHECK(H5Gclose(CHECK(H5Gcreate2(file, "from", P, P, P))));
    CHECK(H5Gclose(CHECK(H5Gcreate2(file, "to", P, P, P))));
    add_packed("from/a");
    reopen();
    CHECK(H5Lmove(file, "from/a", file, "to/a", P, P));
    add_packed("b");
}

/* The second round frees the chunks of a dataset that goes. */
static void moved_and_deleted(void)
{
    moved();
    CHECK(H5Ldelete(file, "b", P));
    reopen();
    hid_t kept = CHECK(H5Dopen2(file, "to/a", P));
    hsize_t size;
    CHECK(H5Fget_filesize(file, &size));
    EXPECT(size - CHECK(H5Fget_freespace(file)) < H5Dget_storage_size(kept) + (32 << 10));
    CHECK(H5Dclose(kept));
}

/* All else that takes space from the end of the file. */
static void mixed(void)
{
    hid_t text = CHECK(H5Tcopy(H5T_C_S1)), one = H5Screate(H5S_SCALAR), all = H5Screate_simple(1, DIMS(COUNT), NULL);
    CHECK(H5Tset_size(text, H5T_VARIABLE));
    add_packed("a");
    hid_t words = CHECK(H5Dcreate2(file, "words", text, one, P, P, P)), dcpl = CHECK(H5Pcreate(H5P_DATASET_CREATE));
    CHECK(H5Dwrite(words, text, H5S_ALL, H5S_ALL, collective, &(const char *){"a string"}));
    CHECK(H5Dclose(words));
    CHECK(H5Fincrement_filesize(file, 100));
    CHECK(H5Pset_virtual(dcpl, all, ".", "a", all));
    CHECK(H5Dclose(fixed("virtual", COUNT, dcpl)));
    CHECK(H5Ocopy(file, "a", file, "copy", P, P));
    add_packed("b");
    CHECK(H5Rcreate(&(hdset_reg_ref_t){0}, file, "b", H5R_DATASET_REGION, all));
    add_packed("c");
}

/* The threads' chunks lie between the members of a batch. */
static void batch(void)
{
    static const int zeros[COUNT], few[] = {1, 2, 3, 4};
    hid_t dcpl = chunked(COUNT / 16);
    CHECK(H5Pset_deflate(dcpl, 1));
    hid_t members[2] = {fixed("first", 4, P)}, between = fixed("between", COUNT, dcpl);
    CHECK(H5Dwrite(between, H5T_NATIVE_INT, H5S_ALL, H5S_ALL, collective, zeros));
    CHECK(H5Dclose(between));
    usleep(5000);
    members[1] = fixed("second", 4, P);
    hid_t types[] = {H5T_NATIVE_INT, H5T_NATIVE_INT}, spaces[] = {H5S_ALL, H5S_ALL};
    CHECK(H5Dwrite_multi(2, members, types, spaces, spaces, collective, (const void *[]){few, few}));
    CHECK(H5Dclose(members[0]));
    CHECK(H5Dclose(members[1]));
}

int main(int argc, char **argv)
{
#define CASE(name) {#name, name}
    const struct { const char *name; void (*run)(void); } cases[] = {
        CASE(step), CASE(many_chunks), CASE(pipelines), CASE(sparse), CASE(scattered), CASE(appended), CASE(independent),
        CASE(deleted), CASE(read_alone), CASE(overwritten), CASE(amended), CASE(shrunk), CASE(flushed), CASE(reopened),
        CASE(moved), CASE(moved_and_deleted), CASE(mixed), CASE(batch),
    };
    is_slowed = may_hold = argc > 1;
    begin_job();
    for (size_t at = 0; at < sizeof cases / sizeof *cases; at++) {
        snprintf(path, sizeof path, "%s.h5", cases[at].name);
        file = CHECK(H5Fcreate(path, H5F_ACC_TRUNC, P, job_access()));
        cases[at].run();
        CHECK(H5Fclose(file));
        EXPECT(!is_held || !is_marked_closed(path));
        barrier();
        is_held = 0;
        EXPECT(H5Fis_hdf5(path) > 0 && is_marked_closed(path));
    }
    return end_job();
}
