/* MPI-IO hints, alignment and MPI-IO storage change who writes and where, and never what is read.
 * ranks: 2 3
 */
#include "check.h"

enum { ROWS = 300, EACH = 70, ALIGNMENT = 8192 };

static int me, ranks;

static void write_and_read(const char *name, const char *const *hints)
{
    static int values[ROWS * EACH];
    MPI_Info info;
    MPI_Info_create(&info);
    for (; *hints; hints += 2) MPI_Info_set(info, hints[0], hints[1]);
    hid_t access = CHECK(H5Pcreate(H5P_FILE_ACCESS)), transfer = check_transfer(H5FD_MPIO_COLLECTIVE);
    CHECK(H5Pset_fapl_mpio(access, MPI_COMM_WORLD, info));
    CHECK(H5Pset_alignment(access, 1000, ALIGNMENT));
    MPI_Info_free(&info);
    hid_t in_file = CHECK(H5Screate_simple(2, DIMS(ROWS, EACH * ranks), NULL));
    hid_t in_memory = CHECK(H5Screate_simple(1, DIMS(ROWS * EACH), NULL));
    CHECK(H5Sselect_hyperslab(in_file, H5S_SELECT_SET, DIMS(0, EACH * me), NULL, DIMS(ROWS, EACH), NULL));

    for (int writing = 1; writing >= 0; writing--) {
        hid_t file = CHECK(writing ? H5Fcreate(name, H5F_ACC_TRUNC, H5P_DEFAULT, access) : H5Fopen(name, H5F_ACC_RDONLY, access));
        for (int chunked = 0; chunked < 2; chunked++) {
            const char *link = chunked ? "chunked" : "contiguous";
            hid_t creation = CHECK(H5Pcreate(H5P_DATASET_CREATE));
            if (chunked) CHECK(H5Pset_chunk(creation, 2, DIMS(100, 50)));
            hid_t dataset = CHECK(writing ? H5Dcreate2(file, link, H5T_NATIVE_INT, in_file, H5P_DEFAULT, creation, H5P_DEFAULT)
                                          : H5Dopen2(file, link, H5P_DEFAULT));
            for (int i = 0; i < ROWS * EACH; i++) values[i] = writing ? i * ranks + me : -1;
            CHECK(writing ? H5Dwrite(dataset, H5T_NATIVE_INT, in_memory, in_file, transfer, values)
                          : H5Dread(dataset, H5T_NATIVE_INT, in_memory, in_file, transfer, values));
            for (int i = 0; i < ROWS * EACH; i++) EXPECT(values[i] == i * ranks + me);
            haddr_t addr = H5Dget_offset(dataset);
            if (chunked) CHECK(H5Dget_chunk_info_by_coord(dataset, DIMS(100, 50), NULL, &addr, NULL));
            EXPECT(addr % ALIGNMENT == 0);
            CHECK(H5Dclose(dataset));
            CHECK(H5Pclose(creation));
        }
        CHECK(H5Fclose(file));
    }
    CHECK(H5Pclose(access));
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &me);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    write_and_read("striped.h5", (const char *[]){"striping_factor", "2", "striping_unit", "65536", NULL});
    write_and_read("buffered.h5", (const char *[]){"cb_nodes", "1", "cb_buffer_size", "10000", NULL});
    write_and_read("everywhere.h5", (const char *[]){"stripe_width", "-1", "cb_config_list", "*:*", NULL});
    write_and_read("through_mpi.h5", (const char *[]){"H5KEEL_STORAGE", "mpiio", "striping_factor", "-1", NULL});
    return MPI_Finalize();
}
