/* The bytes between a compound's members are the program's own. A read leaves them alone, and a write does not store
 * them, even if the types in memory and in the file are the same. Stock copies such elements whole.
 * ranks: 1 2
 * only: h5keel
 */
#include "check.h"

#include <stddef.h>

enum { COUNT = 200, MINE = 0x5a, THEIRS = 0xc3 };

/* No datatype names the fields that are called `own`. */
struct inner { short level; char own[6]; double weight; };
struct record { int id; int own_flag; struct inner one, many[3]; void *own_pointer; };

static hid_t record_type, transfer;

static void make_type(void)
{
    hid_t inner = CHECK(H5Tcreate(H5T_COMPOUND, sizeof(struct inner)));
    CHECK(H5Tinsert(inner, "level", offsetof(struct inner, level), H5T_NATIVE_SHORT));
    CHECK(H5Tinsert(inner, "weight", offsetof(struct inner, weight), H5T_NATIVE_DOUBLE));
    record_type = CHECK(H5Tcreate(H5T_COMPOUND, sizeof(struct record)));
    CHECK(H5Tinsert(record_type, "id", offsetof(struct record, id), H5T_NATIVE_INT));
    CHECK(H5Tinsert(record_type, "one", offsetof(struct record, one), inner));
    CHECK(H5Tinsert(record_type, "many", offsetof(struct record, many), CHECK(H5Tarray_create2(inner, 1, DIMS(3)))));
}

static void make(struct record *record, int value, int gaps)
{
    memset(record, gaps, sizeof *record);
    record->id = value;
    for (int i = 0; i < 4; i++) {
        struct inner *inner = i < 3 ? &record->many[i] : &record->one;
        inner->level = (short)(value * (i + 2));
        inner->weight = value * (i + 0.5);
    }
}

static int is(const struct record *record, int value, int gaps)
{
    struct record wanted;
    make(&wanted, value, gaps);
    return !memcmp(record, &wanted, sizeof wanted);
}

static struct record given[COUNT], got[2 * COUNT];

static struct record *spoiled(void)
{
    return memset(got, MINE, sizeof got);
}

/* Reads all of a dataset to adjacent records, and then to every other one. A negative `fill` stands for `given`. */
static void expect_read(hid_t dataset, int fill)
{
    hid_t memory = CHECK(H5Screate_simple(1, DIMS(2 * COUNT), NULL));
    for (int step = 1; step <= 2; step++) {
        CHECK(H5Sselect_hyperslab(memory, H5S_SELECT_SET, DIMS(0), DIMS(step), DIMS(COUNT), NULL));
        CHECK(H5Dread(dataset, record_type, memory, H5S_ALL, step == 1 ? H5P_DEFAULT : transfer, spoiled()));
        for (int i = 0; i < COUNT; i++) EXPECT(is(&got[i * step], fill < 0 ? i : fill, MINE));
    }
}

static hid_t with_fill(int value)
{
    struct record fill;
    make(&fill, value, THEIRS);
    hid_t dcpl = CHECK(H5Pcreate(H5P_DATASET_CREATE));
    CHECK(H5Pset_fill_value(dcpl, record_type, &fill));
    return dcpl;
}

static void datasets(hid_t file, hid_t space)
{
    /* The outer types differ here, but the nested ones do not. */
    hid_t wider = CHECK(H5Tcopy(record_type));
    CHECK(H5Tset_size(wider, sizeof(struct record) + 8));
    const char *names[] = {"contiguous", "chunked", "deflated", "compact", "wider"};
    for (int kind = 0; kind < 5; kind++) {
        hid_t dcpl = with_fill(77), stored = kind == 4 ? wider : record_type;
        if (kind == 1 || kind == 2) CHECK(H5Pset_chunk(dcpl, 1, DIMS(64)));
        if (kind == 2) CHECK(H5Pset_deflate(dcpl, 1));
        if (kind == 3) CHECK(H5Pset_layout(dcpl, H5D_COMPACT));
        hid_t dataset = CHECK(H5Dcreate2(file, names[kind], stored, space, H5P_DEFAULT, dcpl, H5P_DEFAULT));
        expect_read(dataset, 77);
        CHECK(H5Dwrite(dataset, record_type, H5S_ALL, H5S_ALL, transfer, given));
        expect_read(dataset, -1);
        CHECK(H5Dclose(dataset));
    }
    for (int is_mapped = 0; is_mapped < 2; is_mapped++) {
        hid_t dcpl = with_fill(78);
        const char *name = is_mapped ? "mapped" : "unmapped";
        CHECK(H5Pset_virtual(dcpl, space, ".", is_mapped ? "chunked" : "absent", space));
        hid_t dataset = CHECK(H5Dcreate2(file, name, record_type, space, H5P_DEFAULT, dcpl, H5P_DEFAULT));
        expect_read(dataset, is_mapped ? -1 : 78);
        CHECK(H5Dclose(dataset));
    }
}

static void attributes(hid_t file, hid_t space)
{
    hid_t attribute = CHECK(H5Acreate2(file, "records", record_type, space, H5P_DEFAULT, H5P_DEFAULT));
    CHECK(H5Awrite(attribute, record_type, given));
    CHECK(H5Aread(attribute, record_type, spoiled()));
    for (int i = 0; i < COUNT; i++) EXPECT(is(&got[i], i, MINE));
    CHECK(H5Aclose(attribute));

    hid_t sequence = CHECK(H5Tvlen_create(record_type)), scalar = CHECK(H5Screate(H5S_SCALAR));
    hvl_t out = {COUNT, given}, in;
    attribute = CHECK(H5Acreate2(file, "sequence", sequence, scalar, H5P_DEFAULT, H5P_DEFAULT));
    CHECK(H5Awrite(attribute, sequence, &out));
    CHECK(H5Aread(attribute, sequence, &in));
    for (int i = 0; i < COUNT; i++) EXPECT(is((struct record *)in.p + i, i, 0));
    free(in.p);
    CHECK(H5Aclose(attribute));
}

static void in_memory(hid_t space)
{
    CHECK(H5Pget_fill_value(with_fill(5), record_type, spoiled()));
    EXPECT(is(got, 5, MINE));
    CHECK(H5Pget_fill_value(CHECK(H5Pcreate(H5P_DATASET_CREATE)), record_type, spoiled()));
    EXPECT(is(got, 0, MINE));
    for (int value = 0; value < 2; value++) {
        CHECK(H5Dfill(value ? &given[value] : NULL, record_type, spoiled(), record_type, space));
        for (int i = 0; i < COUNT; i++) EXPECT(is(&got[i], value, MINE));
    }
    CHECK(H5Tconvert(record_type, record_type, COUNT, got, NULL, H5P_DEFAULT));
    EXPECT(is(got, 1, MINE));
}

/* The writer's gaps would show in the file as a run of their bytes. */
static void expect_no_gaps_stored(const char *name)
{
    FILE *file = fopen(name, "rb");
    EXPECT(file != NULL);
    for (int byte, run = 0; (byte = getc(file)) != EOF;) EXPECT((run = byte == THEIRS ? run + 1 : 0) < 4);
    fclose(file);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    make_type();
    transfer = check_transfer(H5FD_MPIO_COLLECTIVE);
    for (int i = 0; i < COUNT; i++) make(&given[i], i, THEIRS);
    hid_t file = CHECK(H5Fcreate("gaps.h5", H5F_ACC_TRUNC, H5P_DEFAULT, check_parallel_access(MPI_COMM_WORLD)));
    hid_t space = CHECK(H5Screate_simple(1, DIMS(COUNT), NULL));
    datasets(file, space);
    attributes(file, space);
    in_memory(space);
    CHECK(H5Fclose(file));
    expect_no_gaps_stored("gaps.h5");
    return MPI_Finalize();
}
