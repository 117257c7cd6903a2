#include "glue.h"

#include <stdlib.h>
#include <string.h>

/* A predefined type that this library lacks stays invalid, and fails when it is used. */
static hid_t copy(hid_t type)
{
    return type < 0 ? type : H5Tcopy(type);
}

static hid_t integer_type(int bits)
{
    hid_t type = H5Tcopy(bits == 8 ? H5T_NATIVE_SCHAR : bits == 16 ? H5T_NATIVE_SHORT : bits == 32 ? H5T_NATIVE_INT : H5T_NATIVE_LLONG);
    if (bits > 64) H5Tset_precision(type, (size_t)bits);
    return type;
}

static hid_t real_type(int bits)
{
    hid_t type = H5Tcopy(bits == 32 ? H5T_NATIVE_FLOAT : H5T_NATIVE_DOUBLE);
    if (bits == 128) {
        /* IEEE binary128. */
        H5Tset_precision(type, 128);
        H5Tset_fields(type, 127, 112, 15, 0, 112);
        H5Tset_ebias(type, 16383);
    }
    return type;
}

static hid_t variable_string(void)
{
    hid_t type = H5Tcopy(H5T_C_S1);
    H5Tset_size(type, H5T_VARIABLE);
    return type;
}

/* constants.inc has a line for each line of constants.txt, so __LINE__ numbers both alike. */
#define CONSTANT(value)
#define DATATYPE(value) DATATYPE_AT(__LINE__)
#define DATATYPE_AT(line) [line] = 0,
static hid_t datatypes[] = {
#include "constants.inc"
};
#undef CONSTANT
#undef DATATYPE

/* As in stock HDF5, a program may resize or close these types, and the next h5open_f restores them.
 * One that is untouched keeps its identifier. */
static hid_t renew(int line, hid_t fresh)
{
    hid_t held = datatypes[line];
    if (fresh < 0 || H5Iis_valid(held) <= 0 || H5Iget_type(held) != H5I_DATATYPE || H5Tequal(held, fresh) <= 0)
        return datatypes[line] = fresh;
    H5Tclose(fresh);
    return held;
}

int64_t h5keel_f_constant(int line, int integer_bits, int real_bits, int double_bits)
{
#define CONSTANT(value) case __LINE__: return (int64_t)(value);
#define DATATYPE(value) case __LINE__: return renew(line, value);
    switch (line) {
#include "constants.inc"
    }
    return -1;
}

static int is_module_datatype(hid_t id)
{
    for (size_t line = 0; line < sizeof datatypes / sizeof *datatypes; line++)
        if (datatypes[line] == id) return 1;
    return 0;
}

ssize_t h5keel_f_open_objects(hid_t file, unsigned kinds, size_t room, hid_t *ids)
{
    ssize_t count = H5Fget_obj_count(file, kinds);
    if (count <= 0) return count;
    hid_t *all = calloc((size_t)count, sizeof *all);
    if (!all) return -1;

    size_t kept = 0;
    count = H5Fget_obj_ids(file, kinds, (size_t)count, all);
    for (ssize_t i = 0; i < count && (!ids || kept < room); i++) {
        if (is_module_datatype(all[i])) continue;
        if (ids) ids[kept] = all[i];
        kept++;
    }
    free(all);
    return count < 0 ? -1 : (ssize_t)kept;
}

herr_t h5keel_f_set_fapl_mpio(hid_t fapl, int comm, int info)
{
    return H5Pset_fapl_mpio(fapl, MPI_Comm_f2c(comm), MPI_Info_f2c(info));
}

herr_t h5keel_f_set_mpi_params(hid_t fapl, int comm, int info)
{
    return H5Pset_mpi_params(fapl, MPI_Comm_f2c(comm), MPI_Info_f2c(info));
}

static herr_t get_handles(herr_t (*get)(hid_t, MPI_Comm *, MPI_Info *), hid_t fapl, int *comm, int *info)
{
    MPI_Comm c_comm;
    MPI_Info c_info;
    if (get(fapl, &c_comm, &c_info) < 0) return -1;
    *comm = MPI_Comm_c2f(c_comm);
    *info = MPI_Info_c2f(c_info);
    return 0;
}

herr_t h5keel_f_get_fapl_mpio(hid_t fapl, int *comm, int *info)
{
    return get_handles(H5Pget_fapl_mpio, fapl, comm, info);
}

herr_t h5keel_f_get_mpi_params(hid_t fapl, int *comm, int *info)
{
    return get_handles(H5Pget_mpi_params, fapl, comm, info);
}

herr_t h5keel_f_longest_sequence(hid_t dataset, hid_t type, hid_t space, size_t *longest)
{
    hssize_t selected = H5Sget_select_npoints(space);
    if (selected <= 0) return selected < 0 ? -1 : 0;
    if (H5Tget_class(type) != H5T_VLEN) {
        H5Epush2(H5E_DEFAULT, __FILE__, "h5dvlen_get_max_len_f", __LINE__, H5E_ERR_CLS, H5E_ARGS, H5E_BADTYPE, "the type is not a sequence");
        return -1;
    }
    hsize_t count = (hsize_t)selected;
    hvl_t *sequences = calloc(count, sizeof *sequences);
    if (!sequences) return -1;

    hid_t memory = H5Screate_simple(1, &count, NULL);
    herr_t status = H5Dread(dataset, type, memory, space, H5P_DEFAULT, sequences);
    /* The calls that follow would clear the reason for a failure. */
    hid_t errors = H5Eget_current_stack();
    for (hsize_t i = 0; i < count; i++)
        if (sequences[i].len > *longest) *longest = sequences[i].len;
    if (status >= 0) status = H5Treclaim(type, memory, H5P_DEFAULT, sequences);
    free(sequences);
    H5Sclose(memory);
    H5Eset_current_stack(errors);
    return status;
}

herr_t h5keel_f_insert(hid_t list, const char *name, size_t size, void *value)
{
    return H5Pinsert2(list, name, size, value, NULL, NULL, NULL, NULL, NULL, NULL);
}

herr_t h5keel_f_register(hid_t class, const char *name, size_t size, void *value)
{
    return H5Pregister2(class, name, size, value, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
}

herr_t h5keel_f_get_file_image(hid_t fapl, void *room, size_t *size)
{
    void *image = NULL;
    if (H5Pget_file_image(fapl, room ? &image : NULL, size) < 0) return -1;
    if (image) memcpy(room, image, *size);
    return H5free_memory(image);
}

herr_t h5keel_f_set_default_multi(hid_t fapl, hbool_t relax)
{
    return H5Pset_fapl_multi(fapl, NULL, NULL, NULL, NULL, relax);
}

herr_t h5keel_f_set_multi(hid_t fapl, const int *map, const hid_t *lists, const char **names, const double *starts, hbool_t relax)
{
    haddr_t addresses[H5FD_MEM_NTYPES];
    for (int i = 0; i < H5FD_MEM_NTYPES; i++)
        addresses[i] = starts[i] >= 1 ? HADDR_MAX : starts[i] >= 0 ? (haddr_t)(starts[i] * (double)HADDR_MAX) : HADDR_UNDEF;
    return H5Pset_fapl_multi(fapl, (const H5FD_mem_t *)map, lists, names, addresses, relax);
}

herr_t h5keel_f_get_multi(hid_t fapl, int *map, hid_t *lists, char **names, double *starts, hbool_t *relax)
{
    haddr_t addresses[H5FD_MEM_NTYPES];
    if (H5Pget_fapl_multi(fapl, (H5FD_mem_t *)map, lists, names, addresses, relax) < 0) return -1;
    for (int i = 0; i < H5FD_MEM_NTYPES; i++) starts[i] = addresses[i] == HADDR_UNDEF ? -1 : (double)addresses[i] / (double)HADDR_MAX;
    return 0;
}

herr_t h5keel_f_push(hid_t stack, const char *file, const char *function, unsigned line, hid_t class, hid_t major, hid_t minor,
                     const char *format, const char *texts, size_t size)
{
    char *message = malloc(strlen(format) + size + 1), *end = message;
    if (!message) return -1;
    for (const char *last = texts + size; *format; format++) {
        if (format[0] == '%' && format[1] == 's' && texts < last) {
            size_t length = strlen(texts);
            end = (char *)memcpy(end, texts, length) + length;
            texts += length + 1;
            format++;
        } else {
            *end++ = *format;
            format += format[0] == '%' && format[1] == '%';
        }
    }
    *end = 0;
    herr_t status = H5Epush2(stack, file, function, line, class, major, minor, "%s", message);
    free(message);
    return status;
}

herr_t h5keel_f_print_errors(hid_t stack, const char *path)
{
    if (!*path) return H5Eprint2(stack, stderr);
    FILE *stream = fopen(path, "a");
    if (!stream) return -1;
    herr_t printed = H5Eprint2(stack, stream);
    return fclose(stream) == 0 ? printed : -1;
}

static herr_t print_on_stderr(hid_t stack, void *unused)
{
    (void)unused;
    return H5Eprint2(stack, stderr);
}

herr_t h5keel_f_set_auto(hid_t stack, int on, H5E_auto2_t report, void *data)
{
    return H5Eset_auto2(stack, !on ? NULL : report ? report : print_on_stderr, data);
}

herr_t h5keel_f_split_time(int64_t seconds, int *fields)
{
    time_t time = (time_t)seconds;
    struct tm utc;
    if (!gmtime_r(&time, &utc)) return -1;
    /* Stock HDF5 marks the milliseconds, which a file does not keep, with -32767. */
    const int values[8] = {utc.tm_year + 1900, utc.tm_mon + 1, utc.tm_mday, 0, utc.tm_hour, utc.tm_min, utc.tm_sec, -32767};
    for (int i = 0; i < 8; i++) fields[i] = values[i];
    return 0;
}
