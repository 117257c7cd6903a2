/* Each driver that is not built can be chosen, and opening a file with it fails by name. only: h5keel */
#include "cause.h"
#include <unistd.h>

#define P H5P_DEFAULT

/* Stock declares these only where it was built with them, so our headers leave them out. */
typedef struct { int32_t version; char node[129]; int32_t port; char user[129], tickets[129]; int32_t buffer; } hdfs_t;
typedef struct { uint32_t magic, version; int port; char address[46]; } mirror_t;
herr_t H5Pset_fapl_hdfs(hid_t, hdfs_t *), H5Pget_fapl_hdfs(hid_t, hdfs_t *);
herr_t H5Pset_fapl_mirror(hid_t, mirror_t *), H5Pget_fapl_mirror(hid_t, mirror_t *);
herr_t H5Pset_fapl_direct(hid_t, size_t, size_t, size_t);

#define REFUSED(name, choice) \
    do { \
        CHECK(choice); \
        FAILS_WITH(name, H5Fcreate("new", H5F_ACC_TRUNC, P, list)); \
        FAILS_WITH(name, H5Fopen("plain.h5", H5F_ACC_RDONLY, list)); \
        EXPECT(access("new", F_OK) < 0); \
    } while (0)

int main(void)
{
    hid_t list = H5Pcreate(H5P_FILE_ACCESS);
    CHECK(H5Fclose(H5Fcreate("plain.h5", H5F_ACC_TRUNC, P, P)));
    REFUSED("log", H5Pset_fapl_log(list, NULL, 0, 0));
    REFUSED("direct", H5Pset_fapl_direct(list, 0, 0, 0));
    REFUSED("ros3", H5Pset_fapl_ros3(list, &(H5FD_ros3_fapl_t){.version = 1}));
    REFUSED("onion", H5Pset_fapl_onion(list, &(H5FD_onion_fapl_info_t){.version = 1, .page_size = 512}));
    REFUSED("splitter", H5Pset_fapl_splitter(list, &(H5FD_splitter_vfd_config_t){H5FD_SPLITTER_MAGIC, 1}));

    hid_t creation = H5Pcreate(H5P_FILE_CREATE), members = H5Pcreate(H5P_FILE_ACCESS);
    CHECK(H5Pset_fapl_split(members, NULL, list, NULL, P));
    FAILS_WITH("a member with a driver other than", H5Fcreate("new", H5F_ACC_TRUNC, P, members));
    CHECK(H5Pset_fapl_split(members, "%s%n", P, NULL, P));
    FAILS_WITH("no other conversion", H5Fcreate("new", H5F_ACC_TRUNC, P, members));
    CHECK(H5Pset_userblock(creation, 512)), CHECK(H5Pset_fapl_family(members, 1 << 20, P));
    FAILS_WITH("user block", H5Fcreate("new%d", H5F_ACC_TRUNC, creation, members));

    hdfs_t hdfs;
    REFUSED("hdfs", H5Pset_fapl_hdfs(list, &(hdfs_t){.version = 1, .user = "someone", .buffer = 2048}));
    CHECK(H5Pget_fapl_hdfs(list, &hdfs)), EXPECT(!strcmp(hdfs.user, "someone") && hdfs.buffer == 2048);

    mirror_t mirror;
    REFUSED("mirror", H5Pset_fapl_mirror(list, &(mirror_t){0xF8DD514C, 1, 0, "none"}));
    CHECK(H5Pget_fapl_mirror(list, &mirror)), EXPECT(!strcmp(mirror.address, "none"));
    FAILS_WITH("hdfs", H5Pget_fapl_hdfs(list, &hdfs));

    /* Programs fetch the defaults, change some, and set them. */
    H5FD_subfiling_config_t subfiling, again;
    H5FD_ioc_config_t ioc;
    CHECK(H5Pget_fapl_subfiling(list, &subfiling)), CHECK(H5Pget_fapl_ioc(subfiling.ioc_fapl_id, &ioc));
    EXPECT(subfiling.magic == H5FD_SUBFILING_FAPL_MAGIC && subfiling.shared_cfg.stripe_size == H5FD_SUBFILING_DEFAULT_STRIPE_SIZE);
    EXPECT(ioc.magic == H5FD_IOC_FAPL_MAGIC && ioc.thread_pool_size == H5FD_IOC_DEFAULT_THREAD_POOL_SIZE);
    subfiling.shared_cfg.stripe_count = 3, ioc.thread_pool_size = 9;
    CHECK(H5Pset_fapl_ioc(subfiling.ioc_fapl_id, &ioc));
    CHECK(H5Pset_fapl_subfiling(list, &subfiling)), EXPECT(H5Pget_driver(list) == H5FD_SUBFILING);
    CHECK(H5Pclose(subfiling.ioc_fapl_id)), CHECK(H5Pget_fapl_subfiling(list, &again));
    CHECK(H5Pget_fapl_ioc(again.ioc_fapl_id, &ioc)), EXPECT(again.shared_cfg.stripe_count == 3 && ioc.thread_pool_size == 9);
    /* subfiling.c has the file that this list gives once MPI runs. */
    REFUSED("MPI", H5Pset_fapl_subfiling(list, NULL));
    REFUSED("ioc", H5Pset_fapl_ioc(list, NULL));
    return H5Pclose(list);
}
