/* The error stack: what a failure leaves on it, handlers of both versions, walking, and a program's own errors. */
#include "check.h"

static int reports;

static herr_t count_report(hid_t stack, void *data)
{
    reports += H5Eget_num(stack) > 0 && data == &reports;
    return 0;
}

static herr_t count_old_report(void *data)
{
    return count_report(H5E_DEFAULT, data);
}

static herr_t show_record(unsigned n, const H5E_error2_t *record, void *limit)
{
    char major[64], minor[64];
    H5E_type_t major_type, minor_type;
    CHECK(H5Eget_msg(record->maj_num, &major_type, major, sizeof major));
    CHECK(H5Eget_msg(record->min_num, &minor_type, minor, sizeof minor));
    printf("%u: %s [%s, %s] types %d %d\n", n, record->func_name, major, minor, major_type, minor_type);
    return n + 1 == *(unsigned *)limit;
}

static herr_t show_old_record(int n, H5E_error1_t *record, void *data)
{
    (void)data;
    printf("%d: %s:%u %s\n", n, record->file_name, record->line, record->desc);
    return 0;
}

/* The heading ends by naming a thread or a process, which depends on how stock was configured. */
static void show_printed(hid_t stack)
{
    char line[256];
    FILE *printed = tmpfile();
    CHECK(H5Eprint2(stack, printed));
    rewind(printed);
    while (fgets(line, sizeof line, printed)) {
        if (strstr(line, "-DIAG")) strcpy(strchr(line, ')'), ")\n");
        fputs(line, stdout);
    }
    fclose(printed);
}

static void handlers(void)
{
    H5E_auto2_t standard, current;
    H5E_auto1_t old;
    void *standard_data, *data;
    unsigned is_v2;
    CHECK(H5Eget_auto2(H5E_DEFAULT, &standard, &standard_data));
    EXPECT(standard && !standard_data);
    CHECK(H5Eget_auto1(&old, &data));
    EXPECT(old == (H5E_auto1_t)H5Eprint1);

    CHECK(H5Eset_auto2(H5E_DEFAULT, count_report, &reports));
    CHECK(H5Eget_auto2(H5E_DEFAULT, &current, &data));
    EXPECT(current == count_report && data == &reports);
    SHOW(H5Pclose(77));
    SHOW(reports);
    SHOW(H5Eget_auto1(&old, &data));

    CHECK(H5Eset_auto1(count_old_report, &reports));
    CHECK(H5Eauto_is_v2(H5E_DEFAULT, &is_v2));
    SHOW(is_v2);
    SHOW(H5Pclose(77));
    SHOW(reports);

    /* Putting the library's handler back makes both getters work again. Its data is the stream. */
    FILE *printed = tmpfile();
    CHECK(H5Eset_auto2(H5E_DEFAULT, standard, printed));
    CHECK(H5Eget_auto1(&old, &data));
    EXPECT(old == count_old_report);
    SHOW(H5Pclose(77));
    SHOW(ftell(printed) > 0);
    CHECK(H5Eset_auto2(H5E_DEFAULT, NULL, NULL));
    fclose(printed);

    /* Asking about another stack empties the current one. */
    hid_t other = CHECK(H5Ecreate_stack());
    EXPECT(H5Pclose(77) < 0 && H5Eget_num(H5E_DEFAULT) > 0);
    EXPECT(H5Eget_num(other) == 0 && H5Eget_num(H5E_DEFAULT) == 0);
    CHECK(H5Eclose_stack(other));
}

static void library_errors(void)
{
    unsigned one = 1;
    hid_t dcpl = CHECK(H5Pcreate(H5P_DATASET_CREATE));
    SHOW(H5Pset_chunk(dcpl, 2, DIMS(4, 0)));
    SHOW(H5Eget_num(H5E_DEFAULT));
    SHOW(H5Ewalk2(H5E_DEFAULT, H5E_WALK_DOWNWARD, show_record, &one));
    CHECK(H5Pclose(dcpl));
    SHOW(H5Eget_num(H5E_DEFAULT));

    char *text = H5Eget_major(H5E_DATASET);
    puts(text);
    CHECK(H5free_memory(text));
    puts(text = H5Eget_minor(H5E_NOTFOUND));
    CHECK(H5free_memory(text));
    EXPECT(!H5Eget_major(H5E_NOTFOUND));

    CHECK(H5Eclear1());
    CHECK(H5Epush1("old.c", "old", 3, H5E_IO, H5E_READERROR, "the disk is gone"));
    CHECK(H5Ewalk1(H5E_WALK_UPWARD, show_old_record, NULL));
}

static void own_errors(void)
{
    char name[4];
    unsigned all = 99;
    hid_t class = CHECK(H5Eregister_class("Solver", "flow", "3.1"));
    hid_t major = CHECK(H5Ecreate_msg(class, H5E_MAJOR, "Mesh"));
    hid_t minor = CHECK(H5Ecreate_msg(class, H5E_MINOR, "Inverted cell"));
    SHOW(H5Eget_class_name(class, name, sizeof name));
    SHOW(H5Eget_msg(minor, NULL, NULL, 0));

    CHECK(H5Epush2(H5E_DEFAULT, "cell.c", "volume", 10, class, major, minor, "cell %d has volume %.1f", 7, -0.5));
    CHECK(H5Epush2(H5E_DEFAULT, "step.c", "advance", 20, class, major, H5E_BADVALUE, "step %s", "nine"));
    show_printed(H5E_DEFAULT);
    CHECK(H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, show_record, &all));

    hid_t saved = CHECK(H5Eget_current_stack());
    SHOW(H5Eget_num(H5E_DEFAULT));
    SHOW(H5Eget_num(saved));
    CHECK(H5Epop(saved, 1));
    CHECK(H5Eset_current_stack(saved));
    show_printed(H5E_DEFAULT);
    SHOW(H5Iis_valid(saved));

    hid_t stack = CHECK(H5Ecreate_stack());
    for (int i = 0; i < 32; i++) CHECK(H5Epush2(stack, "f.c", "f", 1, class, major, minor, "%d", i));
    SHOW(H5Eget_num(stack));
    CHECK(H5Epop(stack, 100));
    SHOW(H5Eget_num(stack));
    CHECK(H5Eclose_stack(stack));

    FAILS(H5Eget_num(stack));
    FAILS(H5Ecreate_msg(major, H5E_MAJOR, "not a class"));
    FAILS(H5Eregister_class(NULL, "flow", "3.1"));
    CHECK(H5Eclose_msg(minor));
    CHECK(H5Eunregister_class(class));
    SHOW(H5Iis_valid(major));
}

int main(void)
{
    handlers();
    library_errors();
    own_errors();
    return 0;
}
