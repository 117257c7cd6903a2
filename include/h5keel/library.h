/* H5, H5I and H5ES: scalar types, the version, identifiers and event sets. Include hdf5.h instead. */

/* __extension__ lets C89 programs see `bool` and `long long`. */
#ifdef __GNUC__
#define H5KEEL_EXTENSION __extension__
#else
#define H5KEEL_EXTENSION
#endif
#define H5_DLL H5KEEL_EXTENSION extern
#define H5_DLLVAR extern

#ifdef __GNUC__
#define H5_HAVE_BUILTIN_EXPECT 1
#define H5_LIKELY(condition) __builtin_expect((condition) ? 1 : 0, 1)
#define H5_UNLIKELY(condition) __builtin_expect((condition) ? 1 : 0, 0)
#else
#define H5_LIKELY(condition) (condition)
#define H5_UNLIKELY(condition) (condition)
#endif

/* Goes before an expression, as in (H5OPEN value), to start the library unless it is ready or closing. */
#define H5OPEN (void)(H5_libinit_g || H5_libterm_g || H5open()),

/* Names a function, and not the macro of the same name. */
#define H5_NO_EXPAND(name) (name)

#if (defined(__STDC_VERSION__) && __STDC_VERSION__ >= 199901L) || (defined(__cplusplus) && __cplusplus >= 201103L)
#define H5KEEL_VARIADIC_MACROS 1
#else
#define H5KEEL_VARIADIC_MACROS 0
#endif

#include "../H5public.h"

#define H5KEEL_VERSION_KEY(major, minor, release) (((major) * 1000L + (minor)) * 1000L + (release))
#define H5KEEL_PRESENTED_KEY H5KEEL_VERSION_KEY(H5_VERS_MAJOR, H5_VERS_MINOR, H5_VERS_RELEASE)
#define H5_VERSION_GE(major, minor, release) (H5KEEL_PRESENTED_KEY >= H5KEEL_VERSION_KEY(major, minor, release))
#define H5_VERSION_LE(major, minor, release) (H5KEEL_PRESENTED_KEY <= H5KEEL_VERSION_KEY(major, minor, release))
#define H5_VERS_STR_HELPER(first, second, third) #first "." #second "." #third
#define H5_VERS_STR_CONCAT(first, second, third, suffix) H5_VERS_STR_HELPER(first, second, third) suffix
#define H5check() H5check_version(H5_VERS_MAJOR, H5_VERS_MINOR, H5_VERS_RELEASE)

/* Names of environment variables. */
#define HDF5_DRIVER "HDF5_DRIVER"
#define HDF5_DRIVER_CONFIG "HDF5_DRIVER_CONFIG"
#define HDF5_NOCLEANUP "HDF5_NOCLEANUP"
#define HDF5_PLUGIN_PATH "HDF5_PLUGIN_PATH"
#define HDF5_PLUGIN_PRELOAD "HDF5_PLUGIN_PRELOAD"
#define HDF5_PREFER_WINDOWS_CODE_PAGE "HDF5_PREFER_WINDOWS_CODE_PAGE"
#define HDF5_USE_FILE_LOCKING "HDF5_USE_FILE_LOCKING"
#define HDF5_VOL_CONNECTOR "HDF5_VOL_CONNECTOR"

typedef int herr_t; /* negative on failure */
typedef int htri_t; /* positive for true, zero for false, negative on failure */
H5KEEL_EXTENSION typedef bool hbool_t;
typedef int64_t hid_t;
typedef uint64_t hsize_t;
typedef int64_t hssize_t;
typedef uint64_t haddr_t;
typedef off_t HDoff_t;

#define H5_SIZEOF_HID_T 8
#define H5_SIZEOF_HSIZE_T 8
#define H5_SIZEOF_HSSIZE_T 8
#define H5_SIZEOF_HADDR_T 8
#define HSIZE_UNDEF UINT64_MAX
#define HADDR_UNDEF UINT64_MAX
#define HADDR_MAX (UINT64_MAX - 1)
#define HSIZE_AS_MPI_TYPE MPI_UINT64_T
#define HADDR_AS_MPI_TYPE MPI_UINT64_T

#define PRIdHID PRId64
#define PRIoHID PRIo64
#define PRIxHID PRIx64
#define PRIXHID PRIX64
#define PRIdHSIZE PRId64
#define PRIiHSIZE PRIi64
#define PRIoHSIZE PRIo64
#define PRIuHSIZE PRIu64
#define PRIxHSIZE PRIx64
#define PRIXHSIZE PRIX64
#define PRIdHADDR PRId64
#define PRIoHADDR PRIo64
#define PRIuHADDR PRIu64
#define PRIxHADDR PRIx64
#define PRIXHADDR PRIX64
#define H5_PRINTF_HADDR_FMT "%" PRIu64

/* What an iteration callback returns. */
#define H5_ITER_ERROR (-1)
#define H5_ITER_CONT 0
#define H5_ITER_STOP 1

typedef enum { H5_ITER_UNKNOWN = -1, H5_ITER_INC, H5_ITER_DEC, H5_ITER_NATIVE, H5_ITER_N } H5_iter_order_t;
typedef enum H5_index_t { H5_INDEX_UNKNOWN = -1, H5_INDEX_NAME, H5_INDEX_CRT_ORDER, H5_INDEX_N } H5_index_t;

typedef struct H5_ih_info_t {
    hsize_t index_size, heap_size;
} H5_ih_info_t;

typedef void (*H5_atclose_func_t)(void *data);
typedef void *(*H5MM_allocate_t)(size_t size, void *data);
typedef void (*H5MM_free_t)(void *memory, void *data);

#define H5I_INVALID_HID (-1)

typedef enum H5I_type_t {
    H5I_UNINIT = -2, H5I_BADID,
    H5I_FILE = 1, H5I_GROUP, H5I_DATATYPE, H5I_DATASPACE, H5I_DATASET, H5I_MAP, H5I_ATTR, H5I_VFL, H5I_VOL,
    H5I_GENPROP_CLS, H5I_GENPROP_LST, H5I_ERROR_CLASS, H5I_ERROR_MSG, H5I_ERROR_STACK, H5I_SPACE_SEL_ITER,
    H5I_EVENTSET, H5I_NTYPES
} H5I_type_t;

typedef herr_t (*H5I_free_t)(void *object, void **request);
typedef int (*H5I_search_func_t)(void *object, hid_t id, void *key);
typedef herr_t (*H5I_iterate_func_t)(hid_t id, void *data);
typedef herr_t (*H5I_future_realize_func_t)(void *future, hid_t *actual);
typedef herr_t (*H5I_future_discard_func_t)(void *future);

#define H5ES_NONE 0
#define H5ES_WAIT_NONE 0
#define H5ES_WAIT_FOREVER UINT64_MAX

typedef enum H5ES_status_t {
    H5ES_STATUS_IN_PROGRESS, H5ES_STATUS_SUCCEED, H5ES_STATUS_CANCELED, H5ES_STATUS_FAIL
} H5ES_status_t;

typedef struct H5ES_op_info_t {
    const char *api_name;
    char *api_args;
    const char *app_file_name, *app_func_name;
    unsigned app_line_num;
    uint64_t op_ins_count, op_ins_ts, op_exec_ts, op_exec_time;
} H5ES_op_info_t;

typedef struct H5ES_err_info_t {
    char *api_name, *api_args, *app_file_name, *app_func_name;
    unsigned app_line_num;
    uint64_t op_ins_count, op_ins_ts, op_exec_ts, op_exec_time;
    hid_t err_stack_id;
} H5ES_err_info_t;

typedef int (*H5ES_event_insert_func_t)(const H5ES_op_info_t *operation, void *data);
typedef int (*H5ES_event_complete_func_t)(const H5ES_op_info_t *operation, H5ES_status_t status, hid_t errors,
                                          void *data);
