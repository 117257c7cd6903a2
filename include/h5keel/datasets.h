/* H5D: storage of datasets, and reports on a transfer. Include hdf5.h instead. */

#define H5D_CHUNK_CACHE_NSLOTS_DEFAULT SIZE_MAX
#define H5D_CHUNK_CACHE_NBYTES_DEFAULT SIZE_MAX
#define H5D_CHUNK_CACHE_W0_DEFAULT (-1.0)
#define H5D_CHUNK_DONT_FILTER_PARTIAL_CHUNKS 2u
#define H5D_ONE_LINK_CHUNK_IO_THRESHOLD 0
#define H5D_MULTI_CHUNK_IO_COL_THRESHOLD 60

typedef enum H5D_layout_t {
    H5D_LAYOUT_ERROR = -1, H5D_COMPACT, H5D_CONTIGUOUS, H5D_CHUNKED, H5D_VIRTUAL, H5D_NLAYOUTS
} H5D_layout_t;

typedef enum H5D_chunk_index_t {
    H5D_CHUNK_IDX_BTREE, H5D_CHUNK_IDX_SINGLE, H5D_CHUNK_IDX_NONE, H5D_CHUNK_IDX_FARRAY, H5D_CHUNK_IDX_EARRAY,
    H5D_CHUNK_IDX_BT2, H5D_CHUNK_IDX_NTYPES
} H5D_chunk_index_t;
#define H5D_CHUNK_BTREE H5D_CHUNK_IDX_BTREE

typedef enum H5D_alloc_time_t {
    H5D_ALLOC_TIME_ERROR = -1, H5D_ALLOC_TIME_DEFAULT, H5D_ALLOC_TIME_EARLY, H5D_ALLOC_TIME_LATE,
    H5D_ALLOC_TIME_INCR
} H5D_alloc_time_t;

typedef enum H5D_space_status_t {
    H5D_SPACE_STATUS_ERROR = -1, H5D_SPACE_STATUS_NOT_ALLOCATED, H5D_SPACE_STATUS_PART_ALLOCATED,
    H5D_SPACE_STATUS_ALLOCATED
} H5D_space_status_t;

typedef enum H5D_fill_time_t {
    H5D_FILL_TIME_ERROR = -1, H5D_FILL_TIME_ALLOC, H5D_FILL_TIME_NEVER, H5D_FILL_TIME_IFSET
} H5D_fill_time_t;

typedef enum H5D_fill_value_t {
    H5D_FILL_VALUE_ERROR = -1, H5D_FILL_VALUE_UNDEFINED, H5D_FILL_VALUE_DEFAULT, H5D_FILL_VALUE_USER_DEFINED
} H5D_fill_value_t;

typedef enum H5D_vds_view_t { H5D_VDS_ERROR = -1, H5D_VDS_FIRST_MISSING, H5D_VDS_LAST_AVAILABLE } H5D_vds_view_t;

typedef herr_t (*H5D_append_cb_t)(hid_t dataset, hsize_t *dims, void *data);
typedef herr_t (*H5D_operator_t)(void *element, hid_t type, unsigned rank, const hsize_t *point, void *data);
typedef herr_t (*H5D_scatter_func_t)(const void **source, size_t *bytes, void *data);
typedef herr_t (*H5D_gather_func_t)(const void *gathered, size_t bytes, void *data);
typedef int (*H5D_chunk_iter_op_t)(const hsize_t *offset, unsigned skipped_filters, haddr_t address, hsize_t bytes,
                                   void *data);

typedef enum H5D_mpio_actual_chunk_opt_mode_t {
    H5D_MPIO_NO_CHUNK_OPTIMIZATION, H5D_MPIO_LINK_CHUNK, H5D_MPIO_MULTI_CHUNK
} H5D_mpio_actual_chunk_opt_mode_t;

typedef enum H5D_mpio_actual_io_mode_t {
    H5D_MPIO_NO_COLLECTIVE, H5D_MPIO_CHUNK_INDEPENDENT, H5D_MPIO_CHUNK_COLLECTIVE, H5D_MPIO_CHUNK_MIXED,
    H5D_MPIO_CONTIGUOUS_COLLECTIVE
} H5D_mpio_actual_io_mode_t;

/* The bits of H5Pget_mpio_no_collective_cause. */
typedef enum H5D_mpio_no_collective_cause_t {
    H5D_MPIO_COLLECTIVE = 0,
    H5D_MPIO_SET_INDEPENDENT = 1 << 0,
    H5D_MPIO_DATATYPE_CONVERSION = 1 << 1,
    H5D_MPIO_DATA_TRANSFORMS = 1 << 2,
    H5D_MPIO_MPI_OPT_TYPES_ENV_VAR_DISABLED = 1 << 3,
    H5D_MPIO_NOT_SIMPLE_OR_SCALAR_DATASPACES = 1 << 4,
    H5D_MPIO_NOT_CONTIGUOUS_OR_CHUNKED_DATASET = 1 << 5,
    H5D_MPIO_PARALLEL_FILTERED_WRITES_DISABLED = 1 << 6,
    H5D_MPIO_ERROR_WHILE_CHECKING_COLLECTIVE_POSSIBLE = 1 << 7,
    H5D_MPIO_NO_SELECTION_IO = 1 << 8,
    H5D_MPIO_NO_COLLECTIVE_MAX_CAUSE = 1 << 9
} H5D_mpio_no_collective_cause_t;

typedef enum H5D_selection_io_mode_t {
    H5D_SELECTION_IO_MODE_DEFAULT, H5D_SELECTION_IO_MODE_OFF, H5D_SELECTION_IO_MODE_ON
} H5D_selection_io_mode_t;

/* The bits of H5Pget_actual_selection_io_mode. */
#define H5D_SCALAR_IO 1u
#define H5D_VECTOR_IO 2u
#define H5D_SELECTION_IO 4u

/* The bits of H5Pget_no_selection_io_cause. */
#define H5D_SEL_IO_DISABLE_BY_API 0x001u
#define H5D_SEL_IO_NOT_CONTIGUOUS_OR_CHUNKED_DATASET 0x002u
#define H5D_SEL_IO_CONTIGUOUS_SIEVE_BUFFER 0x004u
#define H5D_SEL_IO_NO_VECTOR_OR_SELECTION_IO_CB 0x008u
#define H5D_SEL_IO_PAGE_BUFFER 0x010u
#define H5D_SEL_IO_DATASET_FILTER 0x020u
#define H5D_SEL_IO_CHUNK_CACHE 0x040u
#define H5D_SEL_IO_TCONV_BUF_TOO_SMALL 0x080u
#define H5D_SEL_IO_BKG_BUF_TOO_SMALL 0x100u
#define H5D_SEL_IO_DEFAULT_OFF 0x200u
#define H5D_MPIO_NO_SELECTION_IO_CAUSES 0x1e1u

/* The transfer properties by which old releases moved whole chunks. Use H5Dwrite_chunk and H5Dread_chunk. */
#define H5D_XFER_DIRECT_CHUNK_WRITE_FLAG_NAME "direct_chunk_flag"
#define H5D_XFER_DIRECT_CHUNK_WRITE_FILTERS_NAME "direct_chunk_filters"
#define H5D_XFER_DIRECT_CHUNK_WRITE_OFFSET_NAME "direct_chunk_offset"
#define H5D_XFER_DIRECT_CHUNK_WRITE_DATASIZE_NAME "direct_chunk_datasize"
#define H5D_XFER_DIRECT_CHUNK_READ_FLAG_NAME "direct_chunk_read_flag"
#define H5D_XFER_DIRECT_CHUNK_READ_OFFSET_NAME "direct_chunk_read_offset"
#define H5D_XFER_DIRECT_CHUNK_READ_FILTERS_NAME "direct_chunk_read_filters"
