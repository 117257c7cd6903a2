/* A registered function converts the fill value of a new dataset, as h5py's does for strings of a fixed length. */
#include "datatypes.h"

enum { WIDTH = 16 };

static herr_t to_fixed(hid_t src, hid_t dst, H5T_cdata_t *cdata, size_t count, size_t stride, size_t background_stride,
                       void *buffer, void *background, hid_t transfer)
{
    if (cdata->command == H5T_CONV_INIT)
        return H5Tis_variable_str(src) > 0 && H5Tis_variable_str(dst) == 0 && H5Tget_size(dst) == WIDTH ? 0 : -1;
    if (cdata->command == H5T_CONV_FREE) return 0;
    EXPECT(count == 1);
    const char *text;
    memcpy(&text, buffer, sizeof text);
    if (strlen(text) >= WIDTH) return -1;
    memset(buffer, 0, WIDTH);
    strcpy(buffer, text);
    return 0;
}

/* Displaces a built-in conversion. */
static herr_t doubled(hid_t src, hid_t dst, H5T_cdata_t *cdata, size_t count, size_t stride, size_t background_stride,
                      void *buffer, void *background, hid_t transfer)
{
    for (size_t i = 0; cdata->command == H5T_CONV_CONV && i < count; i++) ((int *)buffer)[i] *= 2;
    return 0;
}

static hid_t filled(hid_t file, const char *name, hid_t type, hid_t fill_type, const void *fill)
{
    hid_t dcpl = CHECK(H5Pcreate(H5P_DATASET_CREATE)), space = CHECK(H5Screate_simple(1, DIMS(2), NULL));
    CHECK(H5Pset_fill_value(dcpl, fill_type, fill));
    hid_t dataset = H5Dcreate2(file, name, type, space, H5P_DEFAULT, dcpl, H5P_DEFAULT);
    CHECK(H5Pclose(dcpl));
    CHECK(H5Sclose(space));
    return dataset;
}

int main(void)
{
    hid_t file = CHECK(H5Fcreate("fill.h5", H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT));
    hid_t variable = string(H5T_VARIABLE, H5T_STR_NULLTERM), fixed = string(WIDTH, H5T_STR_NULLPAD);
    const char *fits = "unwritten", *too_long = "more than the type holds";
    FAILS(filled(file, "unregistered", fixed, variable, &fits));

    CHECK(H5Tregister(H5T_PERS_SOFT, "to_fixed", variable, H5T_C_S1, to_fixed));
    FAILS(filled(file, "refused", fixed, variable, &too_long));
    char texts[3][WIDTH];
    hid_t dataset = CHECK(filled(file, "text", fixed, variable, &fits));
    hid_t dcpl = CHECK(H5Dget_create_plist(dataset));
    CHECK(H5Dread(dataset, fixed, H5S_ALL, H5S_ALL, H5P_DEFAULT, texts));
    CHECK(H5Pget_fill_value(dcpl, fixed, texts[2]));
    printf("%s %s %s\n", texts[0], texts[1], texts[2]);
    CHECK(H5Pclose(dcpl));
    CHECK(H5Dclose(dataset));

    unsigned numbers[2];
    CHECK(H5Tregister(H5T_PERS_HARD, "doubled", H5T_NATIVE_INT, H5T_NATIVE_UINT, doubled));
    dataset = CHECK(filled(file, "number", H5T_NATIVE_UINT, H5T_NATIVE_INT, &(int){21}));
    CHECK(H5Dread(dataset, H5T_NATIVE_UINT, H5S_ALL, H5S_ALL, H5P_DEFAULT, numbers));
    printf("%u %u\n", numbers[0], numbers[1]);
    CHECK(H5Dclose(dataset));
    return CHECK(H5Fclose(file));
}
