/* members DRIVER FORMAT FIRST COUNT [WRITES]: checks a file's first steps, and adds some, with a flush between them.
 * FIRST is 0 to create the file, and -N if there are N whole steps and perhaps parts of later ones.
 * FORMAT is old or new. The program prints a line for each flush, and is killed in place of the write after WRITES. */
#define _GNU_SOURCE
#include "../../capi-tests/members.h"
#include <sys/syscall.h>
#include <unistd.h>

static long writes_left = -1;

ssize_t pwrite64(int fd, const void *bytes, size_t len, off64_t offset)
{
    if (writes_left-- == 0) _exit(9);
    return syscall(SYS_pwrite64, fd, bytes, len, offset);
}

int ftruncate64(int fd, off64_t len)
{
    if (writes_left-- == 0) _exit(9);
    return (int)syscall(SYS_ftruncate, fd, len);
}

int main(int argc, char **argv)
{
    EXPECT(argc >= 5);
    int first = atoi(argv[3]), count = atoi(argv[4]);
    hid_t list = member_access(argv[1]);
    if (argc > 5) writes_left = atol(argv[5]);
    if (!strcmp(argv[2], "new")) CHECK(H5Pset_libver_bounds(list, H5F_LIBVER_V18, H5F_LIBVER_LATEST));
    hid_t file = CHECK(first ? H5Fopen(member_name(list), count ? H5F_ACC_RDWR : H5F_ACC_RDONLY, list)
                             : H5Fcreate(member_name(list), H5F_ACC_TRUNC, P, list));
    int found = check_steps(file, abs(first));
    EXPECT(first < 0 || found == first);
    for (int step = found; step < found + count; step++) {
        if (step > found) CHECK(H5Fflush(file, H5F_SCOPE_LOCAL)), puts("flushed"), fflush(stdout);
        add_step(file, step);
    }
    EXPECT(check_steps(file, first < 0 ? -first : first + count) == found + count);
    return H5Fclose(file) < 0 || H5Pclose(list) < 0;
}
