/* H5FDdriver_query gives the features of each driver. */
#include "check.h"

static unsigned long features(hid_t driver)
{
    unsigned long flags = ~0UL;
    CHECK(H5FDdriver_query(driver, &flags));
    return flags;
}

int main(void)
{
    unsigned long flags;
    MPI_Init(NULL, NULL);
    SHOW(features(H5FD_SEC2)), SHOW(features(H5FD_STDIO)), SHOW(features(H5FD_CORE));
    SHOW(features(H5FD_LOG)), SHOW(features(H5FD_FAMILY)), SHOW(features(H5FD_MULTI));

    hid_t fapl = check_parallel_access(MPI_COMM_WORLD);
    /* Releases differ in this bit. */
    SHOW(features(H5Pget_driver(fapl)) & ~H5FD_FEAT_ALLOCATE_EARLY);
    FAILS(H5FDdriver_query(fapl, &flags));
    FAILS(H5FDdriver_query(H5FD_SEC2, NULL));
    CHECK(H5Pclose(fapl));
    return MPI_Finalize();
}
