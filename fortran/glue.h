/* The C that the Fortran modules need. generate.awk reads these prototypes, one to a line. */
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

/* Appends the stack to a file, or prints it on standard error if `path` is empty. */
herr_t h5keel_f_print_errors(hid_t stack, const char *path);

/* With `on` and no `report`, restores the usual printing. */
herr_t h5keel_f_set_auto(hid_t stack, int on, H5E_auto2_t report, void *data);

/* A time in the eight fields of date_and_time, in UTC. */
herr_t h5keel_f_split_time(int64_t seconds, int *fields);
