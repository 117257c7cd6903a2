/* Ranks that disagree, or of which one fails, all get an error that says why, and what was flushed survives.
 * ranks: 2 3
 * only: h5keel
 */
#include "../tests/faults/job.h"

enum { EACH = 100, BASE = 7, PICKY_FILTER = 300 };
static const char *PATH = "disagreements.h5";
static int is_last;
static hid_t fapl, file, series;

static herr_t add_description(unsigned depth, const H5E_error2_t *error, void *text)
{
    (void)depth;
    strncat(text, error->desc, 1000);
    return 0;
}

/* The call has failed, with both of these in its message. */
static void told(int64_t result, const char *one, const char *other)
{
    char text[10000] = "";
    CHECK(H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, add_description, text));
    if (result < 0 && strstr(text, one) && strstr(text, other)) return;
    fprintf(stderr, "rank %d wanted '%s' and '%s', and got %lld: %s\n", me, one, other, (long long)result, text);
    EXPECT(!"told");
}

static void begin(void)
{
    file = CHECK(H5Fcreate(PATH, H5F_ACC_TRUNC, H5P_DEFAULT, fapl));
    series = new_series(file, "series", 16, 0);
    append(series, 0, EACH * ranks, BASE);
    CHECK(H5Fflush(file, H5F_SCOPE_GLOBAL));
}

static void holds(hsize_t length, hsize_t links)
{
    hsize_t count;
    H5G_info_t root;
    file = CHECK(H5Fopen(PATH, H5F_ACC_RDONLY, fapl));
    int *values = load(file, "series", &count);
    EXPECT(values && count == length && counts_from(values, count, BASE));
    EXPECT(CHECK(H5Gget_info(file, &root)) == 0 && root.nlinks == links);
    free(values);
    CHECK(H5Fclose(file));
}

static void end_well(hsize_t links)
{
    CHECK(write_range(series, 0, EACH * ranks, BASE, collective));
    CHECK(H5Dclose(series));
    CHECK(H5Fclose(file));
    holds(EACH * ranks, links);
}

static herr_t write_all(hid_t type, const void *values) { return H5Dwrite(series, type, H5S_ALL, H5S_ALL, collective, values); }

static void different_calls(void)
{
    int values[3 * 2 * EACH] = {0};
    begin();
    told(is_last ? H5Fflush(file, H5F_SCOPE_GLOBAL) : write_all(H5T_NATIVE_INT, values), "rank 0 is in H5Dwrite", "is in H5Fflush");
    told(is_last ? H5Dread(series, H5T_NATIVE_INT, H5S_ALL, H5S_ALL, collective, values) : write_all(H5T_NATIVE_INT, values),
         "rank 0 is in H5Dwrite", "is in H5Dread");
    end_well(1);

    /* The rank that closes will not come back, so all close at once. What they agreed on is kept. */
    for (int closer = 0; closer < ranks; closer++) {
        begin();
        append(series, EACH * ranks, 2 * EACH * ranks, BASE);
        if (me == closer) CHECK(H5Dclose(series));
        told(me == closer ? H5Fclose(file) : write_all(H5T_NATIVE_INT, values), "is in H5Dwrite", "is in H5Fclose");
        if (me != closer) {
            told(write_all(H5T_NATIVE_INT, values), "closed", "");
            H5Dclose(series);
            H5Fclose(file);
        }
        holds(2 * EACH * ranks, 1);
    }
}

static void bad_arguments(void)
{
    int values[3 * EACH] = {0};
    char culprit[32] = "";
    if (!is_last) snprintf(culprit, sizeof culprit, "rank %d on ", ranks - 1);
    begin();
    told(write_all(H5T_NATIVE_INT, is_last ? NULL : values), culprit, "null");
    told(write_all(is_last ? H5I_INVALID_HID : H5T_NATIVE_INT, values), culprit, "datatype");
    told(H5Dread(series, H5T_NATIVE_INT, is_last ? file : H5S_ALL, H5S_ALL, collective, values), culprit, "dataspace");
    told(write_range(series, 0, EACH * ranks + 1, 0, collective), culprit, "selection reaches");
    end_well(1);

    told(H5Fcreate(is_last ? "other.h5" : PATH, H5F_ACC_TRUNC, H5P_DEFAULT, fapl), PATH, "other.h5");
    told(H5Fopen(PATH, is_last ? H5F_ACC_RDONLY : H5F_ACC_RDWR, fapl), "to read", "rank 0 opens");
    told(H5Fopen(is_last ? NULL : PATH, H5F_ACC_RDWR, fapl), culprit, "null");
    holds(EACH * ranks, 1);
}

/* Structural calls send nothing, so the difference shows at the next call that does. */
static void ends_in_disagreement(const char *one, const char *other)
{
    told(H5Fflush(file, H5F_SCOPE_GLOBAL), one, other);
    CHECK(H5Dclose(series));
    told(H5Fclose(file), one, other);
    holds(EACH * ranks, 1);
}

static void create(const char *name, hid_t type, hsize_t length)
{
    hid_t space = CHECK(H5Screate_simple(1, &length, NULL));
    CHECK(H5Dclose(CHECK(H5Dcreate2(file, name, type, space, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT))));
    CHECK(H5Sclose(space));
}

static void different_structures(void)
{
    begin();
    create("alike", H5T_NATIVE_INT, 5);
    create(is_last ? "right" : "left", H5T_NATIVE_INT, 5);
    ends_in_disagreement("\"left\"", "\"right\"");
    begin();
    create("field", H5T_NATIVE_INT, is_last ? 6 : 5);
    ends_in_disagreement("[5]", "[6]");
    begin();
    create("field", is_last ? H5T_NATIVE_DOUBLE : H5T_NATIVE_INT, 5);
    ends_in_disagreement("i32", "f64");
    begin();
    CHECK(H5Dclose(new_series(file, "field", is_last ? 8 : 4, 0)));
    ends_in_disagreement("\"field\"", "other properties");
    begin();
    CHECK(H5Dset_extent(series, DIMS(is_last ? 2000 : 1000)));
    ends_in_disagreement("[1000]", "[2000]");
    begin();
    if (is_last) create("lonely", H5T_NATIVE_INT, 5);
    ends_in_disagreement("rank 0 made no such call", "\"lonely\"");
}

static int refuses;

static size_t picky(unsigned flags, size_t count, const unsigned values[], size_t size, size_t *room, void **buffer)
{
    (void)flags, (void)count, (void)values, (void)room, (void)buffer;
    return refuses ? 0 : size;
}

static void failing_filter(void)
{
    CHECK(H5Zregister(&(H5Z_class2_t){H5Z_CLASS_T_VERS, PICKY_FILTER, 1, 1, "picky", NULL, NULL, picky}));
    begin();
    hid_t space = CHECK(H5Screate_simple(1, DIMS(1 << 20), NULL)), dcpl = CHECK(H5Pcreate(H5P_DATASET_CREATE));
    CHECK(H5Pset_chunk(dcpl, 1, DIMS(1 << 16)));
    CHECK(H5Pset_filter(dcpl, PICKY_FILTER, H5Z_FLAG_MANDATORY, 0, NULL));
    hid_t dataset = CHECK(H5Dcreate2(file, "picked", H5T_NATIVE_INT, space, H5P_DEFAULT, dcpl, H5P_DEFAULT));
    refuses = is_last;
    told(write_range(dataset, 0, 1 << 20, 0, collective), "filter", "failed");
    CHECK(write_range(dataset, 0, 1 << 20, 0, H5P_DEFAULT));
    told(H5Fflush(file, H5F_SCOPE_GLOBAL), "filter", "failed");
    append(series, EACH * ranks, 2 * EACH * ranks, BASE);
    CHECK(H5Dclose(dataset));
    CHECK(H5Dclose(series));
    told(H5Fclose(file), "an earlier write", "filter");
    holds(2 * EACH * ranks, 2);
}

/* Each of these would change who sends what, if ranks did not all take rank 0's. */
static void different_settings(void)
{
    setenv("H5KEEL_ROUND_SIZE", me ? "1MiB" : "256", 1);
    setenv("H5KEEL_AGGREGATORS", me ? "1" : "2", 1);
    setenv("H5KEEL_COMMIT_EVERY", me ? "0.000001" : "off", 1);
    setenv("H5KEEL_STRIPE_SIZE", me ? "64KiB" : "0", 1);
    setenv("H5KEEL_SYNC", me ? "on" : "off", 1);
    begin();
    hid_t packed = new_series(file, "packed", 16, 1);
    append(packed, 0, 1000, BASE);
    CHECK(H5Dclose(packed));
    end_well(2);
}

int main(void)
{
    begin_job();
    is_last = me == ranks - 1;
    fapl = job_access();
    CHECK(H5Eset_auto2(H5E_DEFAULT, NULL, NULL));
    different_calls();
    bad_arguments();
    different_structures();
    failing_filter();
    different_settings();
    return end_job();
}
