#!/usr/bin/env bash
# Builds with stand-ins for Cray's cc and ftn, which have no -show and find libraries only through modules and
# pkg-config. It has never been run on a Cray. It is among the large tests because it compiles the Fortran modules again.

export H5KEEL_TEST_MPI=mpich
# shellcheck source=tests/harness.bash
source "$(dirname "$0")/../harness.bash"
need_lmod
"${STOCK1_CC[@]}" -o verify "$ROOT/examples/verify.c"

# At a fixed path, so that a second run reuses the build.
cray=$ROOT/build/cray
mkdir -p "$cray/bin" "$cray/mpich"
ln -sfn "$(pkg-config --variable=includedir mpich)" "$cray/mpich/include"
mkdir -p "$cray/mpich/lib/pkgconfig"
ln -sf "$(pkg-config --variable=pcfiledir mpich)/mpich.pc" "$cray/mpich/lib/pkgconfig"

# stand_in NAME COMPILER PACKAGES
stand_in() {
    cat >"$cray/bin/$1" <<END
#!/bin/sh
case " \$* " in *" -show "* | *" --showme"*) echo "$1: unrecognized option" >&2 && exit 1 ;; esac
packages=\$(echo "$3" | tr : ' ' | xargs)
libraries=\${packages:+\$(pkg-config --libs \$packages)}
case " \$* " in *" -c "* | *" -E "* | " --version ") libraries= ;; esac
exec $(command -v "$2") \${packages:+\$(pkg-config --cflags \$packages)} "\$@" \$libraries
END
    chmod +x "$cray/bin/$1"
}
# shellcheck disable=SC2016 # The stand-ins expand these.
{
    stand_in cc mpicc.mpich '${PE_PKGCONFIG_LIBS:-}'
    stand_in ftn mpif90.mpich '${PE_FORTRAN_PKGCONFIG_LIBS:-}:${PE_PKGCONFIG_LIBS:-}'
}
export PATH=$cray/bin:$PATH CRAY_MPICH_DIR=$cray/mpich
MPICC=cc MPIFC=ftn

keel_make install PREFIX="$PWD/prefix"
if readelf -d prefix/lib/libh5keel.so prefix/bin/h5keel | grep -i 'NEEDED.*mpi'; then fail "cc linked MPI in"; fi
module use "$PWD/prefix/share/modulefiles"
module load h5keel
cc -o rows "$ROOT/examples/rows.c"
ftn -o columns "$ROOT/examples/columns.f90"
for program in rows columns; do
    H5KEEL_LOG=info "${MPIEXEC[@]}" -n 2 "./$program" "$program.h5" 1000 2>&1 | grep '^h5keel: '
    ./verify "$program.h5" 1000
done
