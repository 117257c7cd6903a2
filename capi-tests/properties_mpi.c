/* A file access list keeps its own communicator and hints, and a printed error names its rank. ranks: 1 2 */
#include "check.h"

int main(int argc, char **argv)
{
    int rank, relation, found;
    char text[256], expected[32];
    MPI_Comm comm;
    MPI_Info info;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);

    hid_t list = CHECK(H5Pcreate(H5P_FILE_ACCESS));
    FAILS(H5Pget_fapl_mpio(list, &comm, &info));
    FAILS(H5Pset_fapl_mpio(list, MPI_COMM_NULL, MPI_INFO_NULL));
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    MPI_Info_create(&info);
    MPI_Info_set(info, "striping_factor", "8");
    CHECK(H5Pset_fapl_mpio(list, comm, info));
    MPI_Comm_free(&comm);
    MPI_Info_free(&info);

    hid_t copy = CHECK(H5Pcopy(list));
    CHECK(H5Pclose(list));
    EXPECT(H5Pget_driver(copy) == H5FD_MPIO);
    CHECK(H5Pget_fapl_mpio(copy, &comm, &info));
    MPI_Comm_compare(comm, MPI_COMM_WORLD, &relation);
    MPI_Info_get(info, "striping_factor", sizeof text - 1, text, &found);
    printf("congruent %d, hint %s\n", relation == MPI_CONGRUENT, found ? text : "lost");
    MPI_Comm_free(&comm);
    MPI_Info_free(&info);

    FILE *printed = tmpfile();
    CHECK(H5Eset_auto2(H5E_DEFAULT, NULL, NULL));
    EXPECT(H5Pclose(list) < 0);
    CHECK(H5Eprint2(H5E_DEFAULT, printed));
    rewind(printed);
    EXPECT(fgets(text, sizeof text, printed));
    sprintf(expected, ") MPI-process %d:\n", rank);
    EXPECT(strstr(text, "HDF5-DIAG: Error detected in HDF5 (") == text && strstr(text, expected));

    /* Many programs never close the list. */
    MPI_Finalize();
    return 0;
}
