/* What HDF5 1.12 and later added around the library: the native connector, event sets, pausing and H5atclose.
 * stock: 2 */
#include "check.h"

static void connectors(void)
{
    hid_t list = CHECK(H5Pcreate(H5P_FILE_ACCESS)), chosen;
    uint64_t capabilities;
    SHOW(H5VLis_connector_registered_by_name("native"));
    SHOW(H5VLis_connector_registered_by_name("daos"));
    SHOW(H5VLis_connector_registered_by_value(H5_VOL_NATIVE));
    FAILS(H5VLget_connector_id_by_name("daos"));
    FAILS(H5VLget_connector_name(list, NULL, 0));
    FAILS(H5VLunregister_connector(H5VL_NATIVE));
    FAILS(H5Pset_vol(list, list, NULL));

    hid_t native = CHECK(H5VLregister_connector_by_name("native", H5P_DEFAULT));
    CHECK(H5Pset_vol(list, native, NULL));
    CHECK(H5Pget_vol_id(list, &chosen));
    EXPECT(H5Iget_type(chosen) == H5I_VOL);
    CHECK(H5VLclose(chosen));
    CHECK(H5VLclose(native));
    CHECK(H5Pget_vol_cap_flags(list, &capabilities));
    SHOW(capabilities);

    CHECK(H5Pset_driver_by_name(list, "core", NULL));
    EXPECT(H5Pget_driver(list) == H5FD_CORE);
    CHECK(H5Pset_driver_by_value(list, H5_VFD_SEC2, NULL));
    EXPECT(H5Pget_driver(list) == H5FD_SEC2);
    FAILS(H5Pset_driver_by_name(list, "no such driver", NULL));
    FAILS(H5Pset_sieve_buf_size(H5P_FILE_ACCESS_DEFAULT, 1));
}

static void large_chunks(void)
{
    hid_t list = CHECK(H5Pcreate(H5P_DATASET_CREATE));
    hsize_t chunk[2];
    CHECK(H5Pset_chunk(list, 2, DIMS(3, 1ull << 33)));
    SHOW(H5Pget_chunk(list, 2, chunk));
    SHOW(chunk[1]);
}

static void event_sets(void)
{
    hid_t set = CHECK(H5EScreate());
    size_t running = 9, count = 9, errors = 9;
    uint64_t counter = 9;
    bool failed = true;
    CHECK(H5ESwait(set, H5ES_WAIT_FOREVER, &running, &failed));
    CHECK(H5ESget_count(set, &count));
    CHECK(H5ESget_err_count(set, &errors));
    CHECK(H5ESget_op_counter(set, &counter));
    printf("%zu %d %zu %zu %d\n", running, failed, count, errors, (int)counter);
    EXPECT(H5Iget_type(set) == H5I_EVENTSET);
    CHECK(H5ESclose(set));
    FAILS(H5ESwait(set, 0, &running, &failed));
    CHECK(H5ESclose(H5ES_NONE));
}

static void stacks(void)
{
    hid_t stack = CHECK(H5Ecreate_stack()), other = CHECK(H5Ecreate_stack());
    bool paused;
    CHECK(H5Epause_stack(stack));
    CHECK(H5Eis_paused(stack, &paused));
    SHOW(paused);
    CHECK(H5Epush2(stack, "f.c", "f", 1, H5E_ERR_CLS, H5E_IO, H5E_READERROR, "ignored"));
    CHECK(H5Eresume_stack(stack));
    FAILS(H5Eresume_stack(stack));
    CHECK(H5Epush2(other, "f.c", "f", 2, H5E_ERR_CLS, H5E_IO, H5E_READERROR, "kept"));
    CHECK(H5Eappend_stack(stack, other, true));
    SHOW(H5Eget_num(stack));
    SHOW(H5Iis_valid(other));
}

static void farewell(void *name)
{
    bool terminating;
    CHECK(H5is_library_terminating(&terminating));
    printf("%s, terminating %d\n", (char *)name, terminating);
}

int main(void)
{
    connectors();
    large_chunks();
    event_sets();
    stacks();
    CHECK(H5atclose(farewell, "given first"));
    CHECK(H5atclose(farewell, "given second"));
    CHECK(H5close());
    CHECK(H5atclose(farewell, "at exit"));
    return 0;
}
