/* A program that asks for subfiling gets one ordinary parallel file, and is told so once.
 * ranks: 1 3
 * only: h5keel */
#include "parallel.h"
#include <H5FDioc.h>
#include <H5FDsubfiling.h>
#include <glob.h>
#include <unistd.h>

static void write_and_read(const char *name, hid_t fapl, int me, int members)
{
    int found[3];
    hid_t file = CHECK(H5Fcreate(name, H5F_ACC_TRUNC, H5P_DEFAULT, fapl)), space = H5Screate_simple(1, DIMS(members), NULL);
    hid_t dataset = CHECK(H5Dcreate2(file, "x", H5T_NATIVE_INT, space, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT));
    CHECK(H5Sselect_elements(space, H5S_SELECT_SET, 1, DIMS(me)));
    CHECK(H5Dwrite(dataset, H5T_NATIVE_INT, H5S_BLOCK, space, check_transfer(H5FD_MPIO_COLLECTIVE), &(int){me + 1}));
    CHECK(H5Dclose(dataset)), CHECK(H5Fclose(file));

    EXPECT(H5Fis_accessible(name, fapl) > 0);
    file = CHECK(H5Fopen(name, H5F_ACC_RDONLY, fapl)), dataset = CHECK(H5Dopen2(file, "x", H5P_DEFAULT));
    CHECK(H5Dread(dataset, H5T_NATIVE_INT, H5S_ALL, H5S_ALL, H5P_DEFAULT, found));
    for (int i = 0; i < members; i++) EXPECT(found[i] == i + 1);
    CHECK(H5Dclose(dataset)), CHECK(H5Fclose(file));
}

int main(void)
{
    char name[32], log[4096] = "";
    start_ranks();
    FILE *captured = tmpfile();
    int saved = dup(2);
    hid_t world = H5Pcreate(H5P_FILE_ACCESS), self = H5Pcreate(H5P_FILE_ACCESS);
    CHECK(H5Pset_fapl_subfiling(world, NULL));
    CHECK(H5Pset_mpi_params(self, MPI_COMM_SELF, MPI_INFO_NULL)), CHECK(H5Pset_fapl_subfiling(self, NULL));

    CHECK(dup2(fileno(captured), 2));
    write_and_read("all.h5", world, rank, ranks);
    snprintf(name, sizeof name, "own%d.h5", rank);
    write_and_read(name, self, 0, 1);
    CHECK(dup2(saved, 2));
    CHECK(pread(fileno(captured), log, sizeof log - 1, 0));
    const char *line = strstr(log, "one ordinary file");
    EXPECT(rank ? !line : line && !strstr(line + 1, "one ordinary file"));

    write_and_read("deleted", world, rank, ranks);
    CHECK(H5Fdelete("deleted", world));
    glob_t all;
    EXPECT(glob("*", 0, NULL, &all) == 0 && all.gl_pathc == 1 + (size_t)ranks);
    CHECK(H5Pclose(world)), CHECK(H5Pclose(self));
    return MPI_Finalize();
}
