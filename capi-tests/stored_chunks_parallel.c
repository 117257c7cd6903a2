/* H5Dwrite_chunk stores exactly its bytes in a parallel file, in order with other writes, and a filter that refuses
 * one chunk costs no other.
 * ranks: 1 2 3
 * only: h5keel
 */
#include "parallel.h"

enum { CHUNKS = 6, LOSSY = 301, PICKY = 302, REFUSED = 9 };

/* Stands for a lossy filter: each encoding adds one to the first value. */
static size_t blur(unsigned flags, size_t count, const unsigned values[], size_t bytes, size_t *room, void **buffer)
{
    if (!(flags & H5Z_FLAG_REVERSE)) ++*(int *)*buffer;
    return bytes;
}

static size_t refuse(unsigned flags, size_t count, const unsigned values[], size_t bytes, size_t *room, void **buffer)
{
    return !(flags & H5Z_FLAG_REVERSE) && *(int *)*buffer == REFUSED ? 0 : bytes;
}

/* Each row is a chunk. */
static hid_t create(hid_t file, const char *name, H5Z_filter_t filter, hsize_t width)
{
    hid_t dcpl = CHECK(H5Pcreate(H5P_DATASET_CREATE)), space = CHECK(H5Screate_simple(2, DIMS(CHUNKS, width), NULL));
    CHECK(H5Pset_chunk(dcpl, 2, DIMS(1, width)));
    CHECK(H5Pset_filter(dcpl, filter, H5Z_FLAG_MANDATORY, 0, NULL));
    hid_t dataset = CHECK(H5Dcreate2(file, name, H5T_NATIVE_INT, space, H5P_DEFAULT, dcpl, H5P_DEFAULT));
    CHECK(H5Sclose(space));
    CHECK(H5Pclose(dcpl));
    return dataset;
}

static herr_t put(hid_t dataset, hid_t dxpl, hsize_t row, hsize_t rows, hsize_t column, const int *values)
{
    hid_t in_file = CHECK(H5Dget_space(dataset)), in_memory = CHECK(H5Screate_simple(1, &rows, NULL));
    CHECK(H5Sselect_hyperslab(in_file, H5S_SELECT_SET, DIMS(row, column), NULL, DIMS(rows, 1), NULL));
    herr_t status = H5Dwrite(dataset, H5T_NATIVE_INT, in_memory, in_file, dxpl, values);
    CHECK(H5Sclose(in_memory));
    CHECK(H5Sclose(in_file));
    return status;
}

static void store(hid_t dataset, hsize_t row, size_t width, int *buffer, int base)
{
    for (size_t at = 0; at < width; at++) buffer[at] = base + (int)at;
    CHECK(H5Dwrite_chunk(dataset, H5P_DEFAULT, 0, DIMS(row, 0), width * sizeof *buffer, buffer));
}

/* Rows 0 to 2 are as they were last stored. Row 3 has been changed, and so encoded, since. The rest were never written. */
static void verify(hid_t dataset, size_t width, int *buffer)
{
    CHECK(H5Dread(dataset, H5T_NATIVE_INT, H5S_ALL, H5S_ALL, H5P_DEFAULT, buffer));
    for (size_t row = 0; row < CHUNKS; row++)
        for (size_t at = row == 3; at < width; at++)
            EXPECT(buffer[row * width + at] == (row > 3 ? 0 : row == 3 && at == 1 ? -1 : 100 * (int)(row + 1) + (int)at));
    for (size_t row = 0; row < 4; row++) {
        hsize_t size;
        uint32_t mask;
        CHECK(H5Dget_chunk_storage_size(dataset, DIMS(row, 0), &size));
        EXPECT(size == width * sizeof *buffer);
        CHECK(H5Dread_chunk1(dataset, H5P_DEFAULT, DIMS(row, 0), &mask, buffer));
        EXPECT(mask == 0 && buffer[0] == 100 * (int)(row + 1) + (row == 3) && buffer[width - 1] == 100 * (int)(row + 1) + (int)width - 1);
    }
}

static void stored_chunks(hid_t file, const char *name, size_t width)
{
    hid_t dataset = create(file, name, LOSSY, width);
    int *buffer = malloc(CHUNKS * width * sizeof *buffer), last = ranks - 1;
    store(dataset, 0, width, buffer, 100);
    if (rank == 0) CHECK(put(dataset, H5P_DEFAULT, 1, 1, 1, &(int){-1}));
    if (rank == 0) store(dataset, 2, width, buffer, 7000);
    if (rank == last) store(dataset, 3, width, buffer, 400);
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == last) store(dataset, 1, width, buffer, 200), store(dataset, 2, width, buffer, 300);
    if (rank == 0) CHECK(put(dataset, H5P_DEFAULT, 3, 1, 1, &(int){-1}));
    MPI_Barrier(MPI_COMM_WORLD);
    verify(dataset, width, buffer);

    /* Chunks that have no place yet must not be left out of a list in silence. */
    hsize_t count = 0;
    if (ranks > 1) FAILS(H5Dget_num_chunks(dataset, H5S_ALL, &count));
    publish(dataset);
    CHECK(H5Dget_num_chunks(dataset, H5S_ALL, &count));
    EXPECT(count == 4);
    verify(dataset, width, buffer);
    free(buffer);
    CHECK(H5Dclose(dataset));
}

static void refused_chunk(H5FD_mpio_xfer_t mode)
{
    hid_t file = open_together("refused", H5F_ACC_TRUNC), dataset = create(file, "x", PICKY, 1), dxpl = check_transfer(mode);
    const int values[CHUNKS] = {1, 2, REFUSED, 4, 5, 6};
    int got[CHUNKS], each = CHUNKS / ranks, has_heard;
    H5E_BEGIN_TRY
    {
        has_heard = put(dataset, dxpl, rank * each, each, 0, values + rank * each) < 0;
        has_heard |= H5Dclose(dataset) < 0;
    }
    H5E_END_TRY
    EXPECT(has_heard || (mode == H5FD_MPIO_INDEPENDENT && ranks > 1));
    FAILS(H5Fclose(file));

    file = open_together("refused", H5F_ACC_RDONLY), dataset = CHECK(H5Dopen2(file, "x", H5P_DEFAULT));
    CHECK(H5Dread(dataset, H5T_NATIVE_INT, H5S_ALL, H5S_ALL, H5P_DEFAULT, got));
    for (int row = 0; row < CHUNKS; row++) EXPECT(got[row] == (values[row] == REFUSED ? 0 : values[row]));
    CHECK(H5Dclose(dataset));
    CHECK(H5Fclose(file));
    CHECK(H5Pclose(dxpl));
}

int main(void)
{
    start_ranks();
    CHECK(H5Zregister(&(H5Z_class2_t){H5Z_CLASS_T_VERS, LOSSY, 1, 1, "blur", NULL, NULL, blur}));
    CHECK(H5Zregister(&(H5Z_class2_t){H5Z_CLASS_T_VERS, PICKY, 1, 1, "refuse", NULL, NULL, refuse}));
    /* The names have no ending, since stock's tools lack the filters. */
    hid_t file = open_together("stored", H5F_ACC_TRUNC);
    stored_chunks(file, "small", 8);
    stored_chunks(file, "longer than a message", 1100000);
    CHECK(H5Fclose(file));
    if (rank == 0) CHECK(remove("stored"));
    refused_chunk(H5FD_MPIO_COLLECTIVE);
    refused_chunk(H5FD_MPIO_INDEPENDENT);
    return MPI_Finalize();
}
