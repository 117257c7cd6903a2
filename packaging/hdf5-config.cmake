# h5keel's answer to find_package(HDF5 CONFIG), with the targets and variables of HDF5's own package.
# CMake's FindHDF5 reads it too, and makes hdf5::hdf5 and its siblings from it.

# find_package keeps these policies from the project.
cmake_policy(VERSION 3.1...3.25)

get_filename_component(_h5keel_prefix "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)
include("${CMAKE_CURRENT_LIST_DIR}/installation.cmake")

set(HDF5_VERSION_STRING ${HDF5_VERSION})
set(HDF5_INCLUDE_DIR "${_h5keel_prefix}/include")
set(HDF5_INCLUDE_DIR_FORTRAN "${HDF5_INCLUDE_DIR}")
set(HDF5_INCLUDE_DIR_HL "${HDF5_INCLUDE_DIR}")
# HDF5 2.0 renamed these.
foreach(_h5keel_feature PARALLEL DEPRECATED_SYMBOLS)
  set(HDF5_ENABLE_${_h5keel_feature} ON)
  set(HDF5_PROVIDES_${_h5keel_feature} ON)
endforeach()
foreach(_h5keel_feature ENABLE_Z_LIB_SUPPORT PROVIDES_ZLIB_SUPPORT BUILD_HL_LIB PROVIDES_HL_LIB
        PARALLEL_FILTERED_WRITES PROVIDES_PARALLEL_FILTERED_WRITES LARGE_PARALLEL_IO PROVIDES_LARGE_PARALLEL_IO)
  set(HDF5_${_h5keel_feature} ON)
endforeach()

include("${CMAKE_CURRENT_LIST_DIR}/mpi.cmake")

# Defines the target for one component, if its library was installed.
macro(_h5keel_component component target library needs)
  set(_h5keel_file "${_h5keel_prefix}/lib/lib${library}.${_h5keel_suffix}")
  if(EXISTS "${_h5keel_file}")
    if(NOT TARGET ${target}-${_h5keel_kind})
      add_library(${target}-${_h5keel_kind} ${_h5keel_KIND} IMPORTED)
      set_target_properties(${target}-${_h5keel_kind} PROPERTIES
        IMPORTED_CONFIGURATIONS RELEASE IMPORTED_LOCATION "${_h5keel_file}" IMPORTED_LOCATION_RELEASE "${_h5keel_file}"
        INTERFACE_INCLUDE_DIRECTORIES "${HDF5_INCLUDE_DIR}" INTERFACE_LINK_LIBRARIES "${needs}")
    endif()
    string(TOUPPER "${component}" _h5keel_COMPONENT)
    set(HDF5_${_h5keel_COMPONENT}_${_h5keel_KIND}_LIBRARY ${target}-${_h5keel_kind})
    set(HDF5_${_h5keel_kind}_${component}_FOUND TRUE)
    set(HDF5_${_h5keel_kind}_FOUND TRUE)
    set(HDF5_${component}_FOUND TRUE)
  endif()
endmacro()

foreach(_h5keel_kind shared static)
  string(TOUPPER ${_h5keel_kind} _h5keel_KIND)
  if(_h5keel_kind STREQUAL "shared")
    set(_h5keel_suffix so)
    set(_h5keel_needs ${_h5keel_mpi})
  else()
    set(_h5keel_suffix a)
    set(_h5keel_needs ${_h5keel_mpi} pthread dl m)
  endif()
  _h5keel_component(C hdf5 h5keel "${_h5keel_needs}")
  _h5keel_component(HL hdf5_hl h5keel hdf5-${_h5keel_kind})
  _h5keel_component(Fortran hdf5_fortran h5keel_fortran hdf5-${_h5keel_kind})
  _h5keel_component(Fortran_HL hdf5_hl_fortran h5keel_fortran hdf5-${_h5keel_kind})
endforeach()
foreach(_h5keel_verb BUILD PROVIDES)
  set(HDF5_${_h5keel_verb}_FORTRAN ${HDF5_Fortran_FOUND})
  set(HDF5_${_h5keel_verb}_SHARED_LIBS ${HDF5_shared_FOUND})
  set(HDF5_${_h5keel_verb}_STATIC_LIBS ${HDF5_static_FOUND})
endforeach()

include("${CMAKE_CURRENT_LIST_DIR}/variables.cmake")

foreach(_h5keel_wanted IN LISTS ${CMAKE_FIND_PACKAGE_NAME}_FIND_COMPONENTS)
  if(${CMAKE_FIND_PACKAGE_NAME}_FIND_REQUIRED_${_h5keel_wanted} AND NOT HDF5_${_h5keel_wanted}_FOUND)
    set(${CMAKE_FIND_PACKAGE_NAME}_FOUND FALSE)
    set(${CMAKE_FIND_PACKAGE_NAME}_NOT_FOUND_MESSAGE "h5keel in ${_h5keel_prefix} has no component ${_h5keel_wanted}")
  endif()
endforeach()
