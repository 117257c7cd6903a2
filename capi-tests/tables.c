/* H5TB's tables and H5PT's packet tables. 1.10 loses a fill value in H5TBinsert_field, so stock: 2 */
#include "check.h"
#include <hdf5_hl.h>

typedef struct {
    char name[8];
    int count;
    double mass;
} Record;

static const size_t offsets[] = {HOFFSET(Record, name), HOFFSET(Record, count), HOFFSET(Record, mass)};
static const size_t sizes[] = {8, sizeof(int), sizeof(double)};
static Record records[] = {{"zero", 0, 0.5}, {"one", 1, 1.5}, {"two", 2, 2.5}, {"three", 3, 3.5}};
#define LAYOUT sizeof(Record), offsets, sizes

static void make(hid_t file, const char *name, Record *fill)
{
    hid_t text = CHECK(H5Tcopy(H5T_C_S1));
    CHECK(H5Tset_size(text, 8));
    CHECK(H5TBmake_table("Particles", file, name, 3, 4, sizeof(Record), (const char *[]){"name", "count", "mass"}, offsets,
                         (hid_t[]){text, H5T_NATIVE_INT, H5T_NATIVE_DOUBLE}, 3, fill, fill != NULL, records));
    CHECK(H5Tclose(text));
}

static void show(hid_t file, const char *name)
{
    Record all[32];
    hsize_t fields, length;
    CHECK(H5TBget_table_info(file, name, &fields, &length));
    CHECK(H5TBread_table(file, name, LAYOUT, all));
    printf("%s, %d fields:", name, (int)fields);
    for (hsize_t i = 0; i < length; i++) printf(" %s/%d/%g", all[i].name, all[i].count, all[i].mass);
    puts("");
}

static void records_and_fields(hid_t file)
{
    Record two[2];
    double masses[2];
    int counts[2];
    make(file, "plain", NULL);
    CHECK(H5TBappend_records(file, "plain", 2, LAYOUT, records + 1));
    CHECK(H5TBwrite_records(file, "plain", 0, 1, LAYOUT, records + 3));
    CHECK(H5TBinsert_record(file, "plain", 1, 3, LAYOUT, records));
    show(file, "plain");
    CHECK(H5TBdelete_record(file, "plain", 2, 2));
    CHECK(H5TBwrite_fields_name(file, "plain", "mass", 1, 2, sizeof(double), NULL, sizes + 2, (double[]){-1, -2}));
    CHECK(H5TBwrite_fields_index(file, "plain", 1, (int[]){1}, 2, 2, sizeof(int), NULL, sizes + 1, (int[]){70, 80}));
    show(file, "plain");
    CHECK(H5TBread_records(file, "plain", 2, 2, LAYOUT, two));
    CHECK(H5TBread_fields_name(file, "plain", "count,mass", 1, 1, sizeof(Record), offsets + 1, sizes + 1, two));
    CHECK(H5TBread_fields_name(file, "plain", "mass", 1, 2, sizeof(double), NULL, sizes + 2, masses));
    CHECK(H5TBread_fields_index(file, "plain", 1, (int[]){1}, 2, 2, sizeof(int), NULL, sizes + 1, counts));
    printf("%d %s %g %d\n", two[0].count, two[1].name, masses[1], counts[1]);
    FAILS(H5TBread_records(file, "plain", 6, 2, LAYOUT, two));
    FAILS(H5TBwrite_records(file, "plain", 6, 2, LAYOUT, two));
    FAILS(H5TBread_fields_name(file, "plain", "none", 1, 2, sizeof(double), NULL, sizes + 2, masses));
}

static void whole_tables(hid_t file)
{
    char names[3][255], title[32];
    size_t found_sizes[3], found_offsets[3], size;
    Record fill;
    make(file, "filled", &(Record){"none", -1, -9});
    CHECK(H5TBget_field_info(file, "filled", (char *[]){names[0], names[1], names[2]}, found_sizes, found_offsets, &size));
    for (int i = 0; i < 3; i++) printf("%s: %zu at %zu of %zu\n", names[i], found_sizes[i], found_offsets[i], size);
    hid_t table = CHECK(H5Dopen2(file, "filled", H5P_DEFAULT));
    CHECK(H5TBAget_title(table, title));
    SHOW(H5TBAget_fill(file, "filled", table, (unsigned char *)&fill));
    printf("%s: %s %d %g\n", title, fill.name, fill.count, fill.mass);
    CHECK(H5Dclose(table));

    CHECK(H5TBadd_records_from(file, "plain", 1, 2, "filled", 3));
    CHECK(H5TBcombine_tables(file, "filled", file, "plain", "both"));
    show(file, "both");
    CHECK(H5TBinsert_field(file, "filled", "charge", H5T_NATIVE_SHORT, 3, &(short){-5}, (short[]){1, 2, 3, 4, 5, 6}));
    CHECK(H5TBinsert_field(file, "plain", "spin", H5T_NATIVE_FLOAT, 1, NULL, (float[7]){0.5f, -0.5f}));
    CHECK(H5TBdelete_field(file, "plain", "count"));
    FAILS(H5TBdelete_field(file, "plain", "count"));
}

static void packets(hid_t file)
{
    int values[3];
    hsize_t number;
    hid_t table = CHECK(H5PTcreate_fl(file, "packets", H5T_NATIVE_INT, 4, 5));
    CHECK(H5PTappend(table, 3, (int[]){1, 2, 3}));
    CHECK(H5PTappend(table, 0, NULL));
    CHECK(H5PTappend(table, 2, (int[]){4, 5}));
    SHOW(H5PTis_valid(table));
    SHOW(H5PTis_varlen(table));
    SHOW(H5Dget_storage_size(H5PTget_dataset(table)) < 1000);
    CHECK(H5PTclose(table));
    FAILS(H5PTis_valid(table));
    FAILS(H5PTappend(file, 1, values));

    table = CHECK(H5PTopen(file, "packets"));
    CHECK(H5PTget_num_packets(table, &number));
    SHOW(number);
    SHOW(H5Tget_size(H5PTget_type(table)));
    CHECK(H5PTset_index(table, 1));
    CHECK(H5PTget_next(table, 3, values));
    SHOW(values[2]);
    FAILS(H5PTget_next(table, 2, values));
    CHECK(H5PTget_index(table, &number));
    SHOW(number);
    FAILS(H5PTset_index(table, 5));
    CHECK(H5PTcreate_index(table));
    CHECK(H5PTget_next(table, 1, values));
    SHOW(values[0]);
    CHECK(H5PTclose(table));

    hvl_t ragged[] = {{2, (int[]){8, 9}}, {0, NULL}};
    hid_t sequence = CHECK(H5Tvlen_create(H5T_NATIVE_INT));
    table = CHECK(H5PTcreate(file, "ragged", sequence, 8, H5P_DEFAULT));
    CHECK(H5PTappend(table, 2, ragged));
    SHOW(H5PTis_varlen(table));
    CHECK(H5PTread_packets(table, 0, 2, ragged));
    SHOW(((int *)ragged[0].p)[1]);
    CHECK(H5PTfree_vlen_buff(table, 2, ragged));
    CHECK(H5PTclose(table));
}

int main(void)
{
    hid_t file = CHECK(H5Fcreate("tables.h5", H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT));
    records_and_fields(file);
    whole_tables(file);
    packets(file);
    SHOW(H5Fget_obj_count(file, H5F_OBJ_ALL));
    return CHECK(H5Fclose(file));
}
