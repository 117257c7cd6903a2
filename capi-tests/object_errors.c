/* The outermost error record of failed group, link, object, attribute and reference calls. h5py picks its
 * exception by those codes. stock: 2 */
#include "check.h"

static herr_t print_outermost(unsigned depth, const H5E_error2_t *record, void *unused)
{
    char major[80], minor[80];
    if (depth > 0) return 0;
    CHECK(H5Eget_msg(record->maj_num, NULL, major, sizeof major));
    CHECK(H5Eget_msg(record->min_num, NULL, minor, sizeof minor));
    printf("    %s / %s\n", major, minor);
    return 0;
}

static void report(const char *call, int64_t result)
{
    hid_t stack = H5Eget_current_stack();
    printf("%.50s %s\n", call, result < 0 ? "fails" : result ? "is positive" : "is zero");
    H5Ewalk2(stack, H5E_WALK_DOWNWARD, print_outermost, NULL);
    H5Eclose_stack(stack);
}

#define TRY(call) report(#call, (call))
#define P H5P_DEFAULT
#define BY_NAME H5_INDEX_NAME, H5_ITER_INC

static herr_t refuse_link(hid_t group, const char *name, const H5L_info_t *info, void *data) { return -7; }
static herr_t refuse_object(hid_t start, const char *name, const H5O_info_t *info, void *data) { return -7; }
static herr_t refuse_attribute(hid_t object, const char *name, const H5A_info_t *info, void *data) { return -7; }

int main(void)
{
    H5L_info_t link;
    H5G_info_t group;
    H5G_stat_t stat;
    H5O_info_t object;
    H5O_info1_t older;
    H5A_info_t info;
    H5O_type_t kind;
    hobj_ref_t reference = 0;
    char text[32];
    hsize_t far = 50;
    hid_t file = CHECK(H5Fcreate("errors.h5", H5F_ACC_TRUNC, P, P)), scalar = H5Screate(H5S_SCALAR);
    hid_t type = H5Tcopy(H5T_NATIVE_INT), attribute = CHECK(H5Acreate2(file, "a", type, scalar, P, P));
    CHECK(H5Aclose(H5Acreate2(file, "b", type, scalar, P, P)));
    CHECK(H5Gclose(H5Gcreate2(file, "g", P, P, P)));
    CHECK(H5Tcommit2(file, "t", type, P, P, P));
    CHECK(H5Lcreate_soft("nowhere", file, "dangling", P, P));
    CHECK(H5Lcreate_soft("loop", file, "loop", P, P));
    CHECK(H5Lcreate_external("absent.h5", "/", file, "away", P, P));
    H5Eset_auto2(H5E_DEFAULT, NULL, NULL);

    TRY(H5Gcreate2(file, "g", P, P, P));
    TRY(H5Gcreate2(file, "x/y", P, P, P));
    TRY(H5Gopen2(file, "x", P));
    TRY(H5Gopen2(file, "t", P));
    TRY(H5Gget_info_by_name(file, "x", &group, P));
    TRY(H5Gget_info_by_idx(file, ".", BY_NAME, 50, &group, P));
    TRY(H5Gget_objinfo(file, "x", 1, &stat));
    TRY(H5Gget_objinfo(file, "dangling", 1, &stat));
    TRY(H5Gget_objinfo(file, "dangling", 0, &stat));
    TRY(H5Gget_objname_by_idx(file, 50, text, sizeof text));
    TRY(H5Gget_objtype_by_idx(file, 50));
    TRY(H5Gunlink(file, "x"));
    TRY(H5Gmove(file, "x", "y"));
    TRY(H5Glink(file, H5G_LINK_HARD, "x", "y"));
    TRY(H5Gget_linkval(file, "g", sizeof text, text));

    TRY(H5Lexists(file, "/", P));
    TRY(H5Lexists(file, ".", P));
    TRY(H5Lexists(file, "g/.", P));
    TRY(H5Lexists(file, "g/", P));
    TRY(H5Lexists(file, "x/y", P));
    TRY(H5Lexists(file, "t/y", P));
    TRY(H5Lexists(file, "dangling/y", P));
    TRY(H5Lexists(file, "away/y", P));
    TRY(H5Lcreate_soft("g", file, "g", P, P));
    TRY(H5Lcreate_hard(file, "x", file, "y", P, P));
    TRY(H5Lcreate_hard(file, "g", file, "t", P, P));
    TRY(H5Lcreate_external("f", "o", file, "g", P, P));
    TRY(H5Ldelete(file, "x", P));
    TRY(H5Ldelete(file, ".", P));
    TRY(H5Ldelete_by_idx(file, ".", BY_NAME, 50, P));
    TRY(H5Lmove(file, "x", file, "y", P, P));
    TRY(H5Lmove(file, "g", file, "t", P, P));
    TRY(H5Lmove(file, "g", file, "g", P, P));
    TRY(H5Lcopy(file, "x", file, "y", P, P));
    TRY(H5Lget_info(file, "x", &link, P));
    TRY(H5Lget_info(file, "/", &link, P));
    TRY(H5Lget_info_by_idx(file, ".", BY_NAME, 50, &link, P));
    TRY(H5Lget_val(file, "g", text, sizeof text, P));
    TRY(H5Lget_val_by_idx(file, ".", BY_NAME, 50, text, sizeof text, P));
    TRY(H5Lget_name_by_idx(file, ".", BY_NAME, 50, text, sizeof text, P));
    TRY(H5Lget_name_by_idx(file, ".", H5_INDEX_CRT_ORDER, H5_ITER_INC, 0, text, sizeof text, P));
    TRY(H5Literate(file, BY_NAME, NULL, refuse_link, NULL));
    TRY(H5Literate(file, BY_NAME, &far, refuse_link, NULL));
    TRY(H5Literate_by_name(file, "x", BY_NAME, NULL, refuse_link, NULL, P));
    TRY(H5Lvisit(file, BY_NAME, refuse_link, NULL));

    TRY(H5Oopen(file, "x", P));
    TRY(H5Oopen(file, "loop", P));
    TRY(H5Oopen(file, "away", P));
    TRY(H5Oopen_by_idx(file, ".", BY_NAME, 50, P));
    TRY(H5Oopen_by_addr(file, 1));
    TRY(H5Oexists_by_name(file, "x", P));
    TRY(H5Oexists_by_name(file, "x/y", P));
    TRY(H5Oexists_by_name(file, "dangling", P));
    TRY(H5Oexists_by_name(file, "away", P));
    TRY(H5Oexists_by_name(file, "loop", P));
    TRY(H5Oget_info_by_name2(file, "x", &older, H5O_INFO_BASIC, P));
    TRY(H5Oget_info_by_idx2(file, ".", BY_NAME, 50, &older, H5O_INFO_BASIC, P));
    TRY(H5Olink(type, file, "g", P, P));
    TRY(H5Ocopy(file, "x", file, "y", P, P));
    TRY(H5Ocopy(file, "g", file, "t", P, P));
    TRY(H5Oset_comment_by_name(file, "x", "c", P));
    TRY(H5Oget_comment_by_name(file, "x", text, sizeof text, P));
    TRY(H5Oget_info_by_name3(file, "x", &object, H5O_INFO_BASIC, P));
    TRY(H5Ovisit3(file, BY_NAME, refuse_object, NULL, H5O_INFO_BASIC));

    TRY(H5Acreate2(file, "a", type, scalar, P, P));
    TRY(H5Acreate_by_name(file, "x", "a", type, scalar, P, P, P));
    TRY(H5Aopen(file, "x", P));
    TRY(H5Aopen_by_name(file, "x", "a", P, P));
    TRY(H5Aopen_by_idx(file, ".", BY_NAME, 50, P, P));
    TRY(H5Aexists_by_name(file, "x", "a", P));
    CHECK(H5Awrite(attribute, type, &far));
    TRY(H5Aread(attribute, H5T_C_S1, text));
    TRY(H5Awrite(attribute, H5T_C_S1, text));
    TRY(H5Adelete(file, "x"));
    TRY(H5Adelete_by_name(file, ".", "x", P));
    TRY(H5Adelete_by_idx(file, ".", BY_NAME, 50, P));
    TRY(H5Arename(file, "x", "y"));
    TRY(H5Arename(file, "x", "x"));
    TRY(H5Arename(file, "a", "b"));
    TRY(H5Aget_info_by_name(file, ".", "x", &info, P));
    TRY(H5Aget_name_by_idx(file, ".", BY_NAME, 50, text, sizeof text, P));
    TRY(H5Aiterate2(file, BY_NAME, NULL, refuse_attribute, NULL));
    far = 2;
    TRY(H5Aiterate2(file, BY_NAME, &far, refuse_attribute, NULL));

    TRY(H5Topen2(file, "x", P));
    TRY(H5Topen2(file, "g", P));
    TRY(H5Tcommit2(file, "g", H5Tcopy(type), P, P, P));
    TRY(H5Tcommit2(file, "u", type, P, P, P));
    TRY(H5Tcommit2(file, "u", H5T_NATIVE_INT, P, P, P));

    TRY(H5Rcreate(&reference, file, "x", H5R_OBJECT, -1));
    TRY(H5Rdereference2(file, P, H5R_OBJECT, &reference));
    FAILS(H5Rdereference2(file, P, H5R_DATASET_REGION, (char[12]){0}));
    TRY(H5Rget_obj_type2(file, H5R_OBJECT, &reference, &kind));
    TRY(H5Rget_name(file, H5R_OBJECT, &reference, text, sizeof text));
    TRY(H5Rget_region(file, H5R_DATASET_REGION, (char[12]){0}));
    return 0;
}
