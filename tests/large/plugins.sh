#!/usr/bin/env bash
# Stock's filter plugins, as their makers built them, found through HDF5_PLUGIN_PATH: relinked and under the launcher,
# on one rank and on two. Debian's h5py, on stock HDF5, reads what each writes and writes what each reads.
#
#   H5KEEL_TEST_DEBIAN_PLUGINS  those of the packages hdf5-filter-plugin, hdf5-filter-plugin-blosc-serial,
#                               hdf5-filter-plugin-zfp-serial and bitshuffle. Default: where they install.
#   H5KEEL_TEST_HDF5PLUGIN      the directory "plugins" of the Python package hdf5plugin. Default: that of python3.

# shellcheck source=tests/harness.bash
source "$(dirname "$0")/../harness.bash"
"${H5PCC[@]}" -Wall -Werror -o relinked "$ROOT/tests/objects/plugins.c"
"${STOCK1_CC[@]}" -o prebuilt "$ROOT/tests/objects/plugins.c"
mkdir stand-in
ln -s "$H5KEEL_PREFIX/lib/libhdf5.so.103" stand-in/libhdf5_serial.so.103

debian=${H5KEEL_TEST_DEBIAN_PLUGINS:-/usr/lib/$(gcc -print-multiarch)/hdf5/serial/plugins}
wheel=${H5KEEL_TEST_HDF5PLUGIN:-$(python3 -c 'import hdf5plugin; print(hdf5plugin.PLUGIN_PATH)' 2>/dev/null || true)}
lz4=32004 zstd=32015,3 blosc=32001,0,0,0,0,5,1,1 bitshuffle=32008,0,2 zfp=32013,5 bzip2=307,9

# check DIRECTORY "LIBRARY..." FILTER...
check() {
    export HDF5_PLUGIN_PATH=$1
    local library ranks way stock=("${TIMEOUT[@]}" /usr/bin/python3 "$ROOT/tests/objects/plugins.py")
    for library in $2; do [[ -f $1/lib$library.so ]] || skip "lib$library.so is absent: see the head of $0"; done
    shift 2
    "${stock[@]}" write stock.h5 "$@"
    for ranks in 1 2; do
        for way in relinked prebuilt; do
            local program=("${MPIEXEC[@]}" -n "$ranks")
            [[ $way == relinked ]] || program+=("$H5KEEL_PREFIX/bin/h5keel" run)
            echo "$way on $ranks"
            "${program[@]}" "./$way" read stock.h5 "$@"
            "${program[@]}" "./$way" write ours.h5 "$@"
            "${stock[@]}" read ours.h5 "$@"
        done
    done
    # h5py as a prebuilt program, which loads its library long after the start.
    # Plugins that are told where h5py's library is find stock's there, or a stand-in.
    for way in PLUGINS_UNTOLD=1 PLUGINS_TOLD=1 "LD_LIBRARY_PATH=$PWD/stand-in"; do
        echo "h5py with $way"
        "$H5KEEL_PREFIX/bin/h5keel" run env "$way" "${stock[@]}" read stock.h5 "$@"
        "$H5KEEL_PREFIX/bin/h5keel" run env "$way" "${stock[@]}" write ours.h5 "$@"
        "${stock[@]}" read ours.h5 "$@"
    done
}

tally "Debian's LZ4, Blosc, bitshuffle, ZFP and bzip2" \
    check "$debian" "h5lz4 H5Zblosc h5bshuf h5zzfp h5bz2" $lz4 $blosc $bitshuffle $zfp $bzip2
tally "hdf5plugin's LZ4, Zstandard, Blosc, bitshuffle, ZFP and bzip2" \
    check "$wheel" "h5lz4 h5zstd h5blosc h5bshuf h5zfp h5bzip2" $lz4 $zstd $blosc $bitshuffle $zfp $bzip2
summarize
