/* What lies behind an external link stays open until the program closes it, whatever the close degree of the link's file. */
#include "check.h"

static void follow(H5F_close_degree_t degree, int is_in_link_list)
{
    int value = 0;
    hid_t fapl = CHECK(H5Pcreate(H5P_FILE_ACCESS)), lapl = CHECK(H5Pcreate(H5P_LINK_ACCESS));
    CHECK(H5Pset_fclose_degree(fapl, degree));
    if (is_in_link_list) CHECK(H5Pset_elink_fapl(lapl, fapl));
    hid_t head = CHECK(H5Fopen("head.h5", H5F_ACC_RDWR, fapl));
    hid_t group = CHECK(H5Oopen(head, "part", lapl)), dataset = CHECK(H5Dopen2(group, "count", H5P_DEFAULT));
    CHECK(H5Fclose(CHECK(H5Iget_file_id(group))));
    CHECK(H5Fclose(CHECK(H5Fopen("part.h5", H5F_ACC_RDWR, H5P_DEFAULT))));
    CHECK(H5Fclose(head));

    CHECK(H5Dread(dataset, H5T_NATIVE_INT, H5S_ALL, H5S_ALL, H5P_DEFAULT, &value));
    SHOW(value++);
    CHECK(H5Dwrite(dataset, H5T_NATIVE_INT, H5S_ALL, H5S_ALL, H5P_DEFAULT, &value));
    CHECK(H5Dclose(dataset)), CHECK(H5Gclose(group)), CHECK(H5Pclose(lapl)), CHECK(H5Pclose(fapl));
    SHOW(H5Fget_obj_count(H5F_OBJ_ALL, H5F_OBJ_ALL));
}

int main(void)
{
    hid_t file = CHECK(H5Fcreate("part.h5", H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT)), space = CHECK(H5Screate(H5S_SCALAR));
    hid_t dataset = CHECK(H5Dcreate2(file, "count", H5T_NATIVE_INT, space, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT));
    CHECK(H5Dwrite(dataset, H5T_NATIVE_INT, H5S_ALL, H5S_ALL, H5P_DEFAULT, &(int){7}));
    CHECK(H5Dclose(dataset)), CHECK(H5Fclose(file));
    file = CHECK(H5Fcreate("head.h5", H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT));
    CHECK(H5Lcreate_external("part.h5", "/", file, "part", H5P_DEFAULT, H5P_DEFAULT));
    CHECK(H5Fclose(file));
    for (int degree = H5F_CLOSE_DEFAULT; degree <= H5F_CLOSE_STRONG; degree++) follow(degree, 0), follow(degree, 1);
    return 0;
}
