/* What was written through a filter reaches the file, even if the filter is unregistered before the file is closed. */
#include "unregistering.h"

int main(void)
{
    write_and_unregister(H5P_DEFAULT, H5Z_FLAG_MANDATORY, 0, 1);
    write_and_unregister(H5P_DEFAULT, H5Z_FLAG_OPTIONAL, 0, 1);
    return 0;
}
