/* H5IM's images and palettes. */
#include "check.h"
#include <hdf5_hl.h>

static void show(hid_t file, const char *name)
{
    hsize_t width, height, planes;
    hssize_t palettes;
    char interlace[32] = "";
    unsigned char pixels[24];
    CHECK(H5IMget_image_info(file, name, &width, &height, &planes, interlace, &palettes));
    CHECK(H5IMread_image(file, name, pixels));
    printf("%s: %dx%dx%d '%s', %d palettes, %d\n", name, (int)width, (int)height, (int)planes, interlace, (int)palettes, pixels[7]);
}

int main(void)
{
    unsigned char bytes[24], colours[24];
    hsize_t dims[2];
    hssize_t palettes;
    for (int i = 0; i < 24; i++) bytes[i] = 10 * i;
    hid_t file = CHECK(H5Fcreate("images.h5", H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT));
    CHECK(H5IMmake_image_8bit(file, "indexed", 4, 2, bytes));
    CHECK(H5IMmake_image_24bit(file, "pixels", 4, 2, "INTERLACE_PIXEL", bytes));
    CHECK(H5IMmake_image_24bit(file, "planes", 4, 2, "INTERLACE_PLANE", bytes));
    FAILS(H5IMmake_image_24bit(file, "neither", 4, 2, "INTERLACE_LINE", bytes));
    CHECK(H5IMmake_palette(file, "warm", DIMS(8, 3), bytes));
    CHECK(H5IMmake_palette(file, "cold", DIMS(2, 3), bytes + 6));
    CHECK(H5IMmake_palette(file, "cold", DIMS(1, 3), bytes));
    CHECK(H5IMlink_palette(file, "indexed", "warm"));
    CHECK(H5IMlink_palette(file, "indexed", "cold"));
    CHECK(H5IMlink_palette(file, "pixels", "cold"));
    CHECK(H5IMlink_palette(file, "planes", "cold"));
    CHECK(H5IMunlink_palette(file, "planes", "cold"));
    FAILS(H5IMunlink_palette(file, "planes", "cold"));

    show(file, "indexed");
    show(file, "pixels");
    show(file, "planes");
    CHECK(H5IMget_npalettes(file, "indexed", &palettes));
    CHECK(H5IMget_palette_info(file, "indexed", 1, dims));
    CHECK(H5IMget_palette(file, "indexed", 1, colours));
    printf("%d palettes; %dx%d, from %d\n", (int)palettes, (int)dims[0], (int)dims[1], colours[0]);
    SHOW(H5IMis_image(file, "indexed"));
    SHOW(H5IMis_image(file, "warm"));
    SHOW(H5IMis_palette(file, "warm"));
    CHECK(H5LTmake_dataset_char(file, "plain", 0, NULL, "x"));
    SHOW(H5IMis_image(file, "plain"));
#ifdef H5_HAVE_H5KEEL
    /* In stock HDF5 the first loses the image's palettes, and the second reads past their list. */
    FAILS(H5IMlink_palette(file, "indexed", "absent"));
    FAILS(H5IMget_palette(file, "indexed", 2, colours));
#endif
    return CHECK(H5Fclose(file));
}
