/* Opening one object, or one attribute, among very many reads a small part of the file. only: h5keel */
#define _GNU_SOURCE
#include "check.h"
#include <sys/syscall.h>
#include <unistd.h>

#define P H5P_DEFAULT

enum { LINKS = 12000, ATTRIBUTES = 4000 };

static size_t bytes_read;

/* It takes the place of the C library's. */
ssize_t pread64(int descriptor, void *buffer, size_t size, off64_t offset)
{
    bytes_read += size;
    return syscall(SYS_pread64, descriptor, buffer, size, offset);
}

/* Long, so that few make a large file. */
static const char *name(int number)
{
    static char text[1024];
    return sprintf(text, "%01000d", number), text;
}

int main(void)
{
    hid_t file = CHECK(H5Fcreate("many", H5F_ACC_TRUNC, P, P)), space = H5Screate(H5S_SCALAR);
    for (int i = 0; i < LINKS; i++) CHECK(H5Gclose(H5Gcreate2(file, name(i), P, P, P)));
    for (int i = 0; i < ATTRIBUTES; i++) CHECK(H5Aclose(H5Acreate2(file, name(i), H5T_NATIVE_INT, space, P, P)));
    CHECK(H5Fclose(file));

    for (int writes = 0; writes < 2; writes++) {
        hsize_t size;
        H5G_info_t info;
        bytes_read = 0;
        file = CHECK(H5Fopen("many", writes ? H5F_ACC_RDWR : H5F_ACC_RDONLY, P));
        CHECK(H5Gclose(H5Gopen2(file, name(LINKS / 3), P))), CHECK(H5Aclose(H5Aopen(file, name(ATTRIBUTES / 3), P)));
        EXPECT(H5Lexists(file, "absent", P) == 0);
        CHECK(H5Gget_info(file, &info)), EXPECT(info.nlinks == LINKS);
        if (writes) CHECK(H5Gclose(H5Gcreate2(file, "one more", P, P, P)));
        CHECK(H5Fget_filesize(file, &size)), CHECK(H5Fclose(file));
        printf("%zu of %llu bytes\n", bytes_read, (unsigned long long)size);
        EXPECT(bytes_read > 0 && bytes_read < size / 16);
    }
    return remove("many");
}
