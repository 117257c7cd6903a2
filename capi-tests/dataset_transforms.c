/* Data transforms on the way in and out, in integers, doubles and long doubles. */
#include "check.h"

int main(void)
{
    const char *expressions[] = {"(5/9.0)*(x-32)", "x/2*3", "5/9*x + 1", "-x", "x*x - y/ (x+100)", "2 - -3*v",
                                 "1.5e-1*x+1E+1", "7"};
    const int given[] = {-40, 0, 7, 33, 212};
    hid_t file = CHECK(H5Fcreate("transforms.h5", H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT));
    hid_t space = CHECK(H5Screate_simple(1, DIMS(5), NULL)), dxpl = CHECK(H5Pcreate(H5P_DATASET_XFER));
    for (size_t n = 0; n < sizeof expressions / sizeof *expressions; n++) {
        double found[5];
        short narrow[5];
        long double wide[5];
        hid_t dataset = CHECK(H5Dcreate2(file, (char[]){'a' + n, 0}, H5T_IEEE_F32BE, space, H5P_DEFAULT, H5P_DEFAULT,
                                         H5P_DEFAULT));
        CHECK(H5Pset_data_transform(dxpl, expressions[n]));
        CHECK(H5Dwrite(dataset, H5T_NATIVE_INT, H5S_ALL, H5S_ALL, H5P_DEFAULT, given));
        CHECK(H5Dread(dataset, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, dxpl, found));
        CHECK(H5Dread(dataset, H5T_NATIVE_SHORT, H5S_ALL, H5S_ALL, dxpl, narrow));
        CHECK(H5Dread(dataset, H5T_NATIVE_LDOUBLE, H5S_ALL, H5S_ALL, dxpl, wide));
        for (int i = 0; i < 5; i++)
            printf("%s of %d: %.12g, %d, %La\n", expressions[n], given[i], found[i], narrow[i], wide[i]);
        CHECK(H5Dwrite(dataset, H5T_NATIVE_INT, H5S_ALL, H5S_ALL, dxpl, given));
        CHECK(H5Dclose(dataset));
    }
#if H5_VERSION_GE(1, 14, 0)
    FAILS(H5Pset_data_transform(CHECK(H5Pcreate(H5P_DATASET_XFER)), "(x + 1"));
    FAILS(H5Pset_data_transform(CHECK(H5Pcreate(H5P_DATASET_XFER)), "x $ 2"));
#endif
    CHECK(H5Fclose(file));
    return 0;
}
