#!/usr/bin/env bash
# Stock HDF5 decodes the property lists that h5keel encodes, and h5keel decodes stock's, to equal lists.

# shellcheck source=tests/harness.bash
source "$(dirname "$0")/harness.bash"

cat >lists.c <<'END'
/* lists write|read: encodes each list to standard output, or compares it with the next encoding on standard input. */
#include "encoded_lists.h"

static void send(hid_t list, int is_default)
{
    size_t size;
    unsigned char *bytes = encoded(list, &size);
    (void)is_default;
    EXPECT(fwrite(&size, sizeof size, 1, stdout) && fwrite(bytes, size, 1, stdout));
    free(bytes);
}

static void receive(hid_t list, int is_default)
{
    static unsigned char bytes[1 << 16];
    size_t size;
    EXPECT(fread(&size, sizeof size, 1, stdin) && size < sizeof bytes && fread(bytes, size, 1, stdin));
    hid_t copy = CHECK(H5Pdecode(bytes)), class = H5Pget_class(list);
    EXPECT(H5Pequal(class, H5Pget_class(copy)) > 0);
    /* Some defaults of these are fractions, which each release of stock rounds in its own way. */
    if (is_default && (H5Pequal(class, H5P_FILE_ACCESS) > 0 || H5Pequal(class, H5P_DATASET_XFER) > 0)) return;
    if (H5Pequal(list, copy) <= 0) check_stop("differs", H5Pget_class_name(class), __FILE__, __LINE__);
}

int main(int argc, char **argv)
{
    for_each_list(argc == 2 && !strcmp(argv[1], "write") ? send : receive);
    return 0;
}
END

# both_ways STOCK H5KEEL...: the program on stock, and the command that runs it on h5keel.
both_ways() {
    "${TIMEOUT[@]}" "$1" write >stock.bytes
    "${TIMEOUT[@]}" "${@:2}" write >h5keel.bytes
    "${TIMEOUT[@]}" "${@:2}" read <stock.bytes
    "${TIMEOUT[@]}" "$1" read <h5keel.bytes
}

with_1_10() {
    "${STOCK1_CC[@]}" -Wall -Werror -I"$ROOT/capi-tests" -o old lists.c
    both_ways ./old "$H5KEEL_PREFIX/bin/h5keel" run ./old
    ! cmp -s stock.bytes h5keel.bytes || fail "both runs were on one library"
}

with_2_2() {
    need_stock2
    "${STOCK2_CC[@]}" -Wall -Werror -I"$ROOT/capi-tests" -o new lists.c
    "${H5PCC[@]}" -Wall -Werror -I"$ROOT/capi-tests" -o ours lists.c
    both_ways ./new ./ours
}

tally "stock 1.10" with_1_10
tally "stock 2.2.0" with_2_2
summarize
