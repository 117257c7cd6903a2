# h5keel has the calls of every release from 1.8 on, so it answers a request for any up to its own.
include("${CMAKE_CURRENT_LIST_DIR}/installation.cmake")
set(PACKAGE_VERSION ${HDF5_VERSION})
if(NOT PACKAGE_FIND_VERSION VERSION_GREATER PACKAGE_VERSION)
  set(PACKAGE_VERSION_COMPATIBLE TRUE)
endif()
if(PACKAGE_FIND_VERSION VERSION_EQUAL PACKAGE_VERSION)
  set(PACKAGE_VERSION_EXACT TRUE)
endif()
