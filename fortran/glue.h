/* The C that the Fortran modules need. h5keel-generate reads these prototypes, one to a line. */
#include "hdf5.h"

/* The value of the constant on this line of constants.txt, given the sizes of the compiler's default kinds. */
int64_t h5keel_f_constant(int line, int integer_bits, int real_bits, int double_bits);

/* H5Fget_obj_ids, less the datatypes of module h5global. With no `ids`, it only counts. */
ssize_t h5keel_f_open_objects(hid_t file, unsigned kinds, size_t room, hid_t *ids);

/* The calls that take MPI handles, with Fortran's. */
herr_t h5keel_f_set_fapl_mpio(hid_t fapl, int comm, int info);
herr_t h5keel_f_get_fapl_mpio(hid_t fapl, int *comm, int *info);
herr_t h5keel_f_set_mpi_params(hid_t fapl, int comm, int info);
herr_t h5keel_f_get_mpi_params(hid_t fapl, int *comm, int *info);

/* The length of the longest sequence that `space` selects in a dataset of variable length. */
herr_t h5keel_f_longest_sequence(hid_t dataset, hid_t type, hid_t space, size_t *longest);

/* H5Pinsert2 and H5Pregister2 with no callbacks. */
herr_t h5keel_f_insert(hid_t list, const char *name, size_t size, void *value);
herr_t h5keel_f_register(hid_t class, const char *name, size_t size, void *value);

/* Copies the list's image to `room`, unless that is null. */
herr_t h5keel_f_get_file_image(hid_t fapl, void *room, size_t *size);

/* The multi driver's calls, with each address as a fraction of the largest, or negative for none. */
herr_t h5keel_f_set_default_multi(hid_t fapl, hbool_t relax);
herr_t h5keel_f_set_multi(hid_t fapl, const int *map, const hid_t *lists, const char **names, const double *starts, hbool_t relax);
herr_t h5keel_f_get_multi(hid_t fapl, int *map, hid_t *lists, char **names, double *starts, hbool_t *relax);

/* H5Epush2. Each %s of `format` takes the next of the terminated strings in `texts`. No other conversion is made. */
herr_t h5keel_f_push(hid_t stack, const char *file, const char *function, unsigned line, hid_t class, hid_t major, hid_t minor, const char *format, const char *texts, size_t size);

/* Appends the stack to a file, or prints it on standard error if `path` is empty. */
herr_t h5keel_f_print_errors(hid_t stack, const char *path);

/* With `on` and no `report`, restores the usual printing. */
herr_t h5keel_f_set_auto(hid_t stack, int on, H5E_auto2_t report, void *data);

/* A time in the eight fields of date_and_time, in UTC. */
herr_t h5keel_f_split_time(int64_t seconds, int *fields);

/* Exported, but not declared by hdf5.h. */
herr_t H5Pset_fapl_direct(hid_t fapl, size_t alignment, size_t block_size, size_t buffer_size);
herr_t H5Pget_fapl_direct(hid_t fapl, size_t *alignment, size_t *block_size, size_t *buffer_size);
herr_t H5VLcmp_connector_cls(int *order, hid_t first, hid_t second);
