/* H5F and H5AC: files and the settings of the metadata cache. Include hdf5.h instead. */

#define H5F_ACC_RDONLY 0x00u
#define H5F_ACC_DEBUG 0x00u
#define H5F_ACC_RDWR 0x01u
#define H5F_ACC_TRUNC 0x02u
#define H5F_ACC_EXCL 0x04u
#define H5F_ACC_CREAT 0x10u
#define H5F_ACC_SWMR_WRITE 0x20u
#define H5F_ACC_SWMR_READ 0x40u
#define H5F_ACC_DEFAULT 0xffffu

/* Which identifiers H5Fget_obj_count and H5Fget_obj_ids take in. */
#define H5F_OBJ_FILE 0x01u
#define H5F_OBJ_DATASET 0x02u
#define H5F_OBJ_GROUP 0x04u
#define H5F_OBJ_DATATYPE 0x08u
#define H5F_OBJ_ATTR 0x10u
#define H5F_OBJ_ALL 0x1fu
#define H5F_OBJ_LOCAL 0x20u

#define H5F_UNLIMITED HSIZE_UNDEF
#define H5F_FAMILY_DEFAULT 0
#define H5F_PAGE_BUFFER_SIZE_DEFAULT SIZE_MAX
#define H5F_MPIO_DEBUG_KEY "H5F_mpio_debug_key"
#define H5F_NUM_METADATA_READ_RETRY_TYPES 21
#define H5F_RFIC_UNUSUAL_NUM_UNUSED_NUMERIC_BITS 1u
#define H5F_RFIC_ALL 1u

typedef enum H5F_scope_t { H5F_SCOPE_LOCAL, H5F_SCOPE_GLOBAL } H5F_scope_t;

typedef enum H5F_close_degree_t {
    H5F_CLOSE_DEFAULT, H5F_CLOSE_WEAK, H5F_CLOSE_SEMI, H5F_CLOSE_STRONG
} H5F_close_degree_t;

typedef enum H5F_libver_t {
    H5F_LIBVER_ERROR = -1, H5F_LIBVER_EARLIEST, H5F_LIBVER_V18, H5F_LIBVER_V110, H5F_LIBVER_V112,
    H5F_LIBVER_V114, H5F_LIBVER_V200, H5F_LIBVER_LATEST = H5F_LIBVER_V200, H5F_LIBVER_NBOUNDS
} H5F_libver_t;

typedef enum H5F_mem_t {
    H5FD_MEM_NOLIST = -1, H5FD_MEM_DEFAULT, H5FD_MEM_SUPER, H5FD_MEM_BTREE, H5FD_MEM_DRAW, H5FD_MEM_GHEAP,
    H5FD_MEM_LHEAP, H5FD_MEM_OHDR, H5FD_MEM_NTYPES
} H5F_mem_t;

typedef enum H5F_fspace_strategy_t {
    H5F_FSPACE_STRATEGY_FSM_AGGR, H5F_FSPACE_STRATEGY_PAGE, H5F_FSPACE_STRATEGY_AGGR, H5F_FSPACE_STRATEGY_NONE,
    H5F_FSPACE_STRATEGY_NTYPES
} H5F_fspace_strategy_t;

typedef enum H5F_file_space_type_t {
    H5F_FILE_SPACE_DEFAULT, H5F_FILE_SPACE_ALL_PERSIST, H5F_FILE_SPACE_ALL, H5F_FILE_SPACE_AGGR_VFD,
    H5F_FILE_SPACE_VFD, H5F_FILE_SPACE_NTYPES
} H5F_file_space_type_t;

typedef struct H5F_info1_t {
    hsize_t super_ext_size;
    struct { hsize_t hdr_size; H5_ih_info_t msgs_info; } sohm;
} H5F_info1_t;

typedef struct H5F_info2_t {
    struct { unsigned version; hsize_t super_size, super_ext_size; } super;
    struct { unsigned version; hsize_t meta_size, tot_space; } free;
    struct { unsigned version; hsize_t hdr_size; H5_ih_info_t msgs_info; } sohm;
} H5F_info2_t;

typedef struct H5F_sect_info_t {
    haddr_t addr;
    hsize_t size;
} H5F_sect_info_t;

typedef struct H5F_retry_info_t {
    unsigned nbins;
    uint32_t *retries[H5F_NUM_METADATA_READ_RETRY_TYPES];
} H5F_retry_info_t;

typedef herr_t (*H5F_flush_cb_t)(hid_t object, void *data);

#define H5AC__CURR_CACHE_CONFIG_VERSION 1
#define H5AC__MAX_TRACE_FILE_NAME_LEN 1024
#define H5AC_METADATA_WRITE_STRATEGY__PROCESS_0_ONLY 0
#define H5AC_METADATA_WRITE_STRATEGY__DISTRIBUTED 1
#define H5AC__CURR_CACHE_IMAGE_CONFIG_VERSION 1
#define H5AC__CACHE_IMAGE__ENTRY_AGEOUT__NONE (-1)
#define H5AC__CACHE_IMAGE__ENTRY_AGEOUT__MAX 100

enum H5C_cache_incr_mode { H5C_incr__off, H5C_incr__threshold };
enum H5C_cache_flash_incr_mode { H5C_flash_incr__off, H5C_flash_incr__add_space };
enum H5C_cache_decr_mode { H5C_decr__off, H5C_decr__threshold, H5C_decr__age_out, H5C_decr__age_out_with_threshold };

typedef struct H5AC_cache_config_t {
    int version;
    hbool_t rpt_fcn_enabled, open_trace_file, close_trace_file;
    char trace_file_name[H5AC__MAX_TRACE_FILE_NAME_LEN + 1];
    hbool_t evictions_enabled, set_initial_size;
    size_t initial_size;
    double min_clean_fraction;
    size_t max_size, min_size;
    long epoch_length;
    enum H5C_cache_incr_mode incr_mode;
    double lower_hr_threshold, increment;
    hbool_t apply_max_increment;
    size_t max_increment;
    enum H5C_cache_flash_incr_mode flash_incr_mode;
    double flash_multiple, flash_threshold;
    enum H5C_cache_decr_mode decr_mode;
    double upper_hr_threshold, decrement;
    hbool_t apply_max_decrement;
    size_t max_decrement;
    int epochs_before_eviction;
    hbool_t apply_empty_reserve;
    double empty_reserve;
    size_t dirty_bytes_threshold;
    int metadata_write_strategy;
} H5AC_cache_config_t;

typedef struct H5AC_cache_image_config_t {
    int version;
    hbool_t generate_image, save_resize_status;
    int entry_ageout;
} H5AC_cache_image_config_t;
