/* walk content|storage FILE...: lists what each file holds, and perhaps how it is stored, in FILE.txt. */
#include "../../capi-tests/walk.h"
#include "each_file.h"

static int walk_file(const char *name)
{
    H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
    hid_t file = H5Fopen(name, H5F_ACC_RDONLY, H5P_DEFAULT);
    if (file < 0) return puts("cannot be opened") < 0;
    walk(file);
    return H5Fclose(file) < 0;
}

int main(int argc, char **argv)
{
    walk_storage = !strcmp(argv[1], "storage");
    return each_file(argv + 2, walk_file);
}
