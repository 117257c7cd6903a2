/* h5keel: HDF5's high-level interfaces (H5LT, H5LD, H5DS, H5DO, H5TB, H5IM and H5PT). */
#ifndef HDF5_HL_H
#define HDF5_HL_H

#include "hdf5.h"

#define H5LT_FILE_IMAGE_OPEN_RW 1
#define H5LT_FILE_IMAGE_DONT_COPY 2
#define H5LT_FILE_IMAGE_DONT_RELEASE 4
#define H5LT_FILE_IMAGE_ALL 7

/* The room for a field's name in H5TBget_field_info. */
#define HLTB_MAX_FIELD_LEN 255

/* Attribute names and values that mark dimension scales. */
#define DIMENSION_SCALE_CLASS "DIMENSION_SCALE"
#define DIMENSION_LIST "DIMENSION_LIST"
#define DIMENSION_LABELS "DIMENSION_LABELS"
#define REFERENCE_LIST "REFERENCE_LIST"

#ifdef __cplusplus
extern "C" {
#endif

typedef enum H5LT_lang_t { H5LT_LANG_ERR = -1, H5LT_DDL, H5LT_C, H5LT_FORTRAN, H5LT_NO_LANG } H5LT_lang_t;
typedef herr_t (*H5DS_iterate_t)(hid_t dataset, unsigned axis, hid_t scale, void *data);

#include "h5keel/high_level.h"

#ifdef __cplusplus
}
#endif

#endif
