/* Bad input fails on every rank with a message that names the cause, even if only the last rank gave it, and leaves
 * committed data as it was.
 * ranks: 1 2 3
 * only: h5keel */
#include "cause.h"
#include "parallel.h"

static const int given[8] = {1, 2, 3, 4, 5, 6, 7, 8};

static void files(void)
{
    hid_t fapl = check_parallel_access(MPI_COMM_WORLD);
    if (rank == 0) {
        FILE *text = fopen("text", "w");
        EXPECT(fputs("This is long enough to have had a signature.\n", text) >= 0 && fclose(text) == 0);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    for (hid_t list = fapl, turn = 0; turn < 2; turn++, list = H5P_DEFAULT) {
        FAILS_WITH("No such file or directory", H5Fcreate("absent/new.h5", H5F_ACC_TRUNC, H5P_DEFAULT, list));
        FAILS_WITH("absent.h5", H5Fopen("absent.h5", H5F_ACC_RDONLY, list));
        FAILS_WITH("not an HDF5 file", H5Fopen("text", H5F_ACC_RDWR, list));
        FAILS_WITH("not an HDF5 file", H5Fdelete("text", list));
    }
    FAILS_WITH("filename is a null pointer",
               H5Fcreate(rank == ranks - 1 ? NULL : "new", H5F_ACC_TRUNC, H5P_DEFAULT, fapl));
    FAILS_WITH("not a property list of class",
               H5Fcreate("new", H5F_ACC_TRUNC, rank == ranks - 1 ? fapl : H5P_DEFAULT, fapl));
    CHECK(H5Fclose(open_together("deleted", H5F_ACC_TRUNC)));
    CHECK(H5Fdelete("deleted", fapl));
    FAILS_WITH("No such file or directory", H5Fis_accessible("deleted", fapl));
    CHECK(H5Pset_fapl_log(fapl, NULL, 0, 0));
    FAILS_WITH("the log driver is not supported", H5Fcreate("logged", H5F_ACC_TRUNC, H5P_DEFAULT, fapl));
}

static void transfers(hid_t file, hid_t dataset, H5FD_mpio_xfer_t mode)
{
    int found[8], bad = rank == ranks - 1 || mode == H5FD_MPIO_INDEPENDENT;
    hid_t dxpl = check_transfer(mode), type = H5T_NATIVE_INT, whole = CHECK(H5Dget_space(dataset));
    hid_t outside = CHECK(H5Scopy(whole)), few = CHECK(H5Screate_simple(1, DIMS(3), NULL));
    hid_t closed = CHECK(H5Scopy(whole));
    CHECK(H5Sselect_hyperslab(outside, H5S_SELECT_SET, DIMS(1), NULL, DIMS(8), NULL));
    CHECK(H5Sclose(closed));
    memset(found, 0, sizeof found);

    FAILS_WITH("null pointer", H5Dwrite(dataset, type, whole, whole, dxpl, bad ? NULL : found));
    FAILS_WITH("null pointer", H5Dread(dataset, type, whole, whole, dxpl, bad ? NULL : found));
    FAILS_WITH("has been closed", H5Dwrite(dataset, type, whole, bad ? closed : whole, dxpl, found));
    FAILS_WITH("not a datatype", H5Dwrite(dataset, bad ? whole : type, whole, whole, dxpl, found));
    FAILS_WITH("not a dataset", H5Dwrite(file, type, whole, whole, dxpl, found));
    FAILS_WITH("reaches index 8", H5Dwrite(dataset, type, whole, bad ? outside : whole, dxpl, found));
    FAILS_WITH("reaches index 8", H5Dread(dataset, type, bad ? outside : whole, whole, dxpl, found));
    FAILS_WITH("the memory selection has 3", H5Dwrite(dataset, type, bad ? few : whole, whole, dxpl, found));
    FAILS_WITH("conversion", H5Dwrite(dataset, bad ? H5T_C_S1 : type, whole, whole, dxpl, found));
    CHECK(H5Dread(dataset, type, whole, whole, dxpl, found));
    EXPECT(memcmp(found, given, sizeof given) == 0 && H5Eget_num(H5E_DEFAULT) == 0);
}

static hid_t create(hid_t file, const char *name, hid_t dcpl)
{
    return H5Dcreate2(file, name, H5T_NATIVE_INT, CHECK(H5Screate_simple(1, DIMS(8), DIMS(10))), H5P_DEFAULT, dcpl,
                      H5P_DEFAULT);
}

/* Changes a byte of the second of two chunks. */
static void damage(const char *name, hid_t dcpl, hid_t dxpl)
{
    haddr_t addr;
    int found[8];
    hid_t file = open_together(name, H5F_ACC_TRUNC), dataset = CHECK(create(file, "checked", dcpl));
    CHECK(H5Dwrite(dataset, H5T_NATIVE_INT, H5S_ALL, H5S_ALL, dxpl, given));
    CHECK(H5Dget_chunk_info_by_coord(dataset, DIMS(4), NULL, &addr, NULL));
    CHECK(H5Dclose(dataset));
    CHECK(H5Fclose(file));
    if (rank == 0) {
        FILE *raw = fopen(name, "r+");
        EXPECT(fseek(raw, addr, SEEK_SET) == 0 && fputc(99, raw) == 99 && fclose(raw) == 0);
    }
    file = open_together(name, H5F_ACC_RDONLY), dataset = CHECK(H5Dopen2(file, "checked", H5P_DEFAULT));
    hid_t space = CHECK(H5Dget_space(dataset));
    CHECK(H5Sselect_hyperslab(space, H5S_SELECT_SET, DIMS(rank == ranks - 1 ? 4 : 0), NULL, DIMS(4), NULL));
    FAILS_WITH("checksum", H5Dread(dataset, H5T_NATIVE_INT, space, space, dxpl, found));
    FAILS_WITH("no write intent", H5Dwrite(dataset, H5T_NATIVE_INT, H5S_ALL, H5S_ALL, dxpl, given));
    CHECK(H5Pset_edc_check(dxpl, H5Z_DISABLE_EDC));
    CHECK(H5Dread(dataset, H5T_NATIVE_INT, H5S_ALL, H5S_ALL, dxpl, found));
    EXPECT(found[3] == 4 && found[4] == 99);
    CHECK(H5Dclose(dataset));
    CHECK(H5Fclose(file));
}

int main(void)
{
    start_ranks();
    files();
    hid_t file = open_together("errors.h5", H5F_ACC_TRUNC), dcpl = CHECK(H5Pcreate(H5P_DATASET_CREATE));
    hid_t dxpl = check_transfer(H5FD_MPIO_COLLECTIVE);
    FAILS_WITH("must be chunked", create(file, "data", dcpl));
    FAILS_WITH("must be positive", H5Pset_chunk(dcpl, 1, DIMS(0)));
    CHECK(H5Pset_chunk(dcpl, 1, DIMS(4)));
    CHECK(H5Pset_fletcher32(dcpl));
    hid_t dataset = CHECK(create(file, "data", dcpl)), unknown = CHECK(H5Pcopy(dcpl));
    CHECK(H5Dwrite(dataset, H5T_NATIVE_INT, H5S_ALL, H5S_ALL, dxpl, given));
    publish(file);

    CHECK(H5Pset_filter(unknown, 499, H5Z_FLAG_MANDATORY, 0, NULL));
    FAILS_WITH("499", create(file, "unknown", unknown));
    FAILS_WITH("already exists", create(file, "data", dcpl));
    FAILS_WITH("'unknown' doesn't exist", H5Dopen2(file, "unknown", H5P_DEFAULT));
    FAILS_WITH("not a dataset", H5Dopen2(file, "/", H5P_DEFAULT));
    FAILS_WITH("maximal size", H5Dset_extent(dataset, DIMS(11)));
    transfers(file, dataset, H5FD_MPIO_INDEPENDENT);
    transfers(file, dataset, H5FD_MPIO_COLLECTIVE);
    CHECK(H5Dclose(dataset));
    CHECK(H5Fclose(file));
    FAILS_WITH("has been closed", H5Dopen2(file, "data", H5P_DEFAULT));
    damage("damaged", dcpl, dxpl);
    MPI_Finalize();
    return 0;
}
