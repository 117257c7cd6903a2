/* Every type and constant of the C interface, each file after those that it needs. */
#ifndef H5KEEL_TYPES_H
#define H5KEEL_TYPES_H

#include "../H5pubconf.h"

/* Programs rely on hdf5.h to bring these in. */
#include <inttypes.h>
#include <limits.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/types.h>
#include <time.h>

/* MPI's C++ bindings would need a library that a C link line lacks. */
#ifndef MPICH_SKIP_MPICXX
#define MPICH_SKIP_MPICXX 1
#endif
#ifndef OMPI_SKIP_MPICXX
#define OMPI_SKIP_MPICXX 1
#endif
#include <mpi.h>

#ifdef __cplusplus
extern "C" {
#endif
#include "library.h"

#include "errors.h"
#include "dataspaces.h"
#include "datatypes.h"
#include "datasets.h"
#include "filters.h"
#include "objects.h"
#include "links.h"
#include "files.h"
#include "drivers.h"
#include "driver_authors.h"
#include "properties.h"
#ifdef __cplusplus
}
#endif

#endif
