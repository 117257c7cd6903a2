/* After an independent write and a barrier, a peer reads the value and a peer's later write wins: in every layout,
 * for numbers, strings and single members of a compound, in a new file and in one that a serial program laid out.
 * Nothing needs TMPDIR, and nothing is left beside the file.
 * ranks: 1 2 3
 * only: h5keel
 */
#include "parallel.h"
#include <glob.h>

enum layout { CONTIGUOUS, COMPACT, CHUNKED, HALF_WRITTEN, FILTERED, LAYOUTS };
enum kind { NUMBERS, STRINGS, PAIRS, KINDS };
enum { LENGTH = 41, CHUNK = 6, FILL = -7 };

struct pair {
    int a, b;
};

/* `members` has a bit for each member of a pair. */
static hid_t type_of(enum kind kind, int members)
{
    hid_t type = CHECK(kind == PAIRS ? H5Tcreate(H5T_COMPOUND, sizeof(struct pair)) : H5Tcopy(kind == STRINGS ? H5T_C_S1 : H5T_NATIVE_INT));
    if (kind == STRINGS) CHECK(H5Tset_size(type, H5T_VARIABLE));
    if (kind == PAIRS && members & 1) CHECK(H5Tinsert(type, "a", HOFFSET(struct pair, a), H5T_NATIVE_INT));
    if (kind == PAIRS && members & 2) CHECK(H5Tinsert(type, "b", HOFFSET(struct pair, b), H5T_NATIVE_INT));
    return type;
}

static const char *name_of(enum layout layout, enum kind kind)
{
    static char name[32];
    sprintf(name, "layout %d, kind %d", layout, kind);
    return name;
}

/* Gives the elements from `first` to `end` one value. Only the `writer` calls the library. */
static void put(hid_t dataset, enum kind kind, struct pair *expected, int writer, int first, int end, int value, int members)
{
    int numbers[LENGTH];
    struct pair pairs[LENGTH];
    char word[16], *words[LENGTH];
    sprintf(word, "%d", value);
    for (int at = first; at < end; at++) {
        numbers[at] = value, pairs[at] = (struct pair){value, value}, words[at] = word;
        if (kind != PAIRS || members & 1) expected[at].a = value;
        if (kind == PAIRS && members & 2) expected[at].b = value;
    }
    if (rank != writer) return;
    hid_t space = CHECK(H5Dget_space(dataset)), type = type_of(kind, members);
    CHECK(H5Sselect_hyperslab(space, H5S_SELECT_SET, DIMS(first), NULL, DIMS(end - first), NULL));
    CHECK(H5Dwrite(dataset, type, space, space, H5P_DEFAULT, kind == NUMBERS ? (void *)numbers : kind == PAIRS ? (void *)pairs : words));
    CHECK(H5Tclose(type));
    CHECK(H5Sclose(space));
}

static void verify(hid_t dataset, enum kind kind, const struct pair *expected)
{
    int numbers[LENGTH];
    struct pair pairs[LENGTH];
    char *words[LENGTH];
    hid_t type = type_of(kind, 3);
    CHECK(H5Dread(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, kind == NUMBERS ? (void *)numbers : kind == PAIRS ? (void *)pairs : words));
    for (int at = 0; at < LENGTH; at++) {
        if (kind == NUMBERS) EXPECT(numbers[at] == expected[at].a);
        if (kind == PAIRS) EXPECT(pairs[at].a == expected[at].a && pairs[at].b == expected[at].b);
        if (kind == STRINGS) EXPECT((words[at] ? atoi(words[at]) : 0) == expected[at].a);
        if (kind == STRINGS) free(words[at]);
    }
    CHECK(H5Tclose(type));
}

static struct pair expected[LAYOUTS][KINDS][LENGTH];

/* With no file, it only says what the datasets begin with. */
static void lay_out(hid_t file)
{
    for (enum layout layout = 0; layout < LAYOUTS; layout++) {
        for (enum kind kind = 0; kind < KINDS; kind++) {
            for (int at = 0; at < LENGTH; at++) expected[layout][kind][at] = (struct pair){kind == NUMBERS ? FILL : 0, 0};
            hid_t dataset = H5I_INVALID_HID, dcpl = CHECK(H5Pcreate(H5P_DATASET_CREATE));
            hid_t space = CHECK(H5Screate_simple(1, DIMS(LENGTH), NULL)), type = type_of(kind, 3);
            if (layout == COMPACT) CHECK(H5Pset_layout(dcpl, H5D_COMPACT));
            if (layout >= CHUNKED) CHECK(H5Pset_chunk(dcpl, 1, DIMS(CHUNK)));
            if (layout == FILTERED) CHECK(H5Pset_deflate(dcpl, 1));
            if (kind == NUMBERS) CHECK(H5Pset_fill_value(dcpl, type, &(int){FILL}));
            if (file >= 0) dataset = CHECK(H5Dcreate2(file, name_of(layout, kind), type, space, H5P_DEFAULT, dcpl, H5P_DEFAULT));
            if (layout == HALF_WRITTEN) put(dataset, kind, expected[layout][kind], 0, 10, 25, 5, 3);
            if (file >= 0) CHECK(H5Dclose(dataset));
            CHECK(H5Tclose(type));
            CHECK(H5Sclose(space));
            CHECK(H5Pclose(dcpl));
        }
    }
    MPI_Barrier(MPI_COMM_WORLD);
}

/* The ranks take turns in both directions, and one takes several in a row. A value can also return to what it was. */
static void take_turns(hid_t dataset, enum kind kind, struct pair *values)
{
    static const int turns[] = {2, 1, 0, 0, 0, 1, 2, 0, 2};
    for (int turn = 0; turn < 9; turn++) {
        int value = turn == 7 ? (kind == NUMBERS ? FILL : 0) : 100 + turn;
        put(dataset, kind, values, turns[turn] % ranks, 1 + 2 * turn, LENGTH - 2 * turn - turn % 2, value, 1 + turn % 3);
        MPI_Barrier(MPI_COMM_WORLD);
        if (turn % 2 == 0) verify(dataset, kind, values);
        MPI_Barrier(MPI_COMM_WORLD);
    }
}

static void each_dataset(hid_t file, int writes)
{
    for (enum layout layout = 0; layout < LAYOUTS; layout++) {
        for (enum kind kind = 0; kind < KINDS; kind++) {
            hid_t dataset = CHECK(H5Dopen2(file, name_of(layout, kind), H5P_DEFAULT));
            if (writes) take_turns(dataset, kind, expected[layout][kind]);
            verify(dataset, kind, expected[layout][kind]);
            CHECK(H5Dclose(dataset));
        }
    }
}

int main(void)
{
    start_ranks();
    setenv("TMPDIR", "/nonexistent", 1);
    for (int is_new = 0; is_new < 2; is_new++) {
        const char *name = is_new ? "new.h5" : "laid_out.h5";
        hid_t file = is_new ? open_together(name, H5F_ACC_TRUNC) : H5I_INVALID_HID;
        if (!is_new && rank == 0) file = CHECK(H5Fcreate(name, H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT));
        lay_out(file);
        if (!is_new && rank == 0) CHECK(H5Fclose(file));
        MPI_Barrier(MPI_COMM_WORLD);
        if (!is_new) file = open_together(name, H5F_ACC_RDWR);
        each_dataset(file, 1);
        CHECK(H5Fclose(file));

        glob_t found;
        EXPECT(glob("*.journal*", 0, NULL, &found) == GLOB_NOMATCH);
        file = open_together(name, H5F_ACC_RDONLY);
        each_dataset(file, 0);
        CHECK(H5Fclose(file));
    }
    return MPI_Finalize();
}
