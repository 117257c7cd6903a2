/* Helpers for the programs about datatypes. */
#ifndef DATATYPES_H
#define DATATYPES_H

#include "check.h"

#define COUNT(array) (sizeof(array) / sizeof *(array))

struct named {
    const char *name;
    hid_t id;
};
#define NAMED(type) {#type, type}

static inline hid_t copy(hid_t type) { return CHECK(H5Tcopy(type)); }

static inline hid_t string(size_t size, H5T_str_t pad)
{
    hid_t type = copy(H5T_C_S1);
    CHECK(H5Tset_size(type, size));
    CHECK(H5Tset_strpad(type, pad));
    return type;
}

static inline hid_t array(hid_t base, hsize_t len) { return CHECK(H5Tarray_create2(base, 1, &len)); }

static inline hid_t with(hid_t compound, const char *name, size_t offset, hid_t member)
{
    CHECK(H5Tinsert(compound, name, offset, member));
    return compound;
}

static inline hid_t compound(size_t size) { return CHECK(H5Tcreate(H5T_COMPOUND, size)); }

/* Gives each letter of `names` the next of `values`. */
static inline hid_t enumeration(hid_t base, const char *names, const long long *values)
{
    hid_t type = CHECK(H5Tenum_create(base));
    for (; *names; names++) {
        long long value = *values++;
        CHECK(H5Tconvert(H5T_NATIVE_LLONG, base, 1, &value, NULL, H5P_DEFAULT));
        CHECK(H5Tenum_insert(type, (char[]){*names, 0}, &value));
    }
    return type;
}

/* `precision` bits at `offset`, with ones on both sides. */
static inline hid_t part_of(hid_t whole, size_t precision, size_t offset)
{
    hid_t type = copy(whole);
    CHECK(H5Tset_precision(type, precision));
    CHECK(H5Tset_offset(type, offset));
    CHECK(H5Tset_pad(type, H5T_PAD_ONE, H5T_PAD_ONE));
    return type;
}

/* An IEEE-like float in the fewest bytes. */
static inline hid_t small_float(hid_t wide, size_t exponent, size_t mantissa)
{
    hid_t type = copy(wide);
    CHECK(H5Tset_fields(type, exponent + mantissa, mantissa, exponent, 0, mantissa));
    CHECK(H5Tset_precision(type, 1 + exponent + mantissa));
    CHECK(H5Tset_size(type, (8 + exponent + mantissa) / 8));
    CHECK(H5Tset_ebias(type, (1u << (exponent - 1)) - 1));
    return type;
}

static inline void print_bytes(const void *bytes, size_t len)
{
    putchar(' ');
    for (size_t i = 0; i < len; i++) printf("%02x", ((const unsigned char *)bytes)[i]);
}

/* Prints, on one line, what every query says about a type. Error printing must be off. */
static inline void describe(hid_t type)
{
    size_t fields[5], size = H5Tget_size(type);
    H5T_pad_t low, high;
    hsize_t dims[H5S_MAX_RANK];
    H5T_class_t class = H5Tget_class(type);

    printf("(class %d size %zu order %d sign %d cset %d strpad %d variable %d holds", class, size, H5Tget_order(type),
           H5Tget_sign(type), H5Tget_cset(type), H5Tget_strpad(type), H5Tis_variable_str(type));
    for (H5T_class_t other = H5T_INTEGER; other <= H5T_ARRAY; other++)
        if (H5Tdetect_class(type, other) > 0) printf(" %d", other);
    /* Releases differ on whether a reference has bits. */
    if (class != H5T_REFERENCE && H5Tget_pad(type, &low, &high) >= 0)
        printf(" precision %zu offset %d pad %d %d", H5Tget_precision(type), H5Tget_offset(type), low, high);
    if (H5Tget_fields(type, fields, fields + 1, fields + 2, fields + 3, fields + 4) >= 0)
        printf(" fields %zu %zu %zu %zu %zu bias %zu norm %d inpad %d", fields[0], fields[1], fields[2], fields[3],
               fields[4], H5Tget_ebias(type), H5Tget_norm(type), H5Tget_inpad(type));
    char *text = H5Tget_tag(type);
    if (text) printf(" tag '%s'", text);
    H5free_memory(text);
    for (int i = 0, rank = H5Tget_array_dims2(type, dims); i < rank; i++) printf(" [%d]", (int)dims[i]);
    for (int i = 0; i < H5Tget_nmembers(type); i++) {
        unsigned char value[16];
        text = H5Tget_member_name(type, i);
        EXPECT(H5Tget_member_index(type, text) == i);
        printf(" %s", text);
        H5free_memory(text);
        if (class == H5T_ENUM) {
            CHECK(H5Tget_member_value(type, i, value));
            print_bytes(value, size);
        } else {
            hid_t member = CHECK(H5Tget_member_type(type, i));
            printf(" at %zu of class %d ", H5Tget_member_offset(type, i), H5Tget_member_class(type, i));
            describe(member);
            CHECK(H5Tclose(member));
        }
    }
    hid_t base = H5Tget_super(type);
    if (base >= 0) {
        printf(" of ");
        describe(base);
        CHECK(H5Tclose(base));
    }
    putchar(')');
}

/* Whether this is IEEE's 16-bit float, or is made of it. */
static inline int is_half(hid_t type)
{
    return H5Tget_precision(type) == 16 && H5Tget_ebias(type) == 15;
}

/* Prints a type, its native counterpart, and what its encoding decodes to. */
static inline void report(struct named type)
{
    size_t size = 0;
    CHECK(H5Tencode(type.id, NULL, &size));
    unsigned char *bytes = malloc(size);
    CHECK(H5Tencode(type.id, bytes, &size));
#if H5_VERS_MAJOR >= 2
    hid_t decoded = H5Tdecode2(bytes, size);
#else
    hid_t decoded = H5Tdecode(bytes);
#endif
    hid_t native = H5Tget_native_type(type.id, H5T_DIR_ASCEND);
    printf("%s ", type.name);
    describe(type.id);
    print_bytes(bytes, size);
    free(bytes);
    printf("\n  decodes equal: %d\n  native: ", H5Tequal(type.id, decoded));
    /* The native type of a 16-bit float depends on how stock was built: datatype_half.c checks ours. */
    if (native >= 0 && !is_half(type.id)) describe(native);
    putchar('\n');
}

#endif
