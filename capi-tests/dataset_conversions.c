/* Conversion on the way to and from a file: numbers, and records that are written a member at a time.
 * ranks: 1 2 3 */
#include "parallel.h"

enum { EACH = 5 };

typedef struct {
    int count;
    double mass;
    char tag[4];
} record;

static hid_t members(int which)
{
    hid_t type = CHECK(H5Tcreate(H5T_COMPOUND, sizeof(record))), text = CHECK(H5Tcopy(H5T_C_S1));
    CHECK(H5Tset_size(text, 4));
    if (which & 1) CHECK(H5Tinsert(type, "count", HOFFSET(record, count), H5T_NATIVE_INT));
    if (which & 2) CHECK(H5Tinsert(type, "mass", HOFFSET(record, mass), H5T_NATIVE_DOUBLE));
    if (which & 4) CHECK(H5Tinsert(type, "tag", HOFFSET(record, tag), text));
    return type;
}

static void exercise(hid_t file, int chunked, H5FD_mpio_xfer_t mode)
{
    char name[32];
    hid_t dcpl = CHECK(H5Pcreate(H5P_DATASET_CREATE)), dxpl = check_transfer(mode);
    hid_t space = CHECK(H5Screate_simple(1, DIMS(EACH * ranks), NULL));
    hid_t memory = CHECK(H5Screate_simple(1, DIMS(EACH), NULL));
    CHECK(H5Sselect_hyperslab(space, H5S_SELECT_SET, DIMS(EACH * rank), NULL, DIMS(EACH), NULL));
    if (chunked) CHECK(H5Pset_chunk(dcpl, 1, DIMS(4)));

    double given[EACH] = {-1e9, -2.75, rank, 300.5, 1e9};
    signed char narrow[EACH];
    snprintf(name, sizeof name, "numbers %d %d", chunked, mode);
    hid_t numbers = CHECK(H5Dcreate2(file, name, H5T_STD_I16BE, space, H5P_DEFAULT, dcpl, H5P_DEFAULT));
    CHECK(H5Dwrite(numbers, H5T_NATIVE_DOUBLE, memory, space, dxpl, given));
    CHECK(H5Dread(numbers, H5T_NATIVE_SCHAR, memory, space, dxpl, narrow));
    printf("%s: %d %d %d %d %d\n", name, narrow[0], narrow[1], narrow[2], narrow[3], narrow[4]);
    FAILS(H5Dwrite(numbers, members(1), memory, space, dxpl, given));
    CHECK(H5Dclose(numbers));

    record records[EACH], found[EACH];
    hid_t stored = members(7);
    CHECK(H5Tpack(stored));
    snprintf(name, sizeof name, "records %d %d", chunked, mode);
    hid_t dataset = CHECK(H5Dcreate2(file, name, stored, space, H5P_DEFAULT, dcpl, H5P_DEFAULT));
    for (int which = 1; which <= 4; which *= 2) {
        for (int i = 0; i < EACH; i++) records[i] = (record){which * 100 + i, which + rank / 4.0,
                                                             {'a' + which, 'a' + i}};
        CHECK(H5Dwrite(dataset, members(which), memory, space, dxpl, records));
        publish(dataset);
    }
    for (int i = 0; i < EACH; i++) found[i] = (record){0, -1, ""};
    CHECK(H5Dread(dataset, members(5), memory, space, dxpl, found));
    for (int i = 0; i < EACH; i++) EXPECT(found[i].count == 100 + i && found[i].mass == -1 && found[i].tag[0] == 'e');
    hid_t reported = CHECK(H5Dget_type(dataset));
    EXPECT(H5Tequal(reported, stored) > 0);
    FAILS(H5Tset_size(reported, 99));
    CHECK(H5Tclose(reported));
    CHECK(H5Dclose(dataset));
}

int main(void)
{
    start_ranks();
    hid_t file = open_together("conversions.h5", H5F_ACC_TRUNC);
    for (int chunked = 0; chunked < 2; chunked++) {
        exercise(file, chunked, H5FD_MPIO_INDEPENDENT);
        exercise(file, chunked, H5FD_MPIO_COLLECTIVE);
    }
    CHECK(H5Fclose(file));
    MPI_Finalize();
    return 0;
}
