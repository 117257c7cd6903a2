/* The ranks of a parallel file follow its external links alone, each another, and all together.
 * ranks: 1 2 3
 * only: h5keel */
#include "cause.h"
#include "parallel.h"

static const char *named(const char *pattern, int part)
{
    static char names[2][32];
    static int last;
    snprintf(names[last ^= 1], sizeof *names, pattern, part);
    return names[last];
}

static void expect_value(hid_t head, const char *path, hid_t dapl, hid_t dxpl, int expected)
{
    int found;
    hid_t dataset = CHECK(H5Dopen2(head, path, dapl));
    CHECK(H5Dread(dataset, H5T_NATIVE_INT, H5S_ALL, H5S_ALL, dxpl, &found));
    EXPECT(found == expected);
    CHECK(H5Dclose(dataset));
}

static hid_t create(hid_t where, const char *path, int value)
{
    hid_t space = CHECK(H5Screate(H5S_SCALAR));
    hid_t dataset = CHECK(H5Dcreate2(where, path, H5T_NATIVE_INT, space, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT));
    CHECK(H5Dwrite(dataset, H5T_NATIVE_INT, H5S_ALL, H5S_ALL, H5P_DEFAULT, &value));
    return dataset;
}

static void add_link(hid_t file, const char *name, const char *target)
{
    CHECK(H5Lcreate_external(target, "/", file, name, H5P_DEFAULT, H5P_DEFAULT));
}

int main(void)
{
    const hid_t P = H5P_DEFAULT;
    start_ranks();
    int is_last = rank == ranks - 1;
    hid_t together = check_transfer(H5FD_MPIO_COLLECTIVE), head = open_together("head.h5", H5F_ACC_TRUNC);
    for (int part = 0; part < ranks; part++) {
        hid_t file = open_together(named("part%d.h5", part), H5F_ACC_TRUNC);
        CHECK(H5Dclose(create(file, "u", 10 + part)));
        if (part > 0) add_link(file, "first", "part0.h5");
        CHECK(H5Fclose(file));
        add_link(head, named("%d", part), named("part%d.h5", part));
    }
    CHECK(H5Fclose(head));

    head = open_together("head.h5", H5F_ACC_RDONLY);
    expect_value(head, named("%d/u", rank), P, together, 10 + rank);
    for (int part = 0; part <= rank; part++) expect_value(head, named("%d/u", part), P, P, 10 + part);
    if (rank > 0) expect_value(head, named("%d/first/u", rank), P, P, 10);
    if (is_last) EXPECT(H5Oexists_by_name(head, "0/u", P) > 0 && H5Lexists(head, "0/absent", P) == 0);

    /* A list that names the ranks has them open the file together. */
    hid_t explicit = CHECK(H5Pcreate(H5P_DATASET_ACCESS)), fapl = check_parallel_access(MPI_COMM_WORLD);
    H5D_mpio_actual_io_mode_t mode;
    CHECK(H5Pset_elink_fapl(explicit, fapl));
    expect_value(head, "0/u", explicit, together, 10);
    CHECK(H5Pget_mpio_actual_io_mode(together, &mode)), EXPECT(mode == H5D_MPIO_CONTIGUOUS_COLLECTIVE);
    CHECK(H5Fclose(head));

    /* From a file that is open to write, one rank may go alone if it asks only to read. */
    head = open_together("head.h5", H5F_ACC_RDWR);
    hid_t reading = CHECK(H5Pcreate(H5P_DATASET_ACCESS));
    CHECK(H5Pset_elink_acc_flags(reading, H5F_ACC_RDONLY));
    if (is_last) expect_value(head, "0/u", reading, P, 10);
    MPI_Barrier(MPI_COMM_WORLD);

    /* With the right to write, it goes alone once the others are in a collective call on the link's file. They may be
     * ahead by a new object, and one of them may have failed. */
    if (is_last) expect_value(head, "0/u", P, P, 10), expect_value(head, "0/u", P, P, 10);
    hid_t here = create(head, "here", 60);
    CHECK(H5Fflush(head, H5F_SCOPE_LOCAL));
    if (rank == 0) CHECK(H5Dclose(create(head, "0/lone", 70)));
    FAILS_WITH("null pointer", H5Dread(here, H5T_NATIVE_INT, H5S_ALL, H5S_ALL, together, is_last ? NULL : &(int){0}));
    CHECK(H5Dclose(here));

    /* Each holds two objects through a link of its own, and then all through the same. */
    hid_t one = create(head, named("%d/own", rank), 20 + rank), two = create(head, named("%d/more", rank), 30 + rank);
    CHECK(H5Dclose(one)), CHECK(H5Dclose(two));
    MPI_Barrier(MPI_COMM_WORLD);
    one = create(head, "0/common", 40), two = create(head, "0/second", 50);
    CHECK(H5Dclose(one)), CHECK(H5Dclose(two));

    add_link(head, "nowhere", "absent");
    FAILS_WITH("absent", H5Dopen2(head, "nowhere/u", P));
    if (is_last) FAILS_WITH("absent", H5Dopen2(head, "nowhere/u", reading));
    CHECK(H5Ldelete(head, "nowhere", P));
    if (rank == 0) expect_value(head, "0/lone", P, P, 70);
    CHECK(H5Fclose(head));

    head = open_together("head.h5", H5F_ACC_RDONLY);
    for (int part = 0; part < ranks; part++) {
        expect_value(head, named("%d/own", part), P, P, 20 + part);
        expect_value(head, named("%d/more", part), P, P, 30 + part);
    }
    expect_value(head, "0/common", P, P, 40), expect_value(head, "0/second", P, P, 50);
    CHECK(H5Fclose(head)), CHECK(H5Pclose(explicit)), CHECK(H5Pclose(fapl));
    return MPI_Finalize();
}
