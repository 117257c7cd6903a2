/* The size of a page buffer is checked against the file's page size, and rounded to it.
 * stock: 2 */
#include "check.h"
#include <unistd.h>

enum { PAGE = 16384 };

static hid_t with_buffer(size_t size)
{
    hid_t fapl = CHECK(H5Pcreate(H5P_FILE_ACCESS));
    CHECK(H5Pset_page_buffer_size(fapl, size, 0, 0));
    return fapl;
}

/* Closes the file. */
static size_t buffer_of(hid_t file)
{
    size_t size;
    hid_t fapl = CHECK(H5Fget_access_plist(file));
    CHECK(H5Pget_page_buffer_size(fapl, &size, NULL, NULL));
    CHECK(H5Pclose(fapl));
    CHECK(H5Fclose(file));
    return size;
}

int main(void)
{
    hsize_t page;
    hid_t paged = CHECK(H5Pcreate(H5P_FILE_CREATE));
    CHECK(H5Pset_file_space_strategy(paged, H5F_FSPACE_STRATEGY_PAGE, 1, 1));
    CHECK(H5Pset_file_space_page_size(paged, PAGE));

    EXPECT(buffer_of(H5Fcreate("paged.h5", H5F_ACC_TRUNC, paged, with_buffer(3 * PAGE + 1))) == 3 * PAGE);
    FAILS(H5Fcreate("refused.h5", H5F_ACC_TRUNC, paged, with_buffer(PAGE - 1)));
    FAILS(H5Fcreate("refused.h5", H5F_ACC_TRUNC, H5P_DEFAULT, with_buffer(PAGE)));
    unlink("refused.h5");

    EXPECT(buffer_of(H5Fopen("paged.h5", H5F_ACC_RDONLY, with_buffer(2 * PAGE - 1))) == PAGE);
    EXPECT(buffer_of(H5Fopen("paged.h5", H5F_ACC_RDWR, with_buffer(PAGE - 1))) == PAGE);
    hid_t file = CHECK(H5Fopen("paged.h5", H5F_ACC_RDONLY, H5P_DEFAULT));
    CHECK(H5Pget_file_space_page_size(H5Fget_create_plist(file), &page));
    EXPECT(page == PAGE && buffer_of(file) == 0);

    CHECK(H5Fclose(H5Fcreate("plain.h5", H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT)));
    CHECK(H5Fclose(H5Fopen("plain.h5", H5F_ACC_RDONLY, with_buffer(100))));
    return 0;
}
