/* Registered conversion functions are initialised once, found for members and base types, and freed when removed. */
#include "datatypes.h"

static int live, initialised;

/* Turns the digit in an opaque type tagged "digit" into an int, and adds the background to it. */
static herr_t from_digit(hid_t src, hid_t dst, H5T_cdata_t *cdata, size_t count, size_t stride, size_t background_stride,
                         void *buffer, void *background, hid_t transfer)
{
    if (cdata->command == H5T_CONV_INIT) {
        char *tag = H5Tget_tag(src);
        int is_mine = !strcmp(tag, "digit") && H5Tequal(dst, H5T_NATIVE_INT) > 0;
        H5free_memory(tag);
        if (!is_mine) return -1;
        cdata->need_bkg = H5T_BKG_YES;
        cdata->priv = &live;
        live++, initialised++;
        return 0;
    }
    EXPECT(cdata->priv == &live);
    if (cdata->command == H5T_CONV_FREE) return live--, 0;
    while (count--) {
        int value = ((char *)buffer)[count * (stride ? stride : 1)] - '0', before = 0;
        if (value < 0 || value > 9) return -1;
        if (background)
            memcpy(&before, (char *)background + count * (background_stride ? background_stride : sizeof value),
                   sizeof before);
        value += before;
        memcpy((char *)buffer + count * (stride ? stride : sizeof value), &value, sizeof value);
    }
    return 0;
}

static herr_t negate(hid_t src, hid_t dst, H5T_cdata_t *cdata, size_t count, size_t stride, size_t background_stride,
                     void *buffer, void *background, hid_t transfer)
{
    for (size_t i = 0; cdata->command == H5T_CONV_CONV && i < count; i++) ((int *)buffer)[i] *= -1;
    return 0;
}

static void convert(const char *what, hid_t src, hid_t dst, size_t count, const char *digits)
{
    int buffer[4] = {0}, background[4] = {100, 200, 300, 400};
    memcpy(buffer, digits, strlen(digits));
    CHECK(H5Tconvert(src, dst, count, buffer, background, H5P_DEFAULT));
    printf("%s: %d %d %d %d\n", what, buffer[0], buffer[1], buffer[2], buffer[3]);
}

static int five_as(hid_t dst)
{
    int value = 5;
    CHECK(H5Tconvert(H5T_NATIVE_INT, dst, 1, &value, NULL, H5P_DEFAULT));
    return value;
}

int main(void)
{
    H5T_cdata_t *cdata;
    hid_t digit = copy(H5T_NATIVE_OPAQUE);
    int buffer[4] = {'x'};
    CHECK(H5Tset_tag(digit, "digit"));
    FAILS(H5Tconvert(digit, H5T_NATIVE_INT, 0, buffer, NULL, H5P_DEFAULT));
    CHECK(H5Tregister(H5T_PERS_SOFT, "digits", H5T_NATIVE_OPAQUE, H5T_STD_U8BE, from_digit));

    convert("plain", digit, H5T_NATIVE_INT, 4, "1234");
    convert("again", copy(digit), H5T_NATIVE_INT, 4, "5678");
    SHOW(initialised);
    hid_t narrow = with(with(compound(2), "d", 0, digit), "n", 1, H5T_NATIVE_CHAR);
    hid_t wide = with(with(compound(8), "n", 0, H5T_NATIVE_INT), "d", 4, H5T_NATIVE_INT);
    convert("member", narrow, wide, 2, "1A2B");
    hvl_t list = {3, "789"}, no_list = {0, NULL};
    CHECK(H5Tconvert(H5Tvlen_create(digit), H5Tvlen_create(H5T_NATIVE_INT), 1, &list, &no_list, H5P_DEFAULT));
    SHOW(((int *)list.p)[2]);
    free(list.p);
    FAILS(H5Tconvert(digit, H5T_NATIVE_INT, 1, buffer, NULL, H5P_DEFAULT));
    FAILS(H5Tconvert(H5T_NATIVE_OPAQUE, H5T_NATIVE_INT, 1, buffer, NULL, H5P_DEFAULT));
    SHOW(H5Tcompiler_conv(digit, H5T_NATIVE_INT));
    SHOW(H5Tcompiler_conv(H5T_NATIVE_INT, H5T_NATIVE_DOUBLE));
    SHOW(H5Tcompiler_conv(H5T_NATIVE_INT, H5T_IEEE_F64BE));
    SHOW(H5Tcompiler_conv(H5T_NATIVE_INT, H5T_NATIVE_INT));

    hid_t pairs[][2] = {{digit, H5T_NATIVE_INT}, {narrow, wide}, {wide, wide}, {H5T_NATIVE_INT, H5T_NATIVE_FLOAT}};
    for (size_t i = 0; i < COUNT(pairs); i++) {
        EXPECT(H5Tfind(pairs[i][0], pairs[i][1], &cdata));
        SHOW(cdata->need_bkg);
    }
    CHECK(H5Tunregister(H5T_PERS_HARD, "digits", -1, -1, NULL));
    CHECK(H5Tunregister(H5T_PERS_SOFT, "another", -1, -1, NULL));
    SHOW(live);
    CHECK(H5Tunregister(H5T_PERS_DONTCARE, NULL, -1, -1, from_digit));
    SHOW(live);
    FAILS(H5Tconvert(digit, H5T_NATIVE_INT, 0, buffer, NULL, H5P_DEFAULT));

    /* A soft function leaves native pairs alone. A hard one takes its pair and no other. */
    CHECK(H5Tregister(H5T_PERS_SOFT, "negate", H5T_NATIVE_INT, H5T_NATIVE_INT, negate));
    SHOW(five_as(H5T_NATIVE_UINT));
    SHOW(five_as(H5T_STD_I32BE));
    CHECK(H5Tunregister(H5T_PERS_SOFT, "negate", -1, -1, NULL));
    CHECK(H5Tregister(H5T_PERS_HARD, "negate", H5T_NATIVE_INT, H5T_NATIVE_UINT, negate));
    SHOW(five_as(H5T_NATIVE_UINT));
    SHOW(five_as(H5T_STD_I32BE));
    CHECK(H5Tunregister(H5T_PERS_HARD, "", H5T_NATIVE_INT, H5T_NATIVE_UINT, NULL));
    SHOW(five_as(H5T_NATIVE_UINT));

    FAILS(H5Tregister(H5T_PERS_DONTCARE, "negate", digit, H5T_NATIVE_INT, negate));
    FAILS(H5Tregister(H5T_PERS_SOFT, "", digit, H5T_NATIVE_INT, negate));
    FAILS(H5Tregister(H5T_PERS_SOFT, "negate", digit, H5T_NATIVE_INT, NULL));
    FAILS(H5Tregister(H5T_PERS_HARD, "digits", H5T_NATIVE_OPAQUE, H5T_NATIVE_INT, from_digit));
    return 0;
}
