/* One rank copies datasets of an open parallel file into a file of its own, while independent writes to them still wait
 * in the journals. The copies must have those writes. The second round is as on a shared disk, where rows are gathered.
 * ranks: 1 2 3
 * only: h5keel
 */
#include "parallel.h"

#define P H5P_DEFAULT
enum { SIDE = 256, SMALL_SIDE = 16 };
enum kind { CONTIGUOUS, CHUNKED, DEFLATED, COMPACT, STRINGS, KINDS };

/* A serial program creates the first, and leaves them unallocated. The ranks write the last together before they begin. */
static const char *const groups[] = {"unallocated", "unwritten", "written"};
static int numbers[SIDE * SIDE];
static char *strings[SMALL_SIDE * SMALL_SIDE];
static hid_t text;

static hsize_t side_of(enum kind kind) { return kind >= COMPACT ? SMALL_SIDE : SIDE; }

static const char *path_of(int group, enum kind kind)
{
    static char path[32];
    sprintf(path, "%s/%d", groups[group], kind);
    return path;
}

static void create_group(hid_t file, int group)
{
    CHECK(H5Gclose(CHECK(H5Gcreate2(file, groups[group], P, P, P))));
    for (enum kind kind = 0; kind < KINDS; kind++) {
        hsize_t side = side_of(kind);
        hid_t space = CHECK(H5Screate_simple(2, DIMS(side, side), NULL)), dcpl = CHECK(H5Pcreate(H5P_DATASET_CREATE));
        if (kind == CHUNKED || kind == DEFLATED || kind == STRINGS) CHECK(H5Pset_chunk(dcpl, 2, DIMS(side / 3, side / 3)));
        if (kind == DEFLATED) CHECK(H5Pset_deflate(dcpl, 1));
        if (kind == COMPACT) CHECK(H5Pset_layout(dcpl, H5D_COMPACT));
        CHECK(H5Dclose(CHECK(H5Dcreate2(file, path_of(group, kind), kind == STRINGS ? text : H5T_NATIVE_INT, space, P, dcpl, P))));
        CHECK(H5Pclose(dcpl));
        CHECK(H5Sclose(space));
    }
}

/* Writes `value` to a block of the first `rows` rows. */
static void put(hid_t file, int group, enum kind kind, hsize_t rows, hsize_t column, hsize_t columns, int value, hid_t dxpl)
{
    char digits[16];
    sprintf(digits, "%d", value);
    for (int i = 0; i < SIDE * SIDE; i++) numbers[i] = value;
    for (int i = 0; i < SMALL_SIDE * SMALL_SIDE; i++) strings[i] = digits;
    hid_t dataset = CHECK(H5Dopen2(file, path_of(group, kind), P)), space = CHECK(H5Dget_space(dataset));
    CHECK(H5Sselect_hyperslab(space, H5S_SELECT_SET, DIMS(0, column), NULL, DIMS(rows, columns), NULL));
    if (kind == STRINGS) CHECK(H5Dwrite(dataset, text, space, space, dxpl, strings));
    else CHECK(H5Dwrite(dataset, H5T_NATIVE_INT, space, space, dxpl, numbers));
    CHECK(H5Sclose(space));
    CHECK(H5Dclose(dataset));
}

static void verify(hid_t file, int group, enum kind kind)
{
    hid_t dataset = CHECK(H5Dopen2(file, path_of(group, kind), P));
    int side = side_of(kind);
    if (kind == STRINGS) CHECK(H5Dread(dataset, text, H5S_ALL, H5S_ALL, P, strings));
    else CHECK(H5Dread(dataset, H5T_NATIVE_INT, H5S_ALL, H5S_ALL, P, numbers));
    for (int i = 0; i < side * side; i++) {
        int writer = i % side / (side / 4), is_new = i / side < side / 2 && writer < ranks;
        if (kind == STRINGS) numbers[i] = strings[i] ? atoi(strings[i]) : 0, free(strings[i]);
        EXPECT(numbers[i] == (is_new ? 10 + writer : group == 2 ? 5 : 0));
    }
    CHECK(H5Dclose(dataset));
}

static void copy_alone(hid_t file)
{
    hid_t own = CHECK(H5Fcreate("copy.h5", H5F_ACC_TRUNC, P, P));
    for (int group = 0; group < 3; group++) {
        CHECK(H5Ocopy(file, groups[group], own, groups[group], P, P));
        for (enum kind kind = 0; kind < KINDS; kind++) verify(own, group, kind);
    }
    CHECK(H5Fclose(own));
}

int main(void)
{
    start_ranks();
    CHECK(H5Tset_size(text = CHECK(H5Tcopy(H5T_C_S1)), H5T_VARIABLE));
    hid_t collective = check_transfer(H5FD_MPIO_COLLECTIVE);
    for (int round = 0; round < 2; round++) {
        if (round == 1) setenv("H5KEEL_STORAGE", "coherent", 1);
        if (rank == 0) {
            hid_t file = CHECK(H5Fcreate("original.h5", H5F_ACC_TRUNC, P, P));
            create_group(file, 0);
            CHECK(H5Fclose(file));
        }
        MPI_Barrier(MPI_COMM_WORLD);
        hid_t file = open_together("original.h5", H5F_ACC_RDWR);
        create_group(file, 1), create_group(file, 2);
        for (enum kind kind = 0; kind < KINDS; kind++) put(file, 2, kind, side_of(kind), 0, side_of(kind), 5, collective);
        for (int group = 0; group < 3; group++)
            for (enum kind kind = 0; kind < KINDS; kind++)
                put(file, group, kind, side_of(kind) / 2, rank * side_of(kind) / 4, side_of(kind) / 4, 10 + rank, P);
        MPI_Barrier(MPI_COMM_WORLD);
        if (rank == ranks - 1) copy_alone(file);
        MPI_Barrier(MPI_COMM_WORLD);
        CHECK(H5Fclose(file));
    }
    CHECK(H5Pclose(collective));
    return MPI_Finalize();
}
