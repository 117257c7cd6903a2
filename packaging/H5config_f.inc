#define H5_HAVE_PARALLEL
#define H5_FORTRAN_HAVE_C_SIZEOF
#define H5_FORTRAN_HAVE_STORAGE_SIZE
#define H5KEEL_SINCE(a, b, c) (((H5_VERS_MAJOR - (a)) * 1000 + H5_VERS_MINOR - (b)) * 1000 + H5_VERS_RELEASE - (c))
#define H5_VERSION_GE(major, minor, release) (H5KEEL_SINCE(major, minor, release) >= 0)
#define H5_VERSION_LE(major, minor, release) (H5KEEL_SINCE(major, minor, release) <= 0)
