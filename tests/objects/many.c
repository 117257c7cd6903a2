/* many links|attributes make|find|list COUNT FILE: one object with many members. Prints the processor time in
 * seconds and the growth of peak memory in kB. "find" looks up 100,000 names; "list" fetches each by its index. */
#include "../../capi-tests/check.h"
#include <sys/resource.h>
#include <time.h>

#define P H5P_DEFAULT

static long peak(void)
{
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_maxrss;
}

int main(int argc, char **argv)
{
    int links = argv[1][0] == 'l', job = argv[2][0], count = atoi(argv[3]);
    char name[32];
    hid_t fapl = H5Pcreate(H5P_FILE_ACCESS), space = H5Screate(H5S_SCALAR), id;
    CHECK(H5Pset_libver_bounds(fapl, H5F_LIBVER_V18, H5F_LIBVER_V18));
    long before = peak();
    clock_t start = clock();
    hid_t file = CHECK(job == 'm' ? H5Fcreate(argv[4], H5F_ACC_TRUNC, P, fapl) : H5Fopen(argv[4], H5F_ACC_RDONLY, fapl));
    if (job == 'm') CHECK(H5Gclose(H5Gcreate2(file, "target", P, P, P)));
    for (int i = 0; i < (job == 'f' ? 100000 : count); i++) {
        sprintf(name, "member%08d", job == 'f' ? (int)(i * 7919L % count) : i);
        if (job == 'f') EXPECT((links ? H5Lexists(file, name, P) : H5Aexists(file, name)) > 0);
        else if (job == 'l') {
            char found[32];
            CHECK((links ? H5Lget_name_by_idx : H5Aget_name_by_idx)(file, ".", H5_INDEX_NAME, H5_ITER_INC, i, found, 32, P));
            EXPECT(!strcmp(found, name));
        } else if (links) CHECK(H5Lcreate_hard(file, "target", file, name, P, P));
        else {
            id = CHECK(H5Acreate2(file, name, H5T_NATIVE_INT, space, P, P));
            CHECK(H5Awrite(id, H5T_NATIVE_INT, &i)), CHECK(H5Aclose(id));
        }
    }
    CHECK(H5Fclose(file));
    return printf("%.4f s %ld kB\n", (double)(clock() - start) / CLOCKS_PER_SEC, peak() - before) < 0;
}
