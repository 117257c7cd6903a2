/* What every generated stub does before it returns its failure value. */
#include "hdf5.h"

void h5keel_unbuilt(const char *name);

void h5keel_unbuilt(const char *name)
{
    unsigned is_v2 = 1;
    H5E_auto1_t report1 = NULL;
    H5E_auto2_t report2 = NULL;
    void *data = NULL;

    /* Asked first, because these calls may clear the stack. */
    H5Eauto_is_v2(H5E_DEFAULT, &is_v2);
    if (is_v2)
        H5Eget_auto2(H5E_DEFAULT, &report2, &data);
    else
        H5Eget_auto1(&report1, &data);

    H5Eclear2(H5E_DEFAULT);
    H5Epush2(H5E_DEFAULT, __FILE__, name, __LINE__, H5E_ERR_CLS, H5E_FUNC, H5E_UNSUPPORTED,
             "%s is not built in h5keel", name);
    if (report2)
        report2(H5E_DEFAULT, data);
    else if (report1)
        report1(data);
}
