#define H5_HAVE_PARALLEL 1
#define H5_HAVE_ISO_FORTRAN_ENV 1
#define H5_FORTRAN_HAVE_C_SIZEOF 1
#define H5_FORTRAN_HAVE_CHAR_ALLOC 1
#define H5_FORTRAN_HAVE_STORAGE_SIZE 1
#define H5KEEL_SINCE(a, b, c) (((H5_VERS_MAJOR - (a)) * 1000 + H5_VERS_MINOR - (b)) * 1000 + H5_VERS_RELEASE - (c))
#define H5_VERSION_GE(major, minor, release) (H5KEEL_SINCE(major, minor, release) >= 0)
#define H5_VERSION_LE(major, minor, release) (H5KEEL_SINCE(major, minor, release) <= 0)
