/* Scale-offset can leave an odd number of bytes, which szip then codes as 16-bit pixels. Such chunks are read. They are
 * made here as stock makes them, by calling the szip library, so that the test does not depend on its own writer. */
#include "check.h"

#include <dlfcn.h>

enum { MOST = 1100, PER_BLOCK = 8 };

struct parameters { int options, bits_per_pixel, pixels_per_block, pixels_per_scanline; };
static int (*compress)(void *, size_t *, const void *, size_t, struct parameters *);

static hid_t create(hid_t file, const char *name, hid_t type, hsize_t count, int has_szip)
{
    hid_t dcpl = CHECK(H5Pcreate(H5P_DATASET_CREATE)), space = CHECK(H5Screate_simple(1, &count, NULL));
    CHECK(H5Pset_chunk(dcpl, 1, &count));
    CHECK(H5Pset_scaleoffset(dcpl, H5Z_SO_INT, H5Z_SO_INT_MINBITS_DEFAULT));
    if (has_szip) CHECK(H5Pset_szip(dcpl, H5_SZIP_NN_OPTION_MASK, PER_BLOCK));
    char full[64];
    snprintf(full, sizeof full, "%s %d %d", name, (int)count, (int)H5Tget_order(type));
    return CHECK(H5Dcreate2(file, full, type, space, H5P_DEFAULT, dcpl, H5P_DEFAULT));
}

/* HDF5 2.0 added an argument to H5Dread_chunk. */
#if H5_VERSION_GE(2, 0, 0)
#define read_chunk H5Dread_chunk1
#else
#define read_chunk H5Dread_chunk
#endif

/* Returns whether the scaled chunk had an odd length. */
static int try(hid_t file, hid_t type, hsize_t count)
{
    int values[MOST], back[MOST] = {0};
    for (hsize_t i = 0; i < count; i++) values[i] = 1 + (int)(i * 100 / count);
    hid_t scaled = create(file, "scaled", type, count, 0), both = create(file, "both", type, count, 1);
    CHECK(H5Dwrite(scaled, H5T_NATIVE_INT, H5S_ALL, H5S_ALL, H5P_DEFAULT, values));
    CHECK(H5Dflush(scaled));
    unsigned char plain[4 * MOST], coded[4 * MOST];
    uint32_t mask, len = (uint32_t)H5Dget_storage_size(scaled);
    CHECK(read_chunk(scaled, H5P_DEFAULT, DIMS(0), &mask, plain));

    unsigned flags, own[4];
    size_t size = sizeof coded - 4, own_count = 4;
    hid_t dcpl = CHECK(H5Dget_create_plist(both));
    CHECK(H5Pget_filter_by_id2(dcpl, H5Z_FILTER_SZIP, &flags, &own_count, own, 0, NULL, NULL));
    EXPECT(!compress(coded + 4, &size, plain, len, &(struct parameters){own[0], own[2], own[1], own[3]}));
    for (int i = 0; i < 4; i++) coded[i] = (unsigned char)(len >> 8 * i);
    CHECK(H5Dwrite_chunk(both, H5P_DEFAULT, 0, DIMS(0), size + 4, coded));
    CHECK(H5Dread(both, H5T_NATIVE_INT, H5S_ALL, H5S_ALL, H5P_DEFAULT, back));
    EXPECT(!memcmp(values, back, count * sizeof *back));

    hid_t written = create(file, "written", type, count, 1);
    CHECK(H5Dwrite(written, H5T_NATIVE_INT, H5S_ALL, H5S_ALL, H5P_DEFAULT, values));
    CHECK(H5Dclose(written));
    CHECK(H5Dclose(both));
    CHECK(H5Dclose(scaled));
    return len % 2;
}

int main(void)
{
    void *library = dlopen("libsz.so.2", RTLD_NOW);
    EXPECT(library && (compress = dlsym(library, "SZ_BufftoBuffCompress")));
    hid_t file = CHECK(H5Fcreate("pixels.h5", H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT));
    int odd = 0;
    for (hsize_t count = 1001; count < 1008; count++)
        odd += try(file, H5T_STD_I16LE, count) + try(file, H5T_STD_U16BE, count);
    EXPECT(odd > 0);
    CHECK(H5Fclose(file));
    return 0;
}
