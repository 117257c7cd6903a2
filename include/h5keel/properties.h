/* H5P: property lists. Include hdf5.h instead. */

#define H5P_DEFAULT 0
#define H5P_NO_CLASS H5P_ROOT
#define H5P_CRT_ORDER_TRACKED 1
#define H5P_CRT_ORDER_INDEXED 2

typedef herr_t (*H5P_iterate_t)(hid_t list, const char *name, void *data);

/* Callbacks of a user-defined class. */
typedef herr_t (*H5P_cls_create_func_t)(hid_t list, void *data);
typedef herr_t (*H5P_cls_copy_func_t)(hid_t copy, hid_t original, void *data);
typedef herr_t (*H5P_cls_close_func_t)(hid_t list, void *data);

/* Callbacks of a user-defined property. */
typedef herr_t (*H5P_prp_cb1_t)(const char *name, size_t size, void *value);
typedef herr_t (*H5P_prp_cb2_t)(hid_t list, const char *name, size_t size, void *value);
typedef H5P_prp_cb1_t H5P_prp_create_func_t, H5P_prp_copy_func_t, H5P_prp_close_func_t;
typedef H5P_prp_cb2_t H5P_prp_set_func_t, H5P_prp_get_func_t, H5P_prp_delete_func_t;
typedef int (*H5P_prp_compare_func_t)(const void *left, const void *right, size_t size);
typedef herr_t (*H5P_prp_encode_func_t)(const void *value, void **cursor, size_t *size);
typedef herr_t (*H5P_prp_decode_func_t)(const void **cursor, void *value);
