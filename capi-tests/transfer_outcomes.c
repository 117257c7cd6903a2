/* What a transfer list tells of the last call that used it.
 * ranks: 1 2
 * stock: 2 */
#include "parallel.h"

static hid_t file, space;

static hid_t create(const char *name, hid_t extent, H5D_layout_t layout, int is_filtered)
{
    hid_t dcpl = CHECK(H5Pcreate(H5P_DATASET_CREATE));
    CHECK(layout == H5D_CHUNKED ? H5Pset_chunk(dcpl, 1, DIMS(4)) : H5Pset_layout(dcpl, layout));
    if (is_filtered) CHECK(H5Pset_deflate(dcpl, 1));
    hid_t dataset = CHECK(H5Dcreate2(file, name, H5T_NATIVE_INT, extent, H5P_DEFAULT, dcpl, H5P_DEFAULT));
    CHECK(H5Pclose(dcpl));
    return dataset;
}

enum { MODE = 1, CHUNKS = 2, KINDS = 4, EVERY = 7 };

/* Prints the parts that are `wanted`: in the others stock departs from its own manual. It closes the list. */
static void tell(const char *what, hid_t dxpl, int wanted)
{
    H5D_mpio_actual_io_mode_t mode;
    H5D_mpio_actual_chunk_opt_mode_t chunks;
    uint32_t local, global, kinds, why;
    CHECK(H5Pget_mpio_actual_io_mode(dxpl, &mode)), CHECK(H5Pget_mpio_actual_chunk_opt_mode(dxpl, &chunks));
    CHECK(H5Pget_mpio_no_collective_cause(dxpl, &local, &global));
    CHECK(H5Pget_actual_selection_io_mode(dxpl, &kinds)), CHECK(H5Pget_no_selection_io_cause(dxpl, &why));
    if (wanted & MODE) printf("%s: mode %d, causes %#x %#x\n", what, mode, local, global);
    if (wanted & CHUNKS) printf("%s: chunks %d\n", what, chunks);
    if (wanted & KINDS) printf("%s: kinds %#x, cause %#x\n", what, kinds, why);
    CHECK(H5Pclose(dxpl));
}

static hid_t list(H5FD_mpio_xfer_t mode, H5D_selection_io_mode_t selection)
{
    hid_t dxpl = check_transfer(mode);
    CHECK(H5Pset_selection_io(dxpl, selection));
    return dxpl;
}

static hid_t written(hid_t dataset, hid_t selected, hid_t dxpl)
{
    CHECK(H5Dwrite(dataset, H5T_NATIVE_INT, H5S_BLOCK, selected, dxpl, (int[8]){0}));
    return dxpl;
}

int main(void)
{
    const H5FD_mpio_xfer_t ALL = H5FD_MPIO_COLLECTIVE, ONE = H5FD_MPIO_INDEPENDENT;
    const H5D_selection_io_mode_t ON = H5D_SELECTION_IO_MODE_ON, OFF = H5D_SELECTION_IO_MODE_OFF;
    int values[2][4] = {{0}};
    start_ranks();
    file = open_together("outcomes.h5", H5F_ACC_TRUNC), space = CHECK(H5Screate_simple(1, DIMS(4 * ranks), NULL));
    hid_t plain = create("plain", space, H5D_CONTIGUOUS, 0), chunked = create("chunked", space, H5D_CHUNKED, 0);
    hid_t packed = create("packed", space, H5D_CHUNKED, 1), compact = create("compact", space, H5D_COMPACT, 0);
    hid_t null = create("null", CHECK(H5Screate(H5S_NULL)), H5D_CONTIGUOUS, 0);
    CHECK(H5Sselect_hyperslab(space, H5S_SELECT_SET, DIMS(4 * rank), NULL, DIMS(4), NULL));

    hid_t dxpl = list(ALL, ON);
    CHECK(H5Dread(packed, H5T_NATIVE_INT, H5S_BLOCK, space, dxpl, values));
    tell("never written", dxpl, KINDS);
    tell("contiguous", written(plain, space, list(ALL, ON)), MODE | KINDS);
    tell("contiguous, off", written(plain, space, list(ALL, OFF)), EVERY);
    tell("contiguous, alone", written(plain, space, list(ONE, ON)), EVERY);
    tell("chunked", written(chunked, space, list(ALL, ON)), EVERY);
    tell("filtered", written(packed, space, list(ALL, ON)), EVERY);
    tell("compact", written(compact, H5S_ALL, list(ALL, ON)), EVERY);
    tell("compact, alone", written(compact, H5S_ALL, list(ONE, ON)), EVERY);

    dxpl = list(ALL, ON);
    CHECK(H5Dwrite(null, H5T_NATIVE_INT, H5S_ALL, H5S_ALL, dxpl, values));
    tell("null", dxpl, MODE | CHUNKS);

    dxpl = list(ALL, ON);
    CHECK(H5Dread_multi(2, (hid_t[]){chunked, plain}, (hid_t[]){H5T_NATIVE_INT, H5T_NATIVE_INT},
                        (hid_t[]){H5S_BLOCK, H5S_BLOCK}, (hid_t[]){space, space}, dxpl,
                        (void *[]){values[0], values[1]}));
    tell("two layouts", dxpl, EVERY);

    CHECK(H5Dclose(plain)), CHECK(H5Dclose(chunked)), CHECK(H5Dclose(packed)), CHECK(H5Dclose(compact));
    CHECK(H5Dclose(null)), CHECK(H5Fclose(file));
    return MPI_Finalize();
}
