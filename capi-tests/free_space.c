/* Freed space is counted, remembered, used again and given back, and never shows what it held.
 * only: h5keel
 * ranks: 1 2 3 */
#include "parallel.h"
#include <sys/stat.h>

enum { COUNT = 1 << 19, BYTES = COUNT * sizeof(int), SLACK = 64 << 10 };
static int values[COUNT];

static long file_size(void)
{
    struct stat status;
    MPI_Barrier(MPI_COMM_WORLD);
    CHECK(stat("space.h5", &status));
    MPI_Barrier(MPI_COMM_WORLD);
    return status.st_size;
}

/* Each rank writes one element, or else rank 0 writes all. Returns the address of the data. */
static haddr_t add(hid_t file, const char *name, int is_whole)
{
    hid_t space = CHECK(H5Screate_simple(1, DIMS(COUNT), NULL));
    hid_t dataset = CHECK(H5Dcreate2(file, name, H5T_NATIVE_INT, space, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT));
    memset(values, 0x55, BYTES);
    if (!is_whole) CHECK(H5Sselect_hyperslab(space, H5S_SELECT_SET, DIMS(1000 * rank), NULL, DIMS(1), NULL));
    if (!is_whole || rank == 0) CHECK(H5Dwrite(dataset, H5T_NATIVE_INT, space, space, H5P_DEFAULT, values));
    publish(file);
    CHECK(H5Dread(dataset, H5T_NATIVE_INT, H5S_ALL, H5S_ALL, H5P_DEFAULT, values));
    for (int i = 0; i < COUNT; i++) EXPECT(values[i] == (is_whole || (i % 1000 == 0 && i < 1000 * ranks) ? 0x55555555 : 0));
    haddr_t addr = H5Dget_offset(dataset);
    CHECK(H5Dclose(dataset));
    return addr;
}

/* The free space takes in the data at `gone`, and nothing of that at `kept`. */
static void expect_free(hid_t file, haddr_t gone, haddr_t kept)
{
    H5F_sect_info_t sections[64];
    hssize_t total = CHECK(H5Fget_freespace(file)), listed = 0, holders = 0;
    ssize_t count = CHECK(H5Fget_free_sections(file, H5FD_MEM_DEFAULT, 64, sections));
    EXPECT(total >= BYTES && total < BYTES + SLACK && count <= 64);
    EXPECT(H5Fget_free_sections(file, H5FD_MEM_DEFAULT, 0, NULL) == count);
    ssize_t by_type = 0;
    for (H5F_mem_t type = H5FD_MEM_SUPER; type < H5FD_MEM_NTYPES; type++)
        by_type += CHECK(H5Fget_free_sections(file, type, 0, NULL));
    EXPECT(by_type == count);
    for (H5F_sect_info_t *section = sections; section < sections + count; section++) {
        EXPECT(section->addr + section->size <= kept || section->addr >= kept + BYTES);
        holders += section->addr <= gone && section->addr + section->size >= gone + BYTES;
        listed += section->size;
    }
    EXPECT(holders == 1 && listed <= total);
}

int main(void)
{
    start_ranks();
    hid_t file = open_together("space.h5", H5F_ACC_TRUNC);
    haddr_t first = add(file, "first", 1), second = add(file, "second", 1);
    EXPECT(H5Fget_freespace(file) < SLACK);
    CHECK(H5Ldelete(file, "first", H5P_DEFAULT));
    publish(file);
    expect_free(file, first, second);
    CHECK(H5Fclose(file));
    long size = file_size();

    file = open_together("space.h5", H5F_ACC_RDONLY);
    expect_free(file, first, second);
    size_t held;
    int entries;
    double rate;
    CHECK(H5Dclose(CHECK(H5Dopen2(file, "second", H5P_DEFAULT))));
    CHECK(H5Fget_mdc_size(file, NULL, NULL, &held, &entries));
    CHECK(H5Fget_mdc_hit_rate(file, &rate));
    EXPECT(held > 0 && entries > 0 && rate >= 0 && rate <= 1);
    CHECK(H5Fclose(file));

    file = open_together("space.h5", H5F_ACC_RDWR);
    EXPECT(add(file, "third", 0) < second);
    EXPECT(H5Fget_freespace(file) < SLACK);
    CHECK(H5Fclose(file));
    EXPECT(file_size() < size + SLACK);

    file = open_together("space.h5", H5F_ACC_RDWR);
    CHECK(H5Ldelete(file, "second", H5P_DEFAULT));
    CHECK(H5Fclose(file));
    EXPECT(file_size() < BYTES + SLACK);
    MPI_Finalize();
    return 0;
}
