/* Everything in which h5keel depends on the width of MPI's handles, or on the value of one of its constants. */
#include "check.h"

int main(void)
{
    int rank, relation, found;
    char value[8];
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);

    /* Each handle has a neighbour, which too wide a store would overwrite. */
    MPI_Comm comms[2] = {MPI_COMM_SELF, MPI_COMM_SELF};
    MPI_Info hints, infos[2] = {MPI_INFO_ENV, MPI_INFO_ENV};
    hid_t access = CHECK(H5Pcreate(H5P_FILE_ACCESS));
    CHECK(H5Pget_mpi_params(access, comms, infos));
    EXPECT(comms[0] == MPI_COMM_NULL && infos[0] == MPI_INFO_NULL);
    H5E_BEGIN_TRY { EXPECT(H5Pset_fapl_mpio(access, MPI_COMM_NULL, MPI_INFO_NULL) < 0); }
    H5E_END_TRY

    MPI_Info_create(&hints);
    MPI_Info_set(hints, "colour", "blue");
    CHECK(H5Pset_fapl_mpio(access, MPI_COMM_WORLD, hints));
    MPI_Info_free(&hints);
    CHECK(H5Pget_fapl_mpio(access, comms, infos));
    EXPECT(comms[1] == MPI_COMM_SELF && infos[1] == MPI_INFO_ENV);
    MPI_Comm_compare(comms[0], MPI_COMM_WORLD, &relation);
    MPI_Info_get(infos[0], "colour", sizeof value - 1, value, &found);
    EXPECT(relation == MPI_CONGRUENT && found && strcmp(value, "blue") == 0);

    /* Lists are equal if their communicators are congruent. */
    hid_t other = CHECK(H5Pcreate(H5P_FILE_ACCESS));
    CHECK(H5Pset_fapl_mpio(other, comms[0], infos[0]));
    EXPECT(H5Pequal(access, other) > 0);
    CHECK(H5Pset_fapl_mpio(other, MPI_COMM_SELF, infos[0]));
    EXPECT(H5Pequal(access, other) == 0);
    MPI_Comm_free(comms);
    MPI_Info_free(infos);

    hid_t file = CHECK(H5Fcreate("handles.h5", H5F_ACC_EXCL, H5P_DEFAULT, access));
    CHECK(H5Fclose(file));
    for (int writes = 0; writes < 2; writes++) {
        MPI_File *handle;
        int mode;
        file = CHECK(H5Fopen("handles.h5", writes ? H5F_ACC_RDWR : H5F_ACC_RDONLY, access));
        CHECK(H5Fget_vfd_handle(file, H5P_DEFAULT, (void **)&handle));
        MPI_File_get_amode(*handle, &mode);
        EXPECT(mode == (writes ? MPI_MODE_RDWR : MPI_MODE_RDONLY));
        CHECK(H5Fclose(file));
    }

    /* MPI_Finalize is to close this one. */
    file = CHECK(H5Fopen("handles.h5", H5F_ACC_RDWR, access));
    CHECK(H5Gcreate2(file, "left open", H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT));
    return MPI_Finalize();
}
