/* H5E: the error stack. Include hdf5.h instead. */

#define H5E_DEFAULT 0

typedef hid_t H5E_major_t;
typedef hid_t H5E_minor_t;
typedef enum H5E_type_t { H5E_MAJOR, H5E_MINOR } H5E_type_t;
typedef enum H5E_direction_t { H5E_WALK_UPWARD, H5E_WALK_DOWNWARD } H5E_direction_t;

typedef struct H5E_error1_t {
    H5E_major_t maj_num;
    H5E_minor_t min_num;
    const char *func_name, *file_name;
    unsigned line;
    const char *desc;
} H5E_error1_t;

typedef struct H5E_error2_t {
    hid_t cls_id, maj_num, min_num;
    unsigned line;
    const char *func_name, *file_name, *desc;
} H5E_error2_t;

typedef herr_t (*H5E_walk1_t)(int position, H5E_error1_t *error, void *data);
typedef herr_t (*H5E_walk2_t)(unsigned position, const H5E_error2_t *error, void *data);
typedef herr_t (*H5E_auto1_t)(void *data);
typedef herr_t (*H5E_auto2_t)(hid_t stack, void *data);

/* Failures between these two are not reported. A handler must be read back through the version of
 * the call that set it. */
#define H5E_BEGIN_TRY \
    { \
        unsigned h5keel_try_v2 = 1; \
        H5E_auto1_t h5keel_try_report1 = NULL; \
        H5E_auto2_t h5keel_try_report2 = NULL; \
        void *h5keel_try_data = NULL; \
        (void)H5Eauto_is_v2(H5E_DEFAULT, &h5keel_try_v2); \
        (void)(h5keel_try_v2 ? H5Eget_auto2(H5E_DEFAULT, &h5keel_try_report2, &h5keel_try_data) \
                             : H5Eget_auto1(&h5keel_try_report1, &h5keel_try_data)); \
        (void)(h5keel_try_v2 ? H5Eset_auto2(H5E_DEFAULT, NULL, NULL) : H5Eset_auto1(NULL, NULL));

#define H5E_END_TRY \
        (void)(h5keel_try_v2 ? H5Eset_auto2(H5E_DEFAULT, h5keel_try_report2, h5keel_try_data) \
                             : H5Eset_auto1(h5keel_try_report1, h5keel_try_data)); \
    }

#define H5Epush_sim(function, class_id, major, minor, text) \
    H5Epush2(H5E_DEFAULT, __FILE__, function, __LINE__, class_id, major, minor, text)
#define H5Epush_ret(function, class_id, major, minor, text, value) \
    do { H5Epush_sim(function, class_id, major, minor, text); return value; } while (0)
#define H5Epush_goto(function, class_id, major, minor, text, label) \
    do { H5Epush_sim(function, class_id, major, minor, text); goto label; } while (0)
