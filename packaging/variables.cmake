# The variables that CMake's FindHDF5 documents, with what it gives for an HDF5 that has no CMake package: the paths of
# files and directories, MPI's included. Projects pass them to try_compile, to file commands and to other builds.

set(HDF5_IS_PARALLEL TRUE)
set(HDF5_DEFINITIONS "")
set(HDF5_LIBRARY_DIRS "${_h5keel_prefix}/lib")
set(HDF5_INCLUDE_DIRS "${HDF5_INCLUDE_DIR}" ${_h5keel_mpi_includes})

set(_h5keel_suffix so)
set(_h5keel_needs ${_h5keel_mpi_libraries})
if(HDF5_USE_STATIC_LIBRARIES AND HDF5_static_FOUND)
  set(_h5keel_suffix a)
  list(APPEND _h5keel_needs pthread dl m)
endif()

# Sets the variables of one language. The files have stock's names, which projects search these lists for.
macro(_h5keel_binding language wrapper library high_level)
  set(HDF5_${language}_COMPILER_EXECUTABLE "${_h5keel_prefix}/bin/${wrapper}")
  set(HDF5_${language}_DEFINITIONS "")
  set(HDF5_${language}_INCLUDE_DIRS ${HDF5_INCLUDE_DIRS})
  set(HDF5_${language}_HL_INCLUDE_DIRS ${HDF5_INCLUDE_DIRS})
  set(_h5keel_needs "${HDF5_LIBRARY_DIRS}/lib${library}.${_h5keel_suffix}" ${_h5keel_needs})
  set(HDF5_${language}_LIBRARIES ${_h5keel_needs})
  set(HDF5_${language}_HL_LIBRARIES "${HDF5_LIBRARY_DIRS}/lib${high_level}.${_h5keel_suffix}" ${_h5keel_needs})
endmacro()

_h5keel_binding(C h5pcc hdf5 hdf5_hl)
set(HDF5_LIBRARIES ${HDF5_C_LIBRARIES})
set(HDF5_HL_LIBRARIES ${HDF5_C_HL_LIBRARIES})
if(HDF5_Fortran_FOUND)
  _h5keel_binding(Fortran h5pfc hdf5_fortran hdf5_hl_fortran)
  # FindHDF5 lists the languages that it has been asked for in HDF5_LANGUAGE_BINDINGS.
  if("${HDF5_LANGUAGE_BINDINGS};${${CMAKE_FIND_PACKAGE_NAME}_FIND_COMPONENTS}" MATCHES "Fortran")
    set(HDF5_LIBRARIES ${HDF5_Fortran_LIBRARIES})
    set(HDF5_HL_LIBRARIES ${HDF5_Fortran_HL_LIBRARIES})
  endif()
endif()

# When FindHDF5 has read a package, it replaces these values with the names of targets, and leaves MPI's headers out.
# It has no hook after that, so each of its assignments is undone as it is made. Those of the project are left alone.
function(_h5keel_restore variable access value file)
  if(access MATCHES "MODIFIED" AND file MATCHES "/FindHDF5\\.cmake$" AND HDF5_FOUND AND DEFINED _h5keel_${variable})
    set(${variable} "${_h5keel_${variable}}" PARENT_SCOPE)
  endif()
endfunction()

foreach(_h5keel_variable INCLUDE_DIR INCLUDE_DIRS LIBRARIES HL_LIBRARIES
        C_LIBRARIES C_HL_LIBRARIES Fortran_LIBRARIES Fortran_HL_LIBRARIES)
  set(_h5keel_HDF5_${_h5keel_variable} ${HDF5_${_h5keel_variable}})
  variable_watch(HDF5_${_h5keel_variable} _h5keel_restore)
endforeach()
