/* Each rank writes a block of rows of one ROWS x 7 array in a single call, and reads it back.
 * The file is the one that columns.f90 writes, for Fortran's columns are C's rows.
 *
 *   h5pcc -O2 -o rows rows.c
 *   mpiexec -n 2 ./rows FILE ROWS [collective|independent [ROWS_IN_A_CHUNK]]
 */
#include <hdf5.h>
#include <stdlib.h>
#include <string.h>

enum { WIDTH = 7 };

static void stop(const char *why)
{
    fprintf(stderr, "%s\n", why);
    MPI_Abort(MPI_COMM_WORLD, 1);
}

/* On failure the library has already printed the cause. */
static hid_t check(hid_t result)
{
    if (result < 0) stop("an HDF5 call failed");
    return result;
}

static int value_at(hsize_t element)
{
    return (int)((element + WIDTH + 1) % INT_MAX);
}

int main(int argc, char **argv)
{
    int rank, ranks;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    if (argc < 3 || atoll(argv[2]) < 1) stop("usage: rows FILE ROWS [collective|independent [ROWS_IN_A_CHUNK]]");
    int independent = argc > 3 && strcmp(argv[3], "independent") == 0;

    hsize_t whole[2] = {atoll(argv[2]), WIDTH};
    hsize_t offset[2] = {whole[0] * rank / ranks, 0};
    hsize_t mine[2] = {whole[0] * (rank + 1) / ranks - offset[0], WIDTH};
    size_t count = mine[0] * WIDTH;
    int *values = calloc(count + 1, sizeof *values);
    if (!values) stop("out of memory");
    for (size_t i = 0; i < count; i++) values[i] = value_at(offset[0] * WIDTH + i);

    hid_t access = check(H5Pcreate(H5P_FILE_ACCESS));
    check(H5Pset_fapl_mpio(access, MPI_COMM_WORLD, MPI_INFO_NULL));
    hid_t transfer = check(H5Pcreate(H5P_DATASET_XFER));
    check(H5Pset_dxpl_mpio(transfer, independent ? H5FD_MPIO_INDEPENDENT : H5FD_MPIO_COLLECTIVE));
    hid_t creation = check(H5Pcreate(H5P_DATASET_CREATE));
    if (argc > 4) check(H5Pset_chunk(creation, 2, (hsize_t[]){atoll(argv[4]), WIDTH}));
    hid_t in_file = check(H5Screate_simple(2, whole, NULL));
    hid_t in_memory = check(H5Screate_simple(2, mine, NULL));

    hid_t file = check(H5Fcreate(argv[1], H5F_ACC_TRUNC, H5P_DEFAULT, access));
    hid_t dataset = check(H5Dcreate2(file, "columns", H5T_NATIVE_INT, in_file, H5P_DEFAULT, creation, H5P_DEFAULT));
    check(H5Sselect_hyperslab(in_file, H5S_SELECT_SET, offset, NULL, mine, NULL));
    check(H5Dwrite(dataset, H5T_NATIVE_INT, in_memory, in_file, transfer, values));

    memset(values, 0xff, count * sizeof *values);
    check(H5Dread(dataset, H5T_NATIVE_INT, in_memory, in_file, transfer, values));
    for (size_t i = 0; i < count; i++)
        if (values[i] != value_at(offset[0] * WIDTH + i)) stop("a value read back wrong");

    check(H5Dclose(dataset));
    check(H5Fclose(file));
    check(H5Sclose(in_memory));
    check(H5Sclose(in_file));
    check(H5Pclose(creation));
    check(H5Pclose(transfer));
    check(H5Pclose(access));
    free(values);
    return MPI_Finalize();
}
