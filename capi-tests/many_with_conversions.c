/* In one collective call on several small datasets, a conversion that one rank aborts costs only its own dataset,
 * and old references are read as new ones.
 * ranks: 1 2
 * only: h5keel
 */
#include "parallel.h"

enum { DATASETS = 3 };

static H5T_conv_ret_t refuse(H5T_conv_except_t what, hid_t from, hid_t to, void *source, void *target, void *data)
{
    return H5T_CONV_ABORT;
}

static void create(hid_t file, char stem, hid_t type, hid_t space, hid_t *datasets)
{
    for (int number = 0; number < DATASETS; number++)
        datasets[number] = CHECK(H5Dcreate2(file, (char[]){stem, '0' + number, 0}, type, space, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT));
}

int main(void)
{
    start_ranks();
    hid_t file = open_together("many.h5", H5F_ACC_TRUNC), transfer = check_transfer(H5FD_MPIO_COLLECTIVE);
    hid_t own = CHECK(H5Screate_simple(1, DIMS(ranks), NULL)), one = CHECK(H5Screate_simple(1, DIMS(1), NULL));
    CHECK(H5Sselect_hyperslab(own, H5S_SELECT_SET, DIMS(rank), NULL, DIMS(1), NULL));
    hid_t in_file[] = {own, own, own}, in_memory[] = {one, one, one}, bytes[DATASETS], references[DATASETS];
    create(file, 'b', H5T_STD_I8LE, own, bytes);
    create(file, 'r', H5T_STD_REF_OBJ, own, references);

    hobj_ref_t old;
    H5R_ref_t new[DATASETS];
    CHECK(H5Rcreate(&old, file, "b1", H5R_OBJECT, -1));
    for (int number = 0; number < DATASETS; number++) CHECK(H5Dwrite(references[number], H5T_STD_REF_OBJ, one, own, transfer, &old));
    CHECK(H5Dread_multi(DATASETS, references, (hid_t[]){H5T_STD_REF, H5T_STD_REF, H5T_STD_REF}, in_memory, in_file, transfer,
                        (void *[]){new, new + 1, new + 2}));
    for (int number = 0; number < DATASETS; number++) {
        char name[8];
        CHECK(H5Rget_obj_name(new + number, H5P_DEFAULT, name, sizeof name));
        EXPECT(!strcmp(name, "/b1"));
        CHECK(H5Rdestroy(new + number));
        CHECK(H5Dclose(references[number]));
    }

    int values[] = {5, rank == ranks - 1 ? 1000 : 6, 7}, found;
    CHECK(H5Pset_type_conv_cb(transfer, refuse, NULL));
    CHECK(H5Eset_auto2(H5E_DEFAULT, NULL, NULL));
    EXPECT(H5Dwrite_multi(DATASETS, bytes, (hid_t[]){H5T_NATIVE_INT, H5T_NATIVE_INT, H5T_NATIVE_INT}, in_memory, in_file, transfer,
                          (const void *[]){values, values + 1, values + 2}) < 0);
    for (int number = 0; number < DATASETS; number++) {
        CHECK(H5Dread(bytes[number], H5T_NATIVE_INT, one, own, H5P_DEFAULT, &found));
        EXPECT(number == 1 || found == values[number]);
        CHECK(H5Dclose(bytes[number]));
    }
    /* The close repeats that a write has lost data. */
    H5Fclose(file);
    MPI_Finalize();
    return 0;
}
