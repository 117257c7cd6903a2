/* h5keel: the C interface of HDF5 2.2.
 *
 * Types and constants are written out under h5keel/. Prototypes, predefined identifiers and the
 * mapping of versioned names are generated from the lists in the source tree's abi/ directory.
 * HDF5's reference manual describes each call. */
#ifndef HDF5_H
#define HDF5_H

#include "h5keel/types.h"

#ifdef __cplusplus
extern "C" {
#endif
#include "h5keel/functions.h"
#include "h5keel/globals.h"
#ifdef __cplusplus
}
#endif

/* The installation's default API applies unless the program chooses one. */
#if !defined(H5_USE_16_API) && !defined(H5_USE_18_API) && !defined(H5_USE_110_API) && \
    !defined(H5_USE_112_API) && !defined(H5_USE_114_API) && !defined(H5_USE_200_API)
#if defined(H5_USE_16_API_DEFAULT)
#define H5_USE_16_API 1
#elif defined(H5_USE_18_API_DEFAULT)
#define H5_USE_18_API 1
#elif defined(H5_USE_110_API_DEFAULT)
#define H5_USE_110_API 1
#elif defined(H5_USE_112_API_DEFAULT)
#define H5_USE_112_API 1
#elif defined(H5_USE_114_API_DEFAULT)
#define H5_USE_114_API 1
#endif
#endif
#include "h5keel/versions.h"

#endif
