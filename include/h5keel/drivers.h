/* H5FD and H5VL: choosing a driver or connector. Include hdf5.h instead. */

typedef H5F_mem_t H5FD_mem_t;
typedef int H5FD_class_value_t;

#define H5FD_VFD_DEFAULT 0

#define H5_VFD_INVALID (-1)
#define H5_VFD_SEC2 0
#define H5_VFD_CORE 1
#define H5_VFD_LOG 2
#define H5_VFD_FAMILY 3
#define H5_VFD_MULTI 4
#define H5_VFD_STDIO 5
#define H5_VFD_SPLITTER 6
#define H5_VFD_MPIO 7
#define H5_VFD_DIRECT 8
#define H5_VFD_MIRROR 9
#define H5_VFD_HDFS 10
#define H5_VFD_ROS3 11
#define H5_VFD_SUBFILING 12
#define H5_VFD_IOC 13
#define H5_VFD_ONION 14
#define H5_VFD_RESERVED 256
#define H5_VFD_MAX 65535
#define H5FD_SEC2_VALUE H5_VFD_SEC2
#define H5FD_CORE_VALUE H5_VFD_CORE
#define H5FD_LOG_VALUE H5_VFD_LOG
#define H5FD_FAMILY_VALUE H5_VFD_FAMILY
#define H5FD_SPLITTER_VALUE H5_VFD_SPLITTER
#define H5FD_DIRECT_VALUE H5_VFD_DIRECT
#define H5FD_ROS3_VALUE H5_VFD_ROS3
#define H5FD_ONION_VALUE H5_VFD_ONION

/* Drivers that cannot be chosen. */
#define H5FD_HDFS (H5I_INVALID_HID)
#define H5FD_HDFS_VALUE H5_VFD_INVALID
#define H5FD_MIRROR (H5I_INVALID_HID)

/* A program that asks for subfiling gets one ordinary file. So that none is led to ask, H5_HAVE_SUBFILING_VFD is not defined. */
#define H5FD_SUBFILING (H5FD_subfiling_init())
#define H5FD_SUBFILING_NAME "subfiling"
#define H5FD_IOC (H5FD_ioc_init())
#define H5FD_IOC_NAME "ioc"

/* The bits of H5FDdriver_query. */
#define H5FD_FEAT_AGGREGATE_METADATA 0x00001
#define H5FD_FEAT_ACCUMULATE_METADATA_WRITE 0x00002
#define H5FD_FEAT_ACCUMULATE_METADATA_READ 0x00004
#define H5FD_FEAT_ACCUMULATE_METADATA 0x00006
#define H5FD_FEAT_DATA_SIEVE 0x00008
#define H5FD_FEAT_AGGREGATE_SMALLDATA 0x00010
#define H5FD_FEAT_IGNORE_DRVRINFO 0x00020
#define H5FD_FEAT_DIRTY_DRVRINFO_LOAD 0x00040
#define H5FD_FEAT_POSIX_COMPAT_HANDLE 0x00080
#define H5FD_FEAT_HAS_MPI 0x00100
#define H5FD_FEAT_ALLOCATE_EARLY 0x00200
#define H5FD_FEAT_ALLOW_FILE_IMAGE 0x00400
#define H5FD_FEAT_CAN_USE_FILE_IMAGE_CALLBACKS 0x00800
#define H5FD_FEAT_SUPPORTS_SWMR_IO 0x01000
#define H5FD_FEAT_USE_ALLOC_SIZE 0x02000
#define H5FD_FEAT_PAGED_AGGR 0x04000
#define H5FD_FEAT_DEFAULT_VFD_COMPATIBLE 0x08000
#define H5FD_FEAT_MEMMANAGE 0x10000

typedef enum H5FD_mpio_xfer_t { H5FD_MPIO_INDEPENDENT, H5FD_MPIO_COLLECTIVE } H5FD_mpio_xfer_t;

typedef enum H5FD_mpio_chunk_opt_t {
    H5FD_MPIO_CHUNK_DEFAULT, H5FD_MPIO_CHUNK_ONE_IO, H5FD_MPIO_CHUNK_MULTI_IO
} H5FD_mpio_chunk_opt_t;

typedef enum H5FD_mpio_collective_opt_t { H5FD_MPIO_COLLECTIVE_IO, H5FD_MPIO_INDIVIDUAL_IO } H5FD_mpio_collective_opt_t;

typedef enum {
    H5FD_FILE_IMAGE_OP_NO_OP, H5FD_FILE_IMAGE_OP_PROPERTY_LIST_SET, H5FD_FILE_IMAGE_OP_PROPERTY_LIST_COPY,
    H5FD_FILE_IMAGE_OP_PROPERTY_LIST_GET, H5FD_FILE_IMAGE_OP_PROPERTY_LIST_CLOSE, H5FD_FILE_IMAGE_OP_FILE_OPEN,
    H5FD_FILE_IMAGE_OP_FILE_RESIZE, H5FD_FILE_IMAGE_OP_FILE_CLOSE
} H5FD_file_image_op_t;

typedef struct {
    void *(*image_malloc)(size_t size, H5FD_file_image_op_t occasion, void *data);
    void *(*image_memcpy)(void *to, const void *from, size_t size, H5FD_file_image_op_t occasion, void *data);
    void *(*image_realloc)(void *image, size_t size, H5FD_file_image_op_t occasion, void *data);
    herr_t (*image_free)(void *image, H5FD_file_image_op_t occasion, void *data);
    void *(*udata_copy)(void *data);
    herr_t (*udata_free)(void *data);
    void *udata;
} H5FD_file_image_callbacks_t;

/* The flags of H5Pset_fapl_log: single ones, and then their unions. */
#define H5FD_LOG_TRUNCATE 0x00001
#define H5FD_LOG_LOC_READ 0x00002
#define H5FD_LOG_LOC_WRITE 0x00004
#define H5FD_LOG_LOC_SEEK 0x00008
#define H5FD_LOG_FILE_READ 0x00010
#define H5FD_LOG_FILE_WRITE 0x00020
#define H5FD_LOG_FLAVOR 0x00040
#define H5FD_LOG_NUM_READ 0x00080
#define H5FD_LOG_NUM_WRITE 0x00100
#define H5FD_LOG_NUM_SEEK 0x00200
#define H5FD_LOG_NUM_TRUNCATE 0x00400
#define H5FD_LOG_TIME_OPEN 0x00800
#define H5FD_LOG_TIME_STAT 0x01000
#define H5FD_LOG_TIME_READ 0x02000
#define H5FD_LOG_TIME_WRITE 0x04000
#define H5FD_LOG_TIME_SEEK 0x08000
#define H5FD_LOG_TIME_TRUNCATE 0x10000
#define H5FD_LOG_TIME_CLOSE 0x20000
#define H5FD_LOG_ALLOC 0x40000
#define H5FD_LOG_FREE 0x80000
#define H5FD_LOG_META_IO 0x00001
#define H5FD_LOG_LOC_IO 0x0000e
#define H5FD_LOG_FILE_IO 0x00030
#define H5FD_LOG_NUM_IO 0x00780
#define H5FD_LOG_TIME_IO 0x3f800
#define H5FD_LOG_ALL 0xfffff

/* The defaults of H5Pset_fapl_direct. */
#define MBOUNDARY_DEF 4096
#define FBSIZE_DEF 4096
#define CBSIZE_DEF (16 * 1024 * 1024)

/* The settings of drivers that can be chosen, and that open no file. */
#define H5FD_CURR_ROS3_FAPL_T_VERSION 1
#define H5FD_ROS3_MAX_REGION_LEN 32
#define H5FD_ROS3_MAX_SECRET_ID_LEN 128
#define H5FD_ROS3_MAX_SECRET_KEY_LEN 128
#define H5FD_ROS3_MAX_SECRET_TOK_LEN 4096
#define H5FD_ROS3_VFD_DEFAULT_LOG_FILE "hdf5_ros3_vfd.log"
#define HDF5_ROS3_VFD_DEFAULT_BLOCK_SIZE 16777216
#define HDF5_ROS3_VFD_DEFAULT_BLOCK_CACHE_SIZE 134217728
#define HDF5_ROS3_VFD_DEBUG "HDF5_ROS3_VFD_DEBUG"
#define HDF5_ROS3_VFD_FORCE_PATH_STYLE "HDF5_ROS3_VFD_FORCE_PATH_STYLE"
#define HDF5_ROS3_VFD_LOG_FILE "HDF5_ROS3_VFD_LOG_FILE"
#define HDF5_ROS3_VFD_LOG_LEVEL "HDF5_ROS3_VFD_LOG_LEVEL"

typedef struct H5FD_ros3_fapl_t {
    int32_t version;
    hbool_t authenticate;
    char aws_region[H5FD_ROS3_MAX_REGION_LEN + 1];
    char secret_id[H5FD_ROS3_MAX_SECRET_ID_LEN + 1];
    char secret_key[H5FD_ROS3_MAX_SECRET_KEY_LEN + 1];
} H5FD_ros3_fapl_t;

#define H5FD_ONION_FAPL_INFO_VERSION_CURR 1
#define H5FD_ONION_FAPL_INFO_CREATE_FLAG_ENABLE_PAGE_ALIGNMENT 0x1u
#define H5FD_ONION_FAPL_INFO_COMMENT_MAX_LEN 255
#define H5FD_ONION_FAPL_INFO_REVISION_ID_LATEST UINT64_MAX

typedef enum H5FD_onion_target_file_constant_t { H5FD_ONION_STORE_TARGET_ONION } H5FD_onion_target_file_constant_t;

typedef struct H5FD_onion_fapl_info_t {
    uint8_t version;
    hid_t backing_fapl_id;
    uint32_t page_size;
    H5FD_onion_target_file_constant_t store_target;
    uint64_t revision_num;
    uint8_t force_write_open;
    uint8_t creation_flags;
    char comment[H5FD_ONION_FAPL_INFO_COMMENT_MAX_LEN + 1];
} H5FD_onion_fapl_info_t;

#define H5FD_CURR_SPLITTER_VFD_CONFIG_VERSION 1
#define H5FD_SPLITTER_PATH_MAX 4096
#define H5FD_SPLITTER_MAGIC 0x2B916880

typedef struct H5FD_splitter_vfd_config_t {
    int32_t magic;
    unsigned version;
    hid_t rw_fapl_id;
    hid_t wo_fapl_id;
    char wo_path[H5FD_SPLITTER_PATH_MAX + 1];
    char log_file_path[H5FD_SPLITTER_PATH_MAX + 1];
    hbool_t ignore_wo_errs;
} H5FD_splitter_vfd_config_t;

#define H5FD_SUBFILING_CURR_FAPL_VERSION 1
#define H5FD_SUBFILING_FAPL_MAGIC 0xFED01331
#define H5FD_SUBFILING_DEFAULT_STRIPE_SIZE (32 * 1024 * 1024)
#define H5FD_SUBFILING_DEFAULT_STRIPE_COUNT (-1)
#define H5FD_SUBFILING_FILENAME_TEMPLATE "%s.subfile_%" PRIu64 "_%0*d_of_%d"
#define H5FD_SUBFILING_CONFIG_FILENAME_TEMPLATE "%s.subfile_%" PRIu64 ".config"
#define H5FD_IOC_CURR_FAPL_VERSION 1
#define H5FD_IOC_FAPL_MAGIC 0xFED21331
#define H5FD_IOC_DEFAULT_THREAD_POOL_SIZE 4

/* The names of the variables that stock's subfiling reads. */
#define H5FD_SUBFILING_STRIPE_SIZE "H5FD_SUBFILING_STRIPE_SIZE"
#define H5FD_SUBFILING_IOC_PER_NODE "H5FD_SUBFILING_IOC_PER_NODE"
#define H5FD_SUBFILING_IOC_SELECTION_CRITERIA "H5FD_SUBFILING_IOC_SELECTION_CRITERIA"
#define H5FD_SUBFILING_SUBFILE_PREFIX "H5FD_SUBFILING_SUBFILE_PREFIX"
#define H5FD_SUBFILING_CONFIG_FILE_PREFIX "H5FD_SUBFILING_CONFIG_FILE_PREFIX"
#define H5FD_IOC_THREAD_POOL_SIZE "H5FD_IOC_THREAD_POOL_SIZE"

typedef enum H5FD_subfiling_ioc_select_t {
    SELECT_IOC_ONE_PER_NODE, SELECT_IOC_EVERY_NTH_RANK, SELECT_IOC_WITH_CONFIG, SELECT_IOC_TOTAL, ioc_selection_options
} H5FD_subfiling_ioc_select_t;

typedef struct H5FD_subfiling_params_t {
    H5FD_subfiling_ioc_select_t ioc_selection;
    int64_t stripe_size;
    int32_t stripe_count;
} H5FD_subfiling_params_t;

typedef struct H5FD_subfiling_config_t {
    uint32_t magic, version;
    hid_t ioc_fapl_id;
    hbool_t require_ioc;
    H5FD_subfiling_params_t shared_cfg;
} H5FD_subfiling_config_t;

typedef struct H5FD_ioc_config_t {
    uint32_t magic, version;
    int32_t thread_pool_size;
} H5FD_ioc_config_t;

#define H5FD_CLASS_VERSION 0x01

typedef struct H5FD_t H5FD_t;

/* For H5FDregister. Only terminate, fapl_copy, fapl_free, open, close, get_eof, set_eoa, get_handle, read, write,
 * flush and truncate are called, and query by H5FDdriver_query. */
typedef struct H5FD_class_t {
    unsigned version;
    H5FD_class_value_t value;
    const char *name;
    haddr_t maxaddr;
    H5F_close_degree_t fc_degree;
    herr_t (*terminate)(void);
    hsize_t (*sb_size)(H5FD_t *);
    herr_t (*sb_encode)(H5FD_t *, char *, unsigned char *);
    herr_t (*sb_decode)(H5FD_t *, const char *, const unsigned char *);
    size_t fapl_size;
    void *(*fapl_get)(H5FD_t *);
    void *(*fapl_copy)(const void *settings);
    herr_t (*fapl_free)(void *settings);
    size_t dxpl_size;
    void *(*dxpl_copy)(const void *);
    herr_t (*dxpl_free)(void *);
    H5FD_t *(*open)(const char *path, unsigned flags, hid_t access, haddr_t most);
    herr_t (*close)(H5FD_t *);
    int (*cmp)(const H5FD_t *, const H5FD_t *);
    herr_t (*query)(const H5FD_t *, unsigned long *);
    herr_t (*get_type_map)(const H5FD_t *, H5FD_mem_t *);
    haddr_t (*alloc)(H5FD_t *, H5FD_mem_t, hid_t, hsize_t);
    herr_t (*free)(H5FD_t *, H5FD_mem_t, hid_t, haddr_t, hsize_t);
    haddr_t (*get_eoa)(const H5FD_t *, H5FD_mem_t);
    herr_t (*set_eoa)(H5FD_t *, H5FD_mem_t, haddr_t end);
    haddr_t (*get_eof)(const H5FD_t *, H5FD_mem_t);
    herr_t (*get_handle)(H5FD_t *, hid_t access, void **handle);
    herr_t (*read)(H5FD_t *, H5FD_mem_t, hid_t transfer, haddr_t offset, size_t bytes, void *to);
    herr_t (*write)(H5FD_t *, H5FD_mem_t, hid_t transfer, haddr_t offset, size_t bytes, const void *from);
    herr_t (*read_vector)(H5FD_t *, hid_t, uint32_t, H5FD_mem_t *, haddr_t *, size_t *, void **);
    herr_t (*write_vector)(H5FD_t *, hid_t, uint32_t, H5FD_mem_t *, haddr_t *, size_t *, const void **);
    herr_t (*read_selection)(H5FD_t *, H5FD_mem_t, hid_t, size_t, hid_t *, hid_t *, haddr_t *, size_t *, void **);
    herr_t (*write_selection)(H5FD_t *, H5FD_mem_t, hid_t, size_t, hid_t *, hid_t *, haddr_t *, size_t *,
                              const void **);
    herr_t (*flush)(H5FD_t *, hid_t transfer, hbool_t closing);
    herr_t (*truncate)(H5FD_t *, hid_t transfer, hbool_t closing);
    herr_t (*lock)(H5FD_t *, hbool_t);
    herr_t (*unlock)(H5FD_t *);
    herr_t (*del)(const char *, hid_t);
    herr_t (*ctl)(H5FD_t *, uint64_t, uint64_t, const void *, void **);
    H5FD_mem_t fl_map[H5FD_MEM_NTYPES];
} H5FD_class_t;

/* How a driver's own structure for an open file begins. */
struct H5FD_t {
    hid_t driver_id;
    const H5FD_class_t *cls;
    unsigned long fileno;
    unsigned access_flags;
    unsigned long feature_flags;
    haddr_t maxaddr;
    haddr_t base_addr;
    hsize_t threshold;
    hsize_t alignment;
    hbool_t paged_aggr;
};

typedef int H5VL_class_value_t;

#define H5VL_VERSION 3
#define H5_VOL_INVALID (-1)
#define H5_VOL_NATIVE 0
#define H5_VOL_RESERVED 256
#define H5_VOL_MAX 65535
#define H5VL_NATIVE_NAME "native"
#define H5VL_NATIVE_VALUE H5_VOL_NATIVE
#define H5VL_PASSTHRU_NAME "pass_through"
#define H5VL_PASSTHRU_VALUE 1
#define H5VL_PASSTHRU_VERSION 0

typedef struct H5VL_pass_through_info_t {
    hid_t under_vol_id;
    void *under_vol_info;
} H5VL_pass_through_info_t;

/* What a connector can do: see H5Pget_vol_cap_flags. */
#define H5VL_CAP_FLAG_NONE 0x0
#define H5VL_CAP_FLAG_THREADSAFE 0x1
#define H5VL_CAP_FLAG_ASYNC 0x2
#define H5VL_CAP_FLAG_NATIVE_FILES 0x4
#define H5VL_CAP_FLAG_ATTR_BASIC 0x8
#define H5VL_CAP_FLAG_ATTR_MORE 0x10
#define H5VL_CAP_FLAG_DATASET_BASIC 0x20
#define H5VL_CAP_FLAG_DATASET_MORE 0x40
#define H5VL_CAP_FLAG_FILE_BASIC 0x80
#define H5VL_CAP_FLAG_FILE_MORE 0x100
#define H5VL_CAP_FLAG_GROUP_BASIC 0x200
#define H5VL_CAP_FLAG_GROUP_MORE 0x400
#define H5VL_CAP_FLAG_LINK_BASIC 0x800
#define H5VL_CAP_FLAG_LINK_MORE 0x1000
#define H5VL_CAP_FLAG_MAP_BASIC 0x2000
#define H5VL_CAP_FLAG_MAP_MORE 0x4000
#define H5VL_CAP_FLAG_OBJECT_BASIC 0x8000
#define H5VL_CAP_FLAG_OBJECT_MORE 0x10000
#define H5VL_CAP_FLAG_REF_BASIC 0x20000
#define H5VL_CAP_FLAG_REF_MORE 0x40000
#define H5VL_CAP_FLAG_OBJ_REF 0x80000
#define H5VL_CAP_FLAG_REG_REF 0x100000
#define H5VL_CAP_FLAG_ATTR_REF 0x200000
#define H5VL_CAP_FLAG_STORED_DATATYPES 0x400000
#define H5VL_CAP_FLAG_CREATION_ORDER 0x800000
#define H5VL_CAP_FLAG_ITERATE 0x1000000
#define H5VL_CAP_FLAG_STORAGE_SIZE 0x2000000
#define H5VL_CAP_FLAG_BY_IDX 0x4000000
#define H5VL_CAP_FLAG_GET_PLIST 0x8000000
#define H5VL_CAP_FLAG_FLUSH_REFRESH 0x10000000
#define H5VL_CAP_FLAG_EXTERNAL_LINKS 0x20000000
#define H5VL_CAP_FLAG_HARD_LINKS 0x40000000
#define H5VL_CAP_FLAG_SOFT_LINKS 0x80000000
#define H5VL_CAP_FLAG_UD_LINKS 0x100000000
#define H5VL_CAP_FLAG_TRACK_TIMES 0x200000000
#define H5VL_CAP_FLAG_MOUNT 0x400000000
#define H5VL_CAP_FLAG_FILTERS 0x800000000
#define H5VL_CAP_FLAG_FILL_VALUES 0x1000000000

#define H5VL_OPT_QUERY_SUPPORTED 0x1
#define H5VL_OPT_QUERY_READ_DATA 0x2
#define H5VL_OPT_QUERY_WRITE_DATA 0x4
#define H5VL_OPT_QUERY_QUERY_METADATA 0x8
#define H5VL_OPT_QUERY_MODIFY_METADATA 0x10
#define H5VL_OPT_QUERY_COLLECTIVE 0x20
#define H5VL_OPT_QUERY_NO_ASYNC 0x40
#define H5VL_OPT_QUERY_MULTI_OBJ 0x80
#define H5VL_NATIVE_VERSION 0

typedef enum H5VL_subclass_t {
    H5VL_SUBCLS_NONE, H5VL_SUBCLS_INFO, H5VL_SUBCLS_WRAP, H5VL_SUBCLS_ATTR, H5VL_SUBCLS_DATASET,
    H5VL_SUBCLS_DATATYPE, H5VL_SUBCLS_FILE, H5VL_SUBCLS_GROUP, H5VL_SUBCLS_LINK, H5VL_SUBCLS_OBJECT,
    H5VL_SUBCLS_REQUEST, H5VL_SUBCLS_BLOB, H5VL_SUBCLS_TOKEN
} H5VL_subclass_t;
