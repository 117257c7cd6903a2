/* H5T and H5R: datatypes, their conversion, and references. Include hdf5.h instead. */

#define HOFFSET(type, member) (offsetof(type, member))
#define H5T_VARIABLE SIZE_MAX
#define H5T_OPAQUE_TAG_MAX 256

typedef enum H5T_class_t {
    H5T_NO_CLASS = -1, H5T_INTEGER, H5T_FLOAT, H5T_TIME, H5T_STRING, H5T_BITFIELD, H5T_OPAQUE, H5T_COMPOUND,
    H5T_REFERENCE, H5T_ENUM, H5T_VLEN, H5T_ARRAY, H5T_COMPLEX, H5T_NCLASSES
} H5T_class_t;

typedef enum H5T_order_t {
    H5T_ORDER_ERROR = -1, H5T_ORDER_LE, H5T_ORDER_BE, H5T_ORDER_VAX, H5T_ORDER_MIXED, H5T_ORDER_NONE
} H5T_order_t;

typedef enum H5T_sign_t { H5T_SGN_ERROR = -1, H5T_SGN_NONE, H5T_SGN_2, H5T_NSGN } H5T_sign_t;
typedef enum H5T_norm_t { H5T_NORM_ERROR = -1, H5T_NORM_IMPLIED, H5T_NORM_MSBSET, H5T_NORM_NONE } H5T_norm_t;
typedef enum H5T_pad_t { H5T_PAD_ERROR = -1, H5T_PAD_ZERO, H5T_PAD_ONE, H5T_PAD_BACKGROUND, H5T_NPAD } H5T_pad_t;
typedef enum H5T_direction_t { H5T_DIR_DEFAULT, H5T_DIR_ASCEND, H5T_DIR_DESCEND } H5T_direction_t;

typedef enum H5T_cset_t {
    H5T_CSET_ERROR = -1, H5T_CSET_ASCII, H5T_CSET_UTF8,
    H5T_CSET_RESERVED_2, H5T_CSET_RESERVED_3, H5T_CSET_RESERVED_4, H5T_CSET_RESERVED_5, H5T_CSET_RESERVED_6,
    H5T_CSET_RESERVED_7, H5T_CSET_RESERVED_8, H5T_CSET_RESERVED_9, H5T_CSET_RESERVED_10, H5T_CSET_RESERVED_11,
    H5T_CSET_RESERVED_12, H5T_CSET_RESERVED_13, H5T_CSET_RESERVED_14, H5T_CSET_RESERVED_15
} H5T_cset_t;
#define H5T_NCSET H5T_CSET_RESERVED_2

typedef enum H5T_str_t {
    H5T_STR_ERROR = -1, H5T_STR_NULLTERM, H5T_STR_NULLPAD, H5T_STR_SPACEPAD,
    H5T_STR_RESERVED_3, H5T_STR_RESERVED_4, H5T_STR_RESERVED_5, H5T_STR_RESERVED_6, H5T_STR_RESERVED_7,
    H5T_STR_RESERVED_8, H5T_STR_RESERVED_9, H5T_STR_RESERVED_10, H5T_STR_RESERVED_11, H5T_STR_RESERVED_12,
    H5T_STR_RESERVED_13, H5T_STR_RESERVED_14, H5T_STR_RESERVED_15
} H5T_str_t;
#define H5T_NSTR H5T_STR_RESERVED_3

/* One variable-length sequence in memory. */
typedef struct {
    size_t len;
    void *p;
} hvl_t;

typedef enum H5T_conv_except_t {
    H5T_CONV_EXCEPT_RANGE_HI, H5T_CONV_EXCEPT_RANGE_LOW, H5T_CONV_EXCEPT_PRECISION, H5T_CONV_EXCEPT_TRUNCATE,
    H5T_CONV_EXCEPT_PINF, H5T_CONV_EXCEPT_NINF, H5T_CONV_EXCEPT_NAN
} H5T_conv_except_t;

typedef enum H5T_conv_ret_t { H5T_CONV_ABORT = -1, H5T_CONV_UNHANDLED, H5T_CONV_HANDLED } H5T_conv_ret_t;
typedef enum H5T_cmd_t { H5T_CONV_INIT, H5T_CONV_CONV, H5T_CONV_FREE } H5T_cmd_t;
typedef enum H5T_bkg_t { H5T_BKG_NO, H5T_BKG_TEMP, H5T_BKG_YES } H5T_bkg_t;
typedef enum H5T_pers_t { H5T_PERS_DONTCARE = -1, H5T_PERS_HARD, H5T_PERS_SOFT } H5T_pers_t;

typedef struct H5T_cdata_t {
    H5T_cmd_t command;
    H5T_bkg_t need_bkg;
    hbool_t recalc;
    void *priv;
} H5T_cdata_t;

typedef H5T_conv_ret_t (*H5T_conv_except_func_t)(H5T_conv_except_t exception, hid_t from, hid_t to, void *source,
                                                 void *target, void *data);
typedef herr_t (*H5T_conv_t)(hid_t from, hid_t to, H5T_cdata_t *state, size_t count, size_t stride,
                             size_t background_stride, void *elements, void *background, hid_t dxpl);

#define H5T_NATIVE_CHAR (CHAR_MIN < 0 ? H5T_NATIVE_SCHAR : H5T_NATIVE_UCHAR)

#define H5R_OBJ_REF_BUF_SIZE sizeof(haddr_t)
#define H5R_DSET_REG_REF_BUF_SIZE (sizeof(haddr_t) + 4)
#define H5R_REF_BUF_SIZE 64

typedef enum {
    H5R_BADTYPE = -1, H5R_OBJECT1, H5R_DATASET_REGION1, H5R_OBJECT2, H5R_DATASET_REGION2, H5R_ATTR, H5R_MAXTYPE
} H5R_type_t;
#define H5R_OBJECT H5R_OBJECT1
#define H5R_DATASET_REGION H5R_DATASET_REGION1

typedef haddr_t hobj_ref_t;

typedef struct {
    uint8_t __data[H5R_DSET_REG_REF_BUF_SIZE];
} hdset_reg_ref_t;

typedef struct {
    union {
        uint8_t __data[H5R_REF_BUF_SIZE];
        int64_t align;
    } u;
} H5R_ref_t;

/* Standard types under the names of processors. */
#define H5T_INTEL_I8 H5T_STD_I8LE
#define H5T_INTEL_I16 H5T_STD_I16LE
#define H5T_INTEL_I32 H5T_STD_I32LE
#define H5T_INTEL_I64 H5T_STD_I64LE
#define H5T_INTEL_U8 H5T_STD_U8LE
#define H5T_INTEL_U16 H5T_STD_U16LE
#define H5T_INTEL_U32 H5T_STD_U32LE
#define H5T_INTEL_U64 H5T_STD_U64LE
#define H5T_INTEL_B8 H5T_STD_B8LE
#define H5T_INTEL_B16 H5T_STD_B16LE
#define H5T_INTEL_B32 H5T_STD_B32LE
#define H5T_INTEL_B64 H5T_STD_B64LE
#define H5T_INTEL_F32 H5T_IEEE_F32LE
#define H5T_INTEL_F64 H5T_IEEE_F64LE
#define H5T_ALPHA_I8 H5T_STD_I8LE
#define H5T_ALPHA_I16 H5T_STD_I16LE
#define H5T_ALPHA_I32 H5T_STD_I32LE
#define H5T_ALPHA_I64 H5T_STD_I64LE
#define H5T_ALPHA_U8 H5T_STD_U8LE
#define H5T_ALPHA_U16 H5T_STD_U16LE
#define H5T_ALPHA_U32 H5T_STD_U32LE
#define H5T_ALPHA_U64 H5T_STD_U64LE
#define H5T_ALPHA_B8 H5T_STD_B8LE
#define H5T_ALPHA_B16 H5T_STD_B16LE
#define H5T_ALPHA_B32 H5T_STD_B32LE
#define H5T_ALPHA_B64 H5T_STD_B64LE
#define H5T_ALPHA_F32 H5T_IEEE_F32LE
#define H5T_ALPHA_F64 H5T_IEEE_F64LE
#define H5T_MIPS_I8 H5T_STD_I8BE
#define H5T_MIPS_I16 H5T_STD_I16BE
#define H5T_MIPS_I32 H5T_STD_I32BE
#define H5T_MIPS_I64 H5T_STD_I64BE
#define H5T_MIPS_U8 H5T_STD_U8BE
#define H5T_MIPS_U16 H5T_STD_U16BE
#define H5T_MIPS_U32 H5T_STD_U32BE
#define H5T_MIPS_U64 H5T_STD_U64BE
#define H5T_MIPS_B8 H5T_STD_B8BE
#define H5T_MIPS_B16 H5T_STD_B16BE
#define H5T_MIPS_B32 H5T_STD_B32BE
#define H5T_MIPS_B64 H5T_STD_B64BE
#define H5T_MIPS_F32 H5T_IEEE_F32BE
#define H5T_MIPS_F64 H5T_IEEE_F64BE
