/* The settings of the onion, splitter and S3 drivers are kept and given back. No file is opened. stock: 2 */
#include "check.h"

static void onion(hid_t list)
{
    H5FD_onion_fapl_info_t given = {1, H5P_DEFAULT, 4096, H5FD_ONION_STORE_TARGET_ONION, 7, 1, 0, "a comment"}, got;
    FAILS(H5Pget_fapl_onion(list, &got));
    CHECK(H5Pset_fapl_onion(list, &given)), CHECK(H5Pget_fapl_onion(list, &got));
    SHOW(H5Pget_driver(list) == H5FD_ONION), SHOW(got.backing_fapl_id), SHOW(got.page_size), SHOW(got.revision_num);
    puts(got.comment);
    given.page_size = 1000;
    FAILS(H5Pset_fapl_onion(list, &given));
    FAILS(H5Pset_fapl_onion(list, NULL));
}

static void splitter(hid_t list)
{
    hid_t inner = H5Pcreate(H5P_FILE_ACCESS);
    CHECK(H5Pset_fapl_stdio(inner));
    H5FD_splitter_vfd_config_t given = {H5FD_SPLITTER_MAGIC, 1, inner, H5P_DEFAULT, "copy", "log", 1}, got = {0};
    CHECK(H5Pset_fapl_splitter(list, &given)), CHECK(H5Pclose(inner));
    FAILS(H5Pget_fapl_splitter(list, &got));
    got.magic = given.magic, got.version = given.version;
    CHECK(H5Pget_fapl_splitter(list, &got));
    SHOW(H5Pget_driver(list) == H5FD_SPLITTER), SHOW(got.ignore_wo_errs), puts(got.wo_path), puts(got.log_file_path);
    SHOW(H5Pget_driver(got.rw_fapl_id) == H5FD_STDIO), SHOW(H5Pget_driver(got.wo_fapl_id) == H5FD_SEC2);
    CHECK(H5Pclose(got.rw_fapl_id)), CHECK(H5Pclose(got.wo_fapl_id));
}

static void show_ros3(hid_t list)
{
    char token[6] = "", endpoint[32] = "";
    size_t block, cache;
    bool locks;
    H5FD_ros3_fapl_t got;
    CHECK(H5Pget_fapl_ros3(list, &got)), CHECK(H5Pget_fapl_ros3_block_caching(list, &block, &cache, &locks));
    CHECK(H5Pget_fapl_ros3_token(list, sizeof token, token));
    CHECK(H5Pget_fapl_ros3_endpoint(list, sizeof endpoint, endpoint));
    printf("%s, %s, %s, %zu %zu %d\n", got.aws_region, token, endpoint, block, cache, locks);
}

static void ros3(hid_t list)
{
    FAILS(H5Pset_fapl_ros3_token(list, "early"));
    CHECK(H5Pset_fapl_ros3(list, &(H5FD_ros3_fapl_t){1, 0, "a region", "", ""}));
    /* Stock crashes if it is asked for a token that was never set. */
    CHECK(H5Pset_fapl_ros3_token(list, "longer than its buffer")), CHECK(H5Pset_fapl_ros3_endpoint(list, "a place"));
    show_ros3(list);
    CHECK(H5Pset_fapl_ros3_block_caching(list, 4096, 65536, 0));
    hid_t copy = CHECK(H5Pcopy(list));
    CHECK(H5Pset_fapl_ros3_token(list, "other"));
    show_ros3(copy), show_ros3(list);
}

int main(void)
{
    hid_t list = H5Pcreate(H5P_FILE_ACCESS);
    onion(list), splitter(list), ros3(list);
    return H5Pclose(list);
}
