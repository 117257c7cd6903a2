/* What this library offers. Build systems read this file as text, so each line stays literal. */
#ifndef H5pubconf_H
#define H5pubconf_H

#define H5_HAVE_H5KEEL 1

#define H5_VERSION "2.2.0"
#define H5_PACKAGE "hdf5"
#define H5_PACKAGE_NAME "HDF5"
#define H5_PACKAGE_STRING "HDF5 2.2.0"
#define H5_PACKAGE_VERSION "2.2.0"

/* `make install API=v110` rewrites the next line. */
#define H5_USE_200_API_DEFAULT 1

#define H5_HAVE_PARALLEL 1
#define H5_HAVE_PARALLEL_FILTERED_WRITES 1
#define H5_HAVE_MPI_MULTI_LANG_Comm 1
#define H5_HAVE_MPI_MULTI_LANG_Info 1
#define H5_HAVE_FILTER_DEFLATE 1
#define H5_HAVE_COMPLEX_NUMBERS 1
#define H5_HAVE_C99_COMPLEX_NUMBERS 1
#define H5_INCLUDE_HL 1

/* H5T_NATIVE_FLOAT16 works with any compiler. These tell a program that it can name the C type too. */
#ifdef __FLT16_MANT_DIG__
#define H5_HAVE__FLOAT16 1
#define H5_SIZEOF__FLOAT16 2
#else
#define H5_SIZEOF__FLOAT16 0
#endif

/* h5keel runs on LP64 systems only. */
#define H5_SIZEOF_BOOL 1
#define H5_SIZEOF_CHAR 1
#define H5_SIZEOF_SHORT 2
#define H5_SIZEOF_INT 4
#define H5_SIZEOF_UNSIGNED 4
#define H5_SIZEOF_LONG 8
#define H5_SIZEOF_LONG_LONG 8
#define H5_SIZEOF_FLOAT 4
#define H5_SIZEOF_DOUBLE 8
#define H5_SIZEOF_LONG_DOUBLE 16
#define H5_SIZEOF_FLOAT_COMPLEX 8
#define H5_SIZEOF_DOUBLE_COMPLEX 16
#define H5_SIZEOF_LONG_DOUBLE_COMPLEX 32
#define H5_SIZEOF_INT8_T 1
#define H5_SIZEOF_INT16_T 2
#define H5_SIZEOF_INT32_T 4
#define H5_SIZEOF_INT64_T 8
#define H5_SIZEOF_UINT8_T 1
#define H5_SIZEOF_UINT16_T 2
#define H5_SIZEOF_UINT32_T 4
#define H5_SIZEOF_UINT64_T 8
#define H5_SIZEOF_INT_LEAST8_T 1
#define H5_SIZEOF_INT_LEAST16_T 2
#define H5_SIZEOF_INT_LEAST32_T 4
#define H5_SIZEOF_INT_LEAST64_T 8
#define H5_SIZEOF_INT_FAST8_T 1
#define H5_SIZEOF_INT_FAST16_T 8
#define H5_SIZEOF_INT_FAST32_T 8
#define H5_SIZEOF_INT_FAST64_T 8
#define H5_SIZEOF_UINT_LEAST8_T 1
#define H5_SIZEOF_UINT_LEAST16_T 2
#define H5_SIZEOF_UINT_LEAST32_T 4
#define H5_SIZEOF_UINT_LEAST64_T 8
#define H5_SIZEOF_UINT_FAST8_T 1
#define H5_SIZEOF_UINT_FAST16_T 8
#define H5_SIZEOF_UINT_FAST32_T 8
#define H5_SIZEOF_UINT_FAST64_T 8
#define H5_SIZEOF_SIZE_T 8
#define H5_SIZEOF_SSIZE_T 8
#define H5_SIZEOF_PTRDIFF_T 8
#define H5_SIZEOF_OFF_T 8
#define H5_SIZEOF_TIME_T 8

#endif
