"""Print each macro, type, enumerator and function of HDF5's headers, and the header that first has it.

Usage: COMPILER -E -dD program.c | header_names.py
"""

import re
import sys
from pathlib import PurePath


def main():
    header = None
    names = {}
    for line in sys.stdin:
        if marker := re.match(r'# \d+ "(.*)"', line):
            path = PurePath(marker[1])
            header = path.name if path.name.startswith(("H5", "hdf5")) or path.parent.name == "h5keel" else None
        elif header is None:
            continue
        elif macro := re.match(r"#define (\w+)", line):
            names[macro[1]] = header
        elif macro := re.match(r"#undef (\w+)", line):
            names.pop(macro[1], None)
        else:
            for name in re.findall(r"\b(?:H5\w+|[Hh]\w+_t)\b", line):
                names.setdefault(name, header)
    for name, header in names.items():
        print(name, header)


main()
