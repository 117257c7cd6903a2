/* The release of HDF5 that h5keel presents. Build systems read this file as text, so each line stays literal. */
#ifndef H5public_H
#define H5public_H

#define H5_VERS_MAJOR 2
#define H5_VERS_MINOR 2
#define H5_VERS_RELEASE 0
#define H5_VERS_SUBRELEASE ""
#define H5_VERS_STR "2.2.0"
#define H5_VERS_INFO "HDF5 library version: 2.2.0"

/* For a program that includes this file and not hdf5.h. */
#ifndef H5KEEL_TYPES_H
#include "hdf5.h"
#endif

#endif
