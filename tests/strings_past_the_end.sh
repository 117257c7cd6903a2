#!/usr/bin/env bash
# Strings that are written after a flush lie inside the file. In a file whose superblock leaves them out, as release
# 0.1.0 could write it, `h5keel check` finds them, h5keel reads them, and any edit brings them back for stock.

# shellcheck source=tests/harness.bash
source "$(dirname "$0")/harness.bash"

on_stock() { /usr/bin/python3 -c "import h5py; $1"; }
on_h5keel() { "$H5KEEL_PREFIX/bin/h5keel" run /usr/bin/python3 -c "import h5py; $1"; }
read_all='assert list(h5py.File("names.h5")["names"][:]) == [b"first", b"second"]'

# Stock's oldest superblock has no checksum, and its end address is at offset 40.
written() {
    on_stock 'h5py.File("names.h5", "w").create_dataset("names", data=["a", "b"], dtype=h5py.string_dtype())'
    cp names.h5 before.h5
    on_h5keel 'h5py.File("names.h5", "r+")["names"][:] = ["first", "second"]'
    on_stock "$read_all"
    passes_check names.h5
}

# mended EDIT
mended() {
    written
    dd if=before.h5 of=names.h5 bs=8 skip=5 seek=5 count=1 conv=notrunc status=none
    exits_with 1 on_stock "$read_all"
    exits_with 1 "$H5KEEL_PREFIX/bin/h5keel" check names.h5
    on_h5keel "$read_all"
    on_h5keel "file = h5py.File('names.h5', 'r+'); $1; file.close()"
    on_stock "$read_all"
    passes_check names.h5
}

tally "written into storage that is there" written
tally "mended by an attribute" mended 'file.attrs["mended"] = 1'
tally "mended by an edit that leaves nothing" mended 'file.attrs["mended"] = 1; del file.attrs["mended"]'
summarize
