/* H5L and H5G: links and groups. Include hdf5.h instead. */

#define H5L_SAME_LOC 0
#define H5L_MAX_LINK_NAME_LEN UINT32_MAX
#define H5L_EXT_VERSION 0
#define H5L_EXT_FLAGS_ALL 0

typedef enum {
    H5L_TYPE_ERROR = -1, H5L_TYPE_HARD, H5L_TYPE_SOFT, H5L_TYPE_EXTERNAL = 64, H5L_TYPE_MAX = 255
} H5L_type_t;
#define H5L_TYPE_BUILTIN_MAX H5L_TYPE_SOFT
#define H5L_TYPE_UD_MIN H5L_TYPE_EXTERNAL
#define H5L_TYPE_UD_MAX H5L_TYPE_MAX

typedef struct {
    H5L_type_t type;
    hbool_t corder_valid;
    int64_t corder;
    H5T_cset_t cset;
    union { haddr_t address; size_t val_size; } u;
} H5L_info1_t;

typedef struct {
    H5L_type_t type;
    hbool_t corder_valid;
    int64_t corder;
    H5T_cset_t cset;
    union { H5O_token_t token; size_t val_size; } u;
} H5L_info2_t;

typedef herr_t (*H5L_iterate1_t)(hid_t group, const char *name, const H5L_info1_t *info, void *data);
typedef herr_t (*H5L_iterate2_t)(hid_t group, const char *name, const H5L_info2_t *info, void *data);
typedef herr_t (*H5L_elink_traverse_t)(const char *from_file, const char *from_group, const char *to_file,
                                       const char *to_object, unsigned *access, hid_t fapl, void *data);

/* A user-defined class of link. */
typedef herr_t (*H5L_create_func_t)(const char *name, hid_t group, const void *value, size_t size, hid_t lcpl);
typedef herr_t (*H5L_move_func_t)(const char *name, hid_t group, const void *value, size_t size);
typedef H5L_move_func_t H5L_copy_func_t;
typedef H5L_move_func_t H5L_delete_func_t;
typedef hid_t (*H5L_traverse_func_t)(const char *name, hid_t group, const void *value, size_t size, hid_t lapl,
                                     hid_t dxpl);
typedef ssize_t (*H5L_query_func_t)(const char *name, const void *value, size_t size, void *out, size_t room);

#define H5L_LINK_CLASS_T_VERS 1

typedef struct {
    int version;
    H5L_type_t id;
    const char *comment;
    H5L_create_func_t create_func;
    H5L_move_func_t move_func;
    H5L_copy_func_t copy_func;
    H5L_traverse_func_t trav_func;
    H5L_delete_func_t del_func;
    H5L_query_func_t query_func;
} H5L_class_t;

/* The first version of a class, whose traversal has no transfer list. */
#define H5L_LINK_CLASS_T_VERS_0 0

typedef hid_t (*H5L_traverse_0_func_t)(const char *name, hid_t group, const void *value, size_t size, hid_t lapl);

typedef struct {
    int version;
    H5L_type_t id;
    const char *comment;
    H5L_create_func_t create_func;
    H5L_move_func_t move_func;
    H5L_copy_func_t copy_func;
    H5L_traverse_0_func_t trav_func;
    H5L_delete_func_t del_func;
    H5L_query_func_t query_func;
} H5L_class_0_t;

typedef enum H5G_storage_type_t {
    H5G_STORAGE_TYPE_UNKNOWN = -1, H5G_STORAGE_TYPE_SYMBOL_TABLE, H5G_STORAGE_TYPE_COMPACT, H5G_STORAGE_TYPE_DENSE
} H5G_storage_type_t;

typedef struct H5G_info_t {
    H5G_storage_type_t storage_type;
    hsize_t nlinks;
    int64_t max_corder;
    hbool_t mounted;
} H5G_info_t;

/* The group interface of HDF5 1.6. */
#define H5G_link_t H5L_type_t
#define H5G_SAME_LOC H5L_SAME_LOC
#define H5G_LINK_ERROR H5L_TYPE_ERROR
#define H5G_LINK_HARD H5L_TYPE_HARD
#define H5G_LINK_SOFT H5L_TYPE_SOFT
#define H5G_NTYPES 256
#define H5G_NLIBTYPES 8
#define H5G_NUSERTYPES 248
#define H5G_USERTYPE(number) (H5G_NLIBTYPES + (number))

typedef enum H5G_obj_t {
    H5G_UNKNOWN = -1, H5G_GROUP, H5G_DATASET, H5G_TYPE, H5G_LINK, H5G_UDLINK, H5G_RESERVED_5, H5G_RESERVED_6,
    H5G_RESERVED_7
} H5G_obj_t;

typedef struct H5G_stat_t {
    unsigned long fileno[2], objno[2];
    unsigned nlink;
    H5G_obj_t type;
    time_t mtime;
    size_t linklen;
    H5O_stat_t ohdr;
} H5G_stat_t;

typedef herr_t (*H5G_iterate_t)(hid_t group, const char *name, void *data);
