# shellcheck shell=bash
# Sourced after harness.bash by the tests that compare our Fortran modules with stock's.

module_symbols() { nm -D --defined-only "$@" | grep -oE '\b__h5[a-z0-9_]*_MOD_[a-z][a-z0-9_]*' | LC_ALL=C sort -u; }

# shortfalls PREFIX STOCK-MODULES STOCK-LIBRARY...: the lines of compare_modules.py, and one for each absent symbol.
shortfalls() {
    local prefix=$1 modules=$2
    shift 2
    /usr/bin/python3 "$ROOT/tests/compare_modules.py" "$prefix/include" "$modules" >shortfalls
    module_symbols "$@" >stock-symbols
    (($(wc -l <stock-symbols) > 1000)) || fail "too few of stock's symbols were found"
    module_symbols "$prefix/lib/libh5keel_fortran.so" | LC_ALL=C comm -13 - stock-symbols |
        sed 's/.*_MOD_//; s/$/ symbol: missing/' >>shortfalls
    sed -E -f - shortfalls <<'END'
# Stock's own helpers and tables, which it leaves public and does not document.
/^(\w+_char_scalar_fix|h5dfill_c|hd5c2fstring|h5_fortran_string_\w+|h5free_string_array_memory_c) /d
/^((floating|integer|predef)_types(_len)?|h5open_num_obj) /d
# The subfiling driver is not built.
/^(h5fd_subfiling|h5fd_ioc|select_ioc|ioc_selection)_/d
# Stock has the wrong intent: it writes what it declares `in`, or reads what it declares `out`.
/ source: .* (h5aread_ckind_rank_.|h5pget_create_inter_group_f)\(/d
/ source: .* h5dfill_\w+\(.*buf:\w+\[1\]:in,/d
/ source: .* h5pget_file_image_f\(.*buf_ptr:c_ptr\[1\]:out,/d
END
}

shortfalls_from_1_10() {
    shortfalls "$1" "/usr/include/hdf5/$H5KEEL_TEST_MPI" \
        "$(gcc -print-file-name="libhdf5_${H5KEEL_TEST_MPI}_fortran.so")" \
        "$(gcc -print-file-name="libhdf5_${H5KEEL_TEST_MPI}hl_fortran.so")"
}
