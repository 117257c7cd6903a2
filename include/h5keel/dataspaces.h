/* H5S: extents and selections. Include hdf5.h instead. */

/* Stand-ins for a dataspace in a read or write. */
#define H5S_ALL 0
#define H5S_BLOCK 1
#define H5S_PLIST 2

#define H5S_UNLIMITED HSIZE_UNDEF
#define H5S_MAX_RANK 32

#define H5S_SEL_ITER_GET_SEQ_LIST_SORTED 1
#define H5S_SEL_ITER_SHARE_WITH_DATASPACE 2

typedef enum H5S_class_t { H5S_NO_CLASS = -1, H5S_SCALAR, H5S_SIMPLE, H5S_NULL } H5S_class_t;

typedef enum H5S_seloper_t {
    H5S_SELECT_NOOP = -1, H5S_SELECT_SET, H5S_SELECT_OR, H5S_SELECT_AND, H5S_SELECT_XOR, H5S_SELECT_NOTB,
    H5S_SELECT_NOTA, H5S_SELECT_APPEND, H5S_SELECT_PREPEND, H5S_SELECT_INVALID
} H5S_seloper_t;

typedef enum {
    H5S_SEL_ERROR = -1, H5S_SEL_NONE, H5S_SEL_POINTS, H5S_SEL_HYPERSLABS, H5S_SEL_ALL, H5S_SEL_N
} H5S_sel_type;
