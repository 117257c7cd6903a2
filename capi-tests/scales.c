/* Dimension scales and labels. The type of REFERENCE_LIST differs in 1.10, so stock: 2 */
#include "check.h"
#include <hdf5_hl.h>

static hid_t make(hid_t file, const char *name, int rank)
{
    CHECK(H5LTmake_dataset_int(file, name, rank, DIMS(2, 2), (int[]){1, 2, 3, 4}));
    return CHECK(H5Dopen2(file, name, H5P_DEFAULT));
}

static herr_t visit(hid_t dataset, unsigned axis, hid_t scale, void *stop)
{
    char name[4] = "";
    ssize_t length = H5DSget_scale_name(scale, name, sizeof name);
    printf("axis %u: '%s' of %zd\n", axis, name, length);
    return *(int *)stop;
}

int main(void)
{
    hid_t file = CHECK(H5Fcreate("scales.h5", H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT));
    hid_t field = make(file, "field", 2), other = make(file, "other", 2), scalar = make(file, "scalar", 0);
    hid_t x = make(file, "x", 1), y = make(file, "y", 1), z = make(file, "z", 1);
    char label[8];
    int index = 1;

    CHECK(H5DSset_scale(x, "metres"));
    CHECK(H5DSset_scale(y, NULL));
    SHOW(H5DSis_scale(z));
    SHOW(H5DSget_num_scales(field, 1));
    CHECK(H5DSattach_scale(field, x, 0));
    CHECK(H5DSattach_scale(field, y, 0));
    CHECK(H5DSattach_scale(field, z, 0));
    CHECK(H5DSattach_scale(field, x, 1));
    CHECK(H5DSattach_scale(other, x, 1));
    CHECK(H5DSattach_scale(scalar, y, 0));
    CHECK(H5DSattach_scale(field, z, 0));
    SHOW(H5DSis_scale(z));
    SHOW(H5DSget_num_scales(field, 0));
    SHOW(H5DSis_attached(field, y, 0));
    SHOW(H5DSis_attached(field, y, 1));

    FAILS(H5DSattach_scale(field, x, 2));
    FAILS(H5DSattach_scale(x, y, 0));
    FAILS(H5DSattach_scale(field, field, 0));
    FAILS(H5DSattach_scale(field, other, 0));
    FAILS(H5DSattach_scale(file, x, 0));
    FAILS(H5DSset_scale(field, "no"));
    FAILS(H5DSget_scale_name(field, label, sizeof label));
    FAILS(H5DSdetach_scale(field, y, 1));

    SHOW(H5DSiterate_scales(field, 0, NULL, visit, &(int){0}));
    SHOW(H5DSiterate_scales(field, 0, &index, visit, &(int){7}));
    SHOW(index);
    SHOW(H5DSiterate_scales(other, 0, NULL, visit, &(int){0}));
    FAILS(H5DSiterate_scales(field, 0, &(int){3}, visit, &(int){0}));

    CHECK(H5DSdetach_scale(field, x, 0));
    CHECK(H5DSdetach_scale(other, x, 1));
    SHOW(H5DSiterate_scales(field, 0, NULL, visit, &(int){0}));

    SHOW(H5DSget_label(field, 0, label, sizeof label));
    CHECK(H5DSset_label(field, 1, "first"));
    CHECK(H5DSset_label(field, 1, "a long label"));
    SHOW(H5DSget_label(field, 0, label, sizeof label));
    SHOW(H5DSget_label(field, 1, label, sizeof label));
    puts(label);
    FAILS(H5DSset_label(field, 2, "no"));

    hid_t datasets[] = {field, other, scalar, x, y, z};
    for (int i = 0; i < 6; i++) CHECK(H5Dclose(datasets[i]));
    SHOW(H5Fget_obj_count(file, H5F_OBJ_ALL));
    return CHECK(H5Fclose(file));
}
