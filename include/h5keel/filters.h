/* H5Z and H5PL: filters and their plugins. Include hdf5.h instead. */

typedef int H5Z_filter_t;

#define H5Z_FILTER_ERROR (-1)
#define H5Z_FILTER_NONE 0
#define H5Z_FILTER_ALL 0
#define H5Z_FILTER_DEFLATE 1
#define H5Z_FILTER_SHUFFLE 2
#define H5Z_FILTER_FLETCHER32 3
#define H5Z_FILTER_SZIP 4
#define H5Z_FILTER_NBIT 5
#define H5Z_FILTER_SCALEOFFSET 6
#define H5Z_FILTER_RESERVED 256
#define H5Z_FILTER_MAX 65535
#define H5Z_MAX_NFILTERS 32

/* The low byte is stored with the pipeline; the high byte is set for one call of a filter. */
#define H5Z_FLAG_MANDATORY 0
#define H5Z_FLAG_OPTIONAL 1
#define H5Z_FLAG_DEFMASK 0xff
#define H5Z_FLAG_REVERSE 0x100
#define H5Z_FLAG_SKIP_EDC 0x200
#define H5Z_FLAG_INVMASK 0xff00

#define H5Z_FILTER_CONFIG_ENCODE_ENABLED 1
#define H5Z_FILTER_CONFIG_DECODE_ENABLED 2

/* Parameters of the predefined filters. */
#define H5Z_SHUFFLE_USER_NPARMS 0
#define H5Z_SHUFFLE_TOTAL_NPARMS 1
#define H5Z_NBIT_USER_NPARMS 0
#define H5Z_SCALEOFFSET_USER_NPARMS 2
#define H5Z_SO_INT_MINBITS_DEFAULT 0
#define H5Z_SZIP_USER_NPARMS 2
#define H5Z_SZIP_TOTAL_NPARMS 4
#define H5Z_SZIP_PARM_MASK 0
#define H5Z_SZIP_PARM_PPB 1
#define H5Z_SZIP_PARM_BPP 2
#define H5Z_SZIP_PARM_PPS 3
#define H5_SZIP_ALLOW_K13_OPTION_MASK 1
#define H5_SZIP_CHIP_OPTION_MASK 2
#define H5_SZIP_EC_OPTION_MASK 4
#define H5_SZIP_NN_OPTION_MASK 32
#define H5_SZIP_MAX_PIXELS_PER_BLOCK 32

typedef enum H5Z_SO_scale_type_t { H5Z_SO_FLOAT_DSCALE, H5Z_SO_FLOAT_ESCALE, H5Z_SO_INT } H5Z_SO_scale_type_t;
typedef enum H5Z_EDC_t { H5Z_ERROR_EDC = -1, H5Z_DISABLE_EDC, H5Z_ENABLE_EDC, H5Z_NO_EDC } H5Z_EDC_t;
typedef enum H5Z_cb_return_t { H5Z_CB_ERROR = -1, H5Z_CB_FAIL, H5Z_CB_CONT, H5Z_CB_NO } H5Z_cb_return_t;

typedef H5Z_cb_return_t (*H5Z_filter_func_t)(H5Z_filter_t filter, void *chunk, size_t bytes, void *data);
typedef htri_t (*H5Z_can_apply_func_t)(hid_t dcpl, hid_t type, hid_t space);
typedef herr_t (*H5Z_set_local_func_t)(hid_t dcpl, hid_t type, hid_t space);
typedef size_t (*H5Z_func_t)(unsigned flags, size_t count, const unsigned parameters[], size_t bytes,
                             size_t *capacity, void **chunk);

typedef struct H5Z_cb_t {
    H5Z_filter_func_t func;
    void *op_data;
} H5Z_cb_t;

typedef struct H5Z_class1_t {
    H5Z_filter_t id;
    const char *name;
    H5Z_can_apply_func_t can_apply;
    H5Z_set_local_func_t set_local;
    H5Z_func_t filter;
} H5Z_class1_t;

#define H5Z_CLASS_T_VERS 1

typedef struct H5Z_class2_t {
    int version;
    H5Z_filter_t id;
    unsigned encoder_present, decoder_present;
    const char *name;
    H5Z_can_apply_func_t can_apply;
    H5Z_set_local_func_t set_local;
    H5Z_func_t filter;
} H5Z_class2_t;

#define H5PL_NO_PLUGIN "::"
#define H5PL_FILTER_PLUGIN 1
#define H5PL_VOL_PLUGIN 2
#define H5PL_VFD_PLUGIN 4
#define H5PL_ALL_PLUGIN 0xffff

typedef enum H5PL_type_t {
    H5PL_TYPE_ERROR = -1, H5PL_TYPE_FILTER, H5PL_TYPE_VOL, H5PL_TYPE_VFD, H5PL_TYPE_NONE
} H5PL_type_t;
