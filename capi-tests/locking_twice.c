/* Whether a second opening of a file may have other settings for locks. That depends on the release.
 * stock: 2 */
#include "check.h"

/* The high bit of `choice` says whether to lock, and the low bit whether to do without where there are no locks. */
static hid_t open_with(int choice)
{
    hid_t file, fapl = CHECK(H5Pcreate(H5P_FILE_ACCESS));
    CHECK(H5Pset_file_locking(fapl, choice >> 1, choice & 1));
    H5E_BEGIN_TRY { file = H5Fopen("twice.h5", H5F_ACC_RDONLY, fapl); } H5E_END_TRY;
    CHECK(H5Pclose(fapl));
    return file;
}

int main(void)
{
    CHECK(H5Fclose(H5Fcreate("twice.h5", H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT)));
    for (int first = 0; first < 4; first++) {
        hid_t held = CHECK(open_with(first));
        for (int second = 0; second < 4; second++) {
            hid_t file = open_with(second);
            printf("%d then %d: %s\n", first, second, file < 0 ? "refused" : "opened");
            if (file >= 0) CHECK(H5Fclose(file));
        }
        CHECK(H5Fclose(held));
    }
    return 0;
}
