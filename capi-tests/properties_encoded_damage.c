/* H5Pencode keeps to its buffer, and H5Pdecode refuses a damaged encoding or makes a sound list of it.
 * only: h5keel */
#include "cause.h"
#include "encoded_lists.h"

/* A false length can lead this far past the end, since H5Pdecode is not told where that is. */
enum { SLACK = 4 << 20 };

static unsigned char buffer[SLACK];

static void damage(hid_t list, int is_default)
{
    size_t size, again;
    unsigned char *bytes = encoded(list, &size);
    memset(buffer, 0, 4096), memcpy(buffer, bytes, size);
    for (size_t at = 0; at < size && !is_default; at++) {
        for (int change = 1; change < 256; change += 127) {
            hid_t copy;
            buffer[at] ^= change;
            H5E_BEGIN_TRY { copy = H5Pdecode(buffer); } H5E_END_TRY
            buffer[at] ^= change;
            char cause[2048] = "";
            H5Ewalk2(H5E_DEFAULT, H5E_WALK_DOWNWARD, cause_append, cause);
            EXPECT(!strstr(cause, "a fault in h5keel"));
            if (copy >= 0) free(encoded(copy, &again)), CHECK(H5Pclose(copy));
        }
    }
    again = size - 1, buffer[0] = 99;
    FAILS_WITH("nalloc", H5Pencode1(list, buffer, &again));
    EXPECT(again == size && buffer[0] == 99);
    free(bytes);
}

int main(void)
{
    size_t size;
    for_each_list(damage);
    FAILS_WITH("repeated", H5Pdecode("\0\15character_encoding\0\0character_encoding\0\0"));
    FAILS_WITH("shorter", H5Pdecode("\0\21external link prefix\0\2\377\377a"));
    FAILS_WITH("at most", H5Pdecode("\0\5fill_value\0\2\2\0\0\0\0\1\0\0\0"));

    hid_t dcpl = H5Pcreate(H5P_DATASET_CREATE), text = H5Tcopy(H5T_C_S1);
    CHECK(H5Pset_chunk(dcpl, 1, DIMS(0x500000003)));
    unsigned char *bytes = encoded(dcpl, &size);
    EXPECT(H5Pequal(dcpl, CHECK(H5Pdecode(bytes))) > 0);
    free(bytes);
    CHECK(H5Tset_size(text, H5T_VARIABLE)), CHECK(H5Pset_fill_value(dcpl, text, &(const char *){"word"}));
    FAILS_WITH("variable-length", H5Pencode1(dcpl, NULL, &size));
    return 0;
}
