/* H5LT's datasets, attributes, paths and file images, and H5DO's appends and chunks. */
#include "check.h"
#include <hdf5_hl.h>

static void datasets(hid_t file)
{
    double values[6] = {1.5, 2.5, 3.5, 4.5, 5.5, 6.5};
    int whole[6], rank;
    char text[32];
    hsize_t dims[2];
    H5T_class_t class;
    size_t size;

    CHECK(H5LTmake_dataset_double(file, "doubles", 2, DIMS(2, 3), values));
    CHECK(H5LTmake_dataset_float(file, "floats", 1, DIMS(2), (float[]){0.25f, 8}));
    CHECK(H5LTmake_dataset_long(file, "longs", 1, DIMS(2), (long[]){-1, 1L << 40}));
    CHECK(H5LTmake_dataset_short(file, "shorts", 1, DIMS(1), (short[]){-7}));
    CHECK(H5LTmake_dataset_char(file, "chars", 1, DIMS(3), "abc"));
    CHECK(H5LTmake_dataset_int(file, "scalar", 0, NULL, &(int){9}));
    CHECK(H5LTmake_dataset(file, "unwritten", 1, DIMS(4), H5T_STD_U16BE, NULL));
    CHECK(H5LTmake_dataset_string(file, "text", "two words"));
    FAILS(H5LTmake_dataset_double(file, "doubles", 2, DIMS(2, 3), values));
    FAILS(H5LTmake_dataset_double(file, NULL, 2, DIMS(2, 3), values));

    CHECK(H5LTread_dataset_int(file, "doubles", whole));
    SHOW(whole[5]);
    CHECK(H5LTread_dataset_string(file, "text", text));
    puts(text);
    CHECK(H5LTget_dataset_ndims(file, "doubles", &rank));
    CHECK(H5LTget_dataset_info(file, "doubles", dims, &class, &size));
    printf("rank %d, %dx%d, class %d, %zu bytes\n", rank, (int)dims[0], (int)dims[1], class, size);
    CHECK(H5LTget_dataset_info(file, "text", NULL, NULL, &size));
    SHOW(size);
    FAILS(H5LTread_dataset_int(file, "absent", whole));
    SHOW(H5LTfind_dataset(file, "doubles"));
    SHOW(H5LTfind_dataset(file, "doubles2"));
}

static void attributes(hid_t file)
{
    double values[3];
    char text[32];
    hsize_t dims[1];
    H5T_class_t class;
    size_t size;
    int rank;

    CHECK(H5LTset_attribute_int(file, "doubles", "steps", (int[]){1, 2}, 2));
    CHECK(H5LTset_attribute_ushort(file, "doubles", "steps", (unsigned short[]){4, 5, 6}, 3));
    CHECK(H5LTset_attribute_long_long(file, ".", "big", &(long long){1LL << 50}, 1));
    CHECK(H5LTset_attribute_string(file, "/", "title", "first"));
    CHECK(H5LTset_attribute_string(file, "/", "title", "the second"));
    FAILS(H5LTset_attribute_string(file, "absent", "title", "x"));

    CHECK(H5LTget_attribute_double(file, "doubles", "steps", values));
    SHOW(values[2]);
    CHECK(H5LTget_attribute(file, "/", "big", H5T_NATIVE_DOUBLE, values));
    SHOW(values[0]);
    CHECK(H5LTget_attribute_string(file, ".", "title", text));
    puts(text);
    CHECK(H5LTget_attribute_ndims(file, "doubles", "steps", &rank));
    CHECK(H5LTget_attribute_info(file, "doubles", "steps", dims, &class, &size));
    printf("rank %d, %d, class %d, %zu bytes\n", rank, (int)dims[0], class, size);
    FAILS(H5LTget_attribute_double(file, "doubles", "absent", values));
    SHOW(H5LTfind_attribute(file, "title"));
    SHOW(H5LTfind_attribute(file, "tit"));
}

static void paths(hid_t file)
{
    const char *tried[] = {".", "/", "g", "/g/", "./g/up", "g/up/doubles", "g/loose", "g/loose/x", "no/such", "/g/none"};
    CHECK(H5Gclose(CHECK(H5Gcreate2(file, "g", H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT))));
    CHECK(H5Lcreate_soft("/nowhere", file, "g/loose", H5P_DEFAULT, H5P_DEFAULT));
    CHECK(H5Lcreate_soft("/", file, "g/up", H5P_DEFAULT, H5P_DEFAULT));
    for (size_t i = 0; i < sizeof tried / sizeof *tried; i++)
        printf("%s: %d %d\n", tried[i], H5LTpath_valid(file, tried[i], 0), H5LTpath_valid(file, tried[i], 1));
    FAILS(H5LTpath_valid(H5I_INVALID_HID, "g", 0));
}

static herr_t appended(hid_t dataset, hsize_t *dims, void *data)
{
    printf("boundary at %d rows\n", (int)dims[0]);
    return 0;
}

static void appends(hid_t file)
{
    hid_t space = CHECK(H5Screate_simple(2, DIMS(0, 2), DIMS(H5S_UNLIMITED, 2)));
    hid_t dcpl = CHECK(H5Pcreate(H5P_DATASET_CREATE)), dapl = CHECK(H5Pcreate(H5P_DATASET_ACCESS));
    CHECK(H5Pset_chunk(dcpl, 2, DIMS(2, 2)));
    CHECK(H5Pset_append_flush(dapl, 2, DIMS(3, 0), appended, NULL));
    hid_t series = CHECK(H5Dcreate2(file, "series", H5T_NATIVE_INT, space, H5P_DEFAULT, dcpl, dapl));
    for (int step = 0; step < 3; step++)
        CHECK(H5DOappend(series, H5P_DEFAULT, 0, 2, H5T_NATIVE_INT, (int[]){step, 1, 2, 3}));
    FAILS(H5DOappend(series, H5P_DEFAULT, 2, 1, H5T_NATIVE_INT, (int[6]){0}));
    FAILS(H5DOappend(series, H5P_DEFAULT, 1, 1, H5T_NATIVE_INT, (int[6]){0}));

    int chunk[4];
    uint32_t mask;
    CHECK(H5DOwrite_chunk(series, H5P_DEFAULT, 0, DIMS(2, 0), sizeof chunk, (int[]){9, 8, 7, 6}));
    CHECK(H5DOread_chunk(series, H5P_DEFAULT, DIMS(2, 0), &mask, chunk));
    SHOW(chunk[3]);
    CHECK(H5Dclose(series));
}

static void images(hid_t file)
{
    unsigned flags[] = {0, H5LT_FILE_IMAGE_OPEN_RW, H5LT_FILE_IMAGE_DONT_COPY,
                        H5LT_FILE_IMAGE_DONT_COPY | H5LT_FILE_IMAGE_DONT_RELEASE};
    CHECK(H5Fflush(file, H5F_SCOPE_LOCAL));
    size_t size = CHECK(H5Fget_file_image(file, NULL, 0));
    for (int i = 0; i < 4; i++) {
        int value;
        void *image = malloc(size);
        CHECK(H5Fget_file_image(file, image, size));
        hid_t copy = CHECK(H5LTopen_file_image(image, size, flags[i]));
        CHECK(H5LTread_dataset_int(copy, "scalar", &value));
        SHOW(value);
        if (flags[i] & H5LT_FILE_IMAGE_OPEN_RW) CHECK(H5LTmake_dataset_int(copy, "more", 0, NULL, &value));
        else FAILS(H5LTmake_dataset_int(copy, "more", 0, NULL, &value));
        CHECK(H5Fclose(copy));
        if (flags[i] != H5LT_FILE_IMAGE_DONT_COPY) free(image);
    }
    FAILS(H5LTopen_file_image(NULL, size, 0));
    FAILS(H5LTopen_file_image((char[2048]){"not HDF5"}, 2048, 0));
}

int main(void)
{
    hid_t file = CHECK(H5Fcreate("lite.h5", H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT));
    datasets(file);
    attributes(file);
    paths(file);
    appends(file);
    images(file);
    SHOW(H5Fget_obj_count(file, H5F_OBJ_ALL));
    return CHECK(H5Fclose(file));
}
