/* The library reports the release that its headers present. */
#include "check.h"

int main(void)
{
    unsigned major, minor, release;
    CHECK(H5get_libversion(&major, &minor, &release));
    EXPECT(major == H5_VERS_MAJOR && minor == H5_VERS_MINOR && release == H5_VERS_RELEASE);
    SHOW(H5_VERSION_GE(1, 10, 0));
    SHOW(H5_VERSION_LE(1, 8, 23));
    FAILS(H5Sclose(H5I_INVALID_HID));
    return 0;
}
