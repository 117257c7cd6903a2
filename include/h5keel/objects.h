/* H5O and H5A: objects and their attributes. Include hdf5.h instead. */

#define H5O_COPY_SHALLOW_HIERARCHY_FLAG 0x01u
#define H5O_COPY_EXPAND_SOFT_LINK_FLAG 0x02u
#define H5O_COPY_EXPAND_EXT_LINK_FLAG 0x04u
#define H5O_COPY_EXPAND_REFERENCE_FLAG 0x08u
#define H5O_COPY_WITHOUT_ATTR_FLAG 0x10u
#define H5O_COPY_PRESERVE_NULL_FLAG 0x20u
#define H5O_COPY_MERGE_COMMITTED_DTYPE_FLAG 0x40u
#define H5O_COPY_ALL 0x7fu

/* Kinds of shared message: bit N stands for header message N of the file format. */
#define H5O_SHMESG_NONE_FLAG 0
#define H5O_SHMESG_SDSPACE_FLAG 0x0002u
#define H5O_SHMESG_DTYPE_FLAG 0x0008u
#define H5O_SHMESG_FILL_FLAG 0x0020u
#define H5O_SHMESG_PLINE_FLAG 0x0800u
#define H5O_SHMESG_ATTR_FLAG 0x1000u
#define H5O_SHMESG_ALL_FLAG 0x182au
#define H5O_SHMESG_MAX_NINDEXES 8
#define H5O_SHMESG_MAX_LIST_SIZE 5000

/* The bits of H5O_hdr_info_t.flags. */
#define H5O_HDR_CHUNK0_SIZE 0x03
#define H5O_HDR_ATTR_CRT_ORDER_TRACKED 0x04
#define H5O_HDR_ATTR_CRT_ORDER_INDEXED 0x08
#define H5O_HDR_ATTR_STORE_PHASE_CHANGE 0x10
#define H5O_HDR_STORE_TIMES 0x20
#define H5O_HDR_ALL_FLAGS 0x3f

/* Which fields an information call fills. */
#define H5O_INFO_BASIC 0x01u
#define H5O_INFO_TIME 0x02u
#define H5O_INFO_NUM_ATTRS 0x04u
#define H5O_INFO_HDR 0x08u
#define H5O_INFO_META_SIZE 0x10u
#define H5O_INFO_ALL 0x1fu
#define H5O_NATIVE_INFO_HDR 0x08u
#define H5O_NATIVE_INFO_META_SIZE 0x10u
#define H5O_NATIVE_INFO_ALL 0x18u

#define H5O_MAX_TOKEN_SIZE 16
#define H5O_IS_TOKEN_UNDEF(token) (memcmp(&(token), &H5O_TOKEN_UNDEF, H5O_MAX_TOKEN_SIZE) == 0)

typedef struct H5O_token_t {
    uint8_t __data[H5O_MAX_TOKEN_SIZE];
} H5O_token_t;

typedef enum H5O_type_t {
    H5O_TYPE_UNKNOWN = -1, H5O_TYPE_GROUP, H5O_TYPE_DATASET, H5O_TYPE_NAMED_DATATYPE, H5O_TYPE_MAP,
    H5O_TYPE_NTYPES
} H5O_type_t;

typedef enum H5O_mcdt_search_ret_t {
    H5O_MCDT_SEARCH_ERROR = -1, H5O_MCDT_SEARCH_CONT, H5O_MCDT_SEARCH_STOP
} H5O_mcdt_search_ret_t;

typedef uint32_t H5O_msg_crt_idx_t;

typedef struct H5O_stat_t {
    hsize_t size, free;
    unsigned nmesgs, nchunks;
} H5O_stat_t;

typedef struct H5O_hdr_info_t {
    unsigned version, nmesgs, nchunks, flags;
    struct { hsize_t total, meta, mesg, free; } space;
    struct { uint64_t present, shared; } mesg;
} H5O_hdr_info_t;

typedef struct H5O_native_info_t {
    H5O_hdr_info_t hdr;
    struct { H5_ih_info_t obj, attr; } meta_size;
} H5O_native_info_t;

typedef struct H5O_info1_t {
    unsigned long fileno;
    haddr_t addr;
    H5O_type_t type;
    unsigned rc;
    time_t atime, mtime, ctime, btime;
    hsize_t num_attrs;
    H5O_hdr_info_t hdr;
    struct { H5_ih_info_t obj, attr; } meta_size;
} H5O_info1_t;

typedef struct H5O_info2_t {
    unsigned long fileno;
    H5O_token_t token;
    H5O_type_t type;
    unsigned rc;
    time_t atime, mtime, ctime, btime;
    hsize_t num_attrs;
} H5O_info2_t;

typedef herr_t (*H5O_iterate1_t)(hid_t start, const char *name, const H5O_info1_t *info, void *data);
typedef herr_t (*H5O_iterate2_t)(hid_t start, const char *name, const H5O_info2_t *info, void *data);
typedef H5O_mcdt_search_ret_t (*H5O_mcdt_search_cb_t)(void *data);

typedef struct {
    hbool_t corder_valid;
    H5O_msg_crt_idx_t corder;
    H5T_cset_t cset;
    hsize_t data_size;
} H5A_info_t;

typedef herr_t (*H5A_operator1_t)(hid_t object, const char *name, void *data);
typedef herr_t (*H5A_operator2_t)(hid_t object, const char *name, const H5A_info_t *info, void *data);
