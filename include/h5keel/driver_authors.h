/* H5FD: what only the author of a driver needs, beyond its class. Include hdf5.h instead. */

/* The kind of storage that each newer structure of the format counts as. */
#define H5FD_MEM_EARRAY_HDR H5FD_MEM_OHDR
#define H5FD_MEM_EARRAY_IBLOCK H5FD_MEM_OHDR
#define H5FD_MEM_FARRAY_HDR H5FD_MEM_OHDR
#define H5FD_MEM_FHEAP_HDR H5FD_MEM_OHDR
#define H5FD_MEM_FHEAP_IBLOCK H5FD_MEM_OHDR
#define H5FD_MEM_FSPACE_HDR H5FD_MEM_OHDR
#define H5FD_MEM_SOHM_TABLE H5FD_MEM_OHDR
#define H5FD_MEM_EARRAY_DBLOCK H5FD_MEM_LHEAP
#define H5FD_MEM_EARRAY_DBLK_PAGE H5FD_MEM_LHEAP
#define H5FD_MEM_FARRAY_DBLOCK H5FD_MEM_LHEAP
#define H5FD_MEM_FARRAY_DBLK_PAGE H5FD_MEM_LHEAP
#define H5FD_MEM_FHEAP_DBLOCK H5FD_MEM_LHEAP
#define H5FD_MEM_FSPACE_SINFO H5FD_MEM_LHEAP
#define H5FD_MEM_EARRAY_SBLOCK H5FD_MEM_BTREE
#define H5FD_MEM_SOHM_INDEX H5FD_MEM_BTREE
#define H5FD_MEM_FHEAP_HUGE_OBJ H5FD_MEM_DRAW

/* Values for a class's fl_map: a free list for each kind, one for all, or one each for metadata and raw data. */
#define H5KEEL_FLMAP(metadata, raw) {metadata, metadata, metadata, raw, raw, metadata, metadata}
#define H5FD_FLMAP_DEFAULT H5KEEL_FLMAP(H5FD_MEM_DEFAULT, H5FD_MEM_DEFAULT)
#define H5FD_FLMAP_SINGLE H5KEEL_FLMAP(H5FD_MEM_SUPER, H5FD_MEM_SUPER)
#define H5FD_FLMAP_DICHOTOMY H5KEEL_FLMAP(H5FD_MEM_SUPER, H5FD_MEM_DRAW)

/* The operations of a class's ctl, and then its flags. */
#define H5FD_CTL_INVALID_OPCODE 0
#define H5FD_CTL_TEST_OPCODE 1
#define H5FD_CTL_GET_MPI_COMMUNICATOR_OPCODE 2
#define H5FD_CTL_GET_MPI_RANK_OPCODE 3
#define H5FD_CTL_GET_MPI_SIZE_OPCODE 4
#define H5FD_CTL_MEM_ALLOC 5
#define H5FD_CTL_MEM_FREE 6
#define H5FD_CTL_MEM_COPY 7
#define H5FD_CTL_GET_MPI_FILE_SYNC_OPCODE 8
#define H5FD_CTL_GET_MPI_INFO_OPCODE 9
#define H5FD_CTL_OPC_RESERVED 512
#define H5FD_CTL_OPC_EXPER_MIN 512
#define H5FD_CTL_OPC_EXPER_MAX 1023
#define H5FD_CTL_FAIL_IF_UNKNOWN_FLAG 0x1
#define H5FD_CTL_ROUTE_TO_TERMINAL_VFD_FLAG 0x2

/* The input of H5FD_CTL_MEM_COPY. */
typedef struct H5FD_ctl_memcpy_args_t {
    void *dstbuf;
    hsize_t dst_off;
    const void *srcbuf;
    hsize_t src_off;
    size_t len;
} H5FD_ctl_memcpy_args_t;

typedef struct H5FD_free_t {
    haddr_t addr;
    hsize_t size;
    struct H5FD_free_t *next;
} H5FD_free_t;

typedef hid_t (*H5FD_init_t)(void);
