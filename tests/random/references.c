/* Steps on two tables, one of references to datasets and one of references to boxes in them. */
#include "random.h"

static const char *const paths[TABLES] = {"/objects", "/regions"};
static const H5R_type_t kinds[TABLES] = {H5R_OBJECT, H5R_DATASET_REGION};

typedef union {
    hobj_ref_t object;
    hdset_reg_ref_t region;
} Encoded;

static hid_t type_of(Table table)
{
    return table == OBJECTS ? H5T_STD_REF_OBJ : H5T_STD_REF_DSETREG;
}

void create_tables(void)
{
    hid_t space = CHECK(H5Screate_simple(1, DIMS(REFERENCES), NULL));
    EACH(table, TABLES) {
        hid_t list = CHECK(H5Pcreate(H5P_DATASET_CREATE));
        if (!one_in(3)) {
            CHECK(H5Pset_chunk(list, 1, DIMS(4)));
            if (one_in(2)) CHECK(H5Pset_deflate(list, 1));
        }
        CHECK(H5Pset_fill_time(list, H5D_FILL_TIME_ALLOC));
        hid_t made = CHECK(H5Dcreate2(job.file, paths[table], type_of(table), space, H5P_DEFAULT, list, H5P_DEFAULT));
        CHECK(H5Dclose(made));
        CHECK(H5Pclose(list));
    }
    CHECK(H5Sclose(space));
}

static void transfer_entry(Table table, hsize_t index, Encoded *encoded, bool writes)
{
    hid_t opened = CHECK(H5Dopen2(job.file, paths[table], H5P_DEFAULT));
    hid_t entry = CHECK(H5Dget_space(opened)), one = CHECK(H5Screate(H5S_SCALAR));
    CHECK(H5Sselect_elements(entry, H5S_SELECT_SET, 1, &index));
    if (writes) CHECK(H5Dwrite(opened, type_of(table), one, entry, H5P_DEFAULT, encoded));
    else CHECK(H5Dread(opened, type_of(table), one, entry, H5P_DEFAULT, encoded));
    CHECK(H5Sclose(one));
    CHECK(H5Sclose(entry));
    CHECK(H5Dclose(opened));
}

/* All ranks make the reference, one writes it, and the next follows it. */
void write_reference(Dataset *target)
{
    Table table = product(target->dims) ? draw(TABLES) : OBJECTS;
    long index = draw(REFERENCES), writer = draw(6);
    Reference *reference = &model.references[table][index];
    *reference = (Reference){.target = target->id};
    if (table == REGIONS) reference->box = draw_box(target, HSIZE_UNDEF);
    note_reference(table, index, reference);
    say("refer to %d from entry %ld of %s", target->id, index, paths[table]);
    if (!job.is_live) return;

    Encoded encoded;
    Selection region = select_box(target, &reference->box);
    CHECK(H5Rcreate(&encoded, job.file, target->path, kinds[table], table == REGIONS ? region.space : -1));
    discard(&region);
    if (is_mine(writer)) transfer_entry(table, index, &encoded, true);
    barrier();
    if (!is_mine(writer + 1)) return;
    Reference found = read_reference(table, index);
    EXPECT(is_same_reference(&found, reference));
}

Reference read_reference(Table table, long index)
{
    static const hdset_reg_ref_t null;
    Encoded encoded = {0};
    Reference found = {0};
    transfer_entry(table, index, &encoded, false);
    if (!memcmp(&encoded, &null, table == OBJECTS ? sizeof encoded.object : sizeof null)) return found;
    hid_t target = CHECK(H5Rdereference2(job.file, H5P_DEFAULT, kinds[table], &encoded));
    found.target = read_attribute(target, "id", INTEGER);
    CHECK(H5Oclose(target));
    if (table == OBJECTS) return found;

    hid_t region = CHECK(H5Rget_region(job.file, H5R_DATASET_REGION, &encoded));
    hsize_t last[AXES] = {0};
    CHECK(H5Sget_select_bounds(region, found.box.start, last));
    EACH(axis, AXES) found.box.count[axis] = last[axis] + 1 - found.box.start[axis];
    EXPECT(H5Sget_select_npoints(region) == product(found.box.count));
    CHECK(H5Sclose(region));
    return found;
}

bool is_same_reference(const Reference *one, const Reference *other)
{
    return one->target == other->target && !memcmp(&one->box, &other->box, sizeof one->box);
}

/* A reference to a dataset that has been deleted is not followed. */
void verify_references(void)
{
    EACH(table, TABLES) EACH(index, REFERENCES) {
        const Reference *expected = &model.references[table][index];
        if (expected->target && !find(&model, expected->target)) continue;
        Reference found = read_reference(table, index);
        EXPECT(is_same_reference(&found, expected));
    }
}
