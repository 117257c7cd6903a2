/* Ranks share a file of plain bytes through the MPI driver: in ranges, in vectors and in selections.
 * ranks: 1 2
 * stock: 2 */
#include "parallel.h"

int main(void)
{
    const H5FD_mem_t RAW = H5FD_MEM_DRAW;
    char found[2][13] = {"", ""};
    start_ranks();
    hid_t fapl = check_parallel_access(MPI_COMM_WORLD), dxpl = check_transfer(H5FD_MPIO_COLLECTIVE);
    H5FD_t *file = H5FDopen("bytes", H5F_ACC_RDWR | H5F_ACC_CREAT | H5F_ACC_TRUNC, fapl, HADDR_UNDEF);
    EXPECT(file != NULL);
    FAILS(H5FDwrite(file, RAW, H5P_DEFAULT, 0, 1, "x"));
    CHECK(H5FDset_eoa(file, RAW, 4));
    SHOW(H5FDalloc(file, RAW, H5P_DEFAULT, 12 * ranks));
    SHOW(H5FDget_eoa(file, RAW));

    /* A zero repeats the size before it, and a null pointer the buffer. */
    haddr_t own = 4 + 12 * rank;
    CHECK(H5FDwrite(file, RAW, dxpl, own, 12, "............"));
    CHECK(H5FDwrite_vector(file, dxpl, 3, (H5FD_mem_t[]){RAW, H5FD_MEM_NOLIST}, (haddr_t[]){own + 3, own, own + 2},
                           (size_t[]){1, 0}, (const void *[]){"d", "a", "c"}));
    hid_t pair = CHECK(H5Screate_simple(1, DIMS(2), NULL)), apart = CHECK(H5Screate_simple(1, DIMS(4), NULL));
    CHECK(H5Sselect_hyperslab(apart, H5S_SELECT_SET, DIMS(0), DIMS(3), DIMS(2), NULL));
    CHECK(H5FDwrite_selection(file, RAW, dxpl, 2, (hid_t[]){pair, pair}, (hid_t[]){apart, apart},
                              (haddr_t[]){own + 4, own + 8}, (size_t[]){1, 0}, (const void *[]){"XY", NULL}));
    CHECK(H5FDflush(file, dxpl, false)), CHECK(H5FDtruncate(file, dxpl, false)), CHECK(H5FDclose(file));

    file = H5FDopen("bytes", H5F_ACC_RDONLY, fapl, HADDR_UNDEF);
    EXPECT(file != NULL);
    SHOW(H5FDget_eof(file, RAW));
    CHECK(H5FDset_eoa(file, RAW, 64));
    haddr_t other = 4 + 12 * ((rank + 1) % ranks);
    CHECK(H5FDread(file, RAW, dxpl, other, 12, found[0]));
    CHECK(H5FDread_vector(file, dxpl, 1, (H5FD_mem_t[]){RAW}, &other, (size_t[]){4}, (void *[]){found[1]}));
    CHECK(H5FDread_selection(file, RAW, dxpl, 1, &pair, &apart, &other, (size_t[]){2}, (void *[]){found[1] + 4}));
    printf("%s %s\n", found[0], found[1]);
    FAILS(H5FDread(file, RAW, H5P_DEFAULT, 60, 5, found[0]));
    CHECK(H5FDclose(file));
    FAILS(H5FDopen("absent", H5F_ACC_RDONLY, fapl, HADDR_UNDEF) ? 0 : -1);
    return MPI_Finalize();
}
