/* A program writes its user block through the MPI_File that H5Fget_vfd_handle gives. On NFS, MPI-IO locks the range
 * first, and must not wait for a lock of the library's own.
 */
#include "ranges.h"

int main(void)
{
    static const char header[8] = "a header";
    start_ranks();
    hid_t fapl = check_parallel_access(MPI_COMM_WORLD), fcpl = CHECK(H5Pcreate(H5P_FILE_CREATE));
    CHECK(H5Pset_userblock(fcpl, 512));
    hid_t file = CHECK(H5Fcreate("block.h5", H5F_ACC_TRUNC, fcpl, fapl));
    MPI_File *handle;
    CHECK(H5Fget_vfd_handle(file, fapl, (void **)&handle));
    EXPECT(MPI_File_write_at(*handle, sizeof header * rank, header, sizeof header, MPI_BYTE, MPI_STATUS_IGNORE) == MPI_SUCCESS);
    CHECK(H5Fclose(file));
    CHECK(H5Pclose(fcpl));
    CHECK(H5Pclose(fapl));
    return MPI_Finalize();
}
