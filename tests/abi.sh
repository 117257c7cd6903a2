#!/usr/bin/env bash
# Our headers and exports against stock's.

# shellcheck source=tests/harness.bash
source "$(dirname "$0")/harness.bash"
export LC_ALL=C
printf '#include <hdf5.h>\n#include <hdf5_hl.h>\n' >headers.c

exported() { nm -D --defined-only "$@" | awk 'NF == 3 { print $3 }' | sort -u; }

# Every constant, enumerator, structure layout, callback type and prototype that we declare is stock's.
declarations() {
    need_stock2
    # Stock declares subfiling only where it was built with it. capi-tests/drivers_refused.c uses our declarations.
    # The same goes for _Float16, and capi-tests/datatype_half.c.
    "${H5PCC[@]}" -E -dD headers.c | grep -viE 'H5\w*_(subfiling|ioc)|define H5_(HAVE|SIZEOF)__FLOAT16' >names
    /usr/bin/python3 "$ROOT/tests/describe_headers.py" names "${H5PCC[@]}" | sort >ours
    /usr/bin/python3 "$ROOT/tests/describe_headers.py" names "${STOCK2_CC[@]}" | sort >stock
    (($(wc -l <ours) > 1500)) || fail "too little was described"
    # Three error codes keep the names that 1.10 gave them.
    comm -23 ours stock | sed -E '/^H5E_(ATOM|BADATOM|LOGFAIL) /d' | tee differences
    [[ ! -s differences ]]
}

# The other direction: we have every macro, type, enumerator and function that stock's headers have.
completeness() {
    need_stock2
    "${STOCK2_CC[@]}" -E -dD headers.c | /usr/bin/python3 "$ROOT/tests/header_names.py" | sort -u >stock_names
    "${H5PCC[@]}" -E -dD headers.c | /usr/bin/python3 "$ROOT/tests/header_names.py" | sort -u >our_names
    (($(wc -l <stock_names) > 3000)) || fail "too few of stock's names were found"
    awk 'NR == FNR { ours[$1]; next } !($1 in ours)' our_names stock_names >absent
    awk '
        $1 ~ /^H5.*_H$/ { next }                                      # include guards
        $2 == "H5api_adpt.h" { next }                                 # how stock exports from its own libraries
        $2 == "H5pubconf.h" && $1 !~ /^H5_SIZEOF_[A-Z]/ { next }      # what stock found as it was configured
        $2 ~ /^H5(VLconnector(_passthru)?|VLnative|Mpublic)\.h$/ { next } # for the authors of connectors
        { print }' absent | tee missing
    [[ ! -s missing ]]
}

# An identifier's macro starts the library unless that is ready or closing, and names the variable itself.
opening_macros() {
    cat headers.c - >opening.c <<'EOF'
hbool_t H5_libinit_g, H5_libterm_g;
hid_t H5T_NATIVE_INT_g;
herr_t H5open(void) { H5T_NATIVE_INT_g++; return 0; }
int main(void) {
    if (H5T_NATIVE_INT != 1) return 1;
    H5_libterm_g = 1;
    if (H5T_NATIVE_INT != 1) return 2;
    H5_libterm_g = 0;
    H5_libinit_g = 1;
    return H5T_NATIVE_INT != 1 || &H5T_NATIVE_INT != &H5T_NATIVE_INT_g;
}
EOF
    "$MPICC" -Wall -Werror -I"$H5KEEL_PREFIX/include" -o opening opening.c
    ./opening
}

versioned_names() {
    need_stock2
    local choice
    { cat headers.c && awk '!/^#/ { print "means", $1, $8, $9 }' "$ROOT/abi/versions.txt"; } >versions.c
    for choice in H5_USE_{16,18,110,112,114,200}_API H5Oget_info_vers=2 H5Dopen_vers=1; do
        diff <("${H5PCC[@]}" -E "-D$choice" versions.c | grep ^means) <("${STOCK2_CC[@]}" -E "-D$choice" versions.c | grep ^means)
    done
}

exports() {
    exported "$H5KEEL_PREFIX/lib/libh5keel.so" >exports
    {
        sed -E '/^#/d; s/\(.*//; s/.*[ *]//' "$ROOT/abi/functions.txt"
        awk '!/^#/ { print $1 }' "$ROOT/abi/globals.txt"
    } | sort >listed
    # Equality also shows that no symbol has a version. The loader and stock's H5LT want the first two,
    # the h5keel command the next two, and programs that open stock by name the last.
    diff listed <(grep -vxE 'H5_lib_vers_info_g|HDfprintf|h5keel_tool|h5keel_unbuilt_names|dlsym' exports)
}

# The lists have every function and variable that stock both declares and exports.
stock_exports() {
    local library=$1
    shift
    "$@" -E headers.c | grep -oE '\bH5\w+' | sort -u >declared
    exported "$library" | sed 's/@.*//' | sort | comm -12 - declared >public
    (($(wc -l <public) > 800)) || fail "too few of stock's names were found"
    exported "$H5KEEL_PREFIX/lib/libh5keel.so" | comm -13 - public | tee missing
    [[ ! -s missing ]]
}

stock2_exports() {
    need_stock2
    stock_exports "$H5KEEL_STOCK2/lib/libhdf5.so" "${STOCK2_CC[@]}"
}

# Some filter plugins assign to these, as they may on stock.
writable_variables() {
    nm -D --defined-only "$H5KEEL_PREFIX/lib/libh5keel.so" | awk '$2 ~ /[BD]/ { print $3 }' | sort >writable
    awk '!/^#/ && !/ const / { print $1 }' "$ROOT/abi/globals.txt" | sort | comm -23 - writable | tee read_only
    [[ ! -s read_only ]]
}

# MPI's own header is not held to this.
dialects() {
    local mpi dialect header
    read -ra mpi < <("$MPICC" -show | grep -oE -- '-I\S+' | sed 's/-I/-isystem/' | xargs)
    local strict=(-fsyntax-only -pedantic -Wall -Wextra -Wundef -Werror "${mpi[@]}" -I"$H5KEEL_PREFIX/include")
    printf 'int main(void) { H5E_BEGIN_TRY { H5Sclose(H5T_NATIVE_CHAR); } H5E_END_TRY; return 0; }\n' | cat headers.c - >dialect.c
    for dialect in c89 c99 c17; do gcc -std=$dialect "${strict[@]}" dialect.c; done
    g++ -std=c++98 -Wno-long-long "${strict[@]}" -x c++ dialect.c
    g++ -std=c++20 "${strict[@]}" -x c++ dialect.c
    for header in "$H5KEEL_PREFIX"/include/H5*public.h; do gcc "${strict[@]}" -x c "$header"; done
}

tally "declarations equal stock 2.2.0's" declarations
tally "stock 2.2.0's names are declared" completeness
tally "identifiers call H5open" opening_macros
tally "versioned names map as in stock 2.2.0" versioned_names
tally "exports are the lists" exports
tally "variables are writable" writable_variables
tally "stock 1.10's names are exported" stock_exports "$(gcc -print-file-name="libhdf5_$H5KEEL_TEST_MPI.so")" "${STOCK1_CC[@]}"
tally "stock 2.2.0's names are exported" stock2_exports
tally "headers compile from C89 to C++20" dialects
summarize
