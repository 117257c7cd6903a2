"""samples.py chunks|names DIRECTORY: what stock HDF5 finds in each file, an object to a line.

A line begins with the address of the object's header. `chunks` goes on with the number of chunks, and the address,
size, mask and offset of some; `names` with the names of the links, a slash, and of the attributes, in hexadecimal.
"""

import pathlib
import sys

import h5py


def chunks(item):
    if not isinstance(item, h5py.h5d.DatasetID) or item.get_create_plist().get_layout() != h5py.h5d.CHUNKED:
        return None
    count = item.get_num_chunks()
    # Each query walks the whole index.
    some = (item.get_chunk_info(i) for i in range(0, count, 1 + count // 40))
    return [count, *(n for c in some for n in (c.byte_offset, c.size, c.filter_mask, *c.chunk_offset))]


def names(item):
    links = list(item) if isinstance(item, h5py.h5g.GroupID) else []
    attributes = []
    h5py.h5a.iterate(item, attributes.append)
    return [*(name.hex() for name in sorted(links)), "/", *(name.hex() for name in sorted(attributes))]


describe = {"chunks": chunks, "names": names}[sys.argv[1]]
for path in sorted(pathlib.Path(sys.argv[2]).glob("*/*5")):
    try:
        file = h5py.File(path, "r")
    except OSError:
        continue
    print("file", path)
    paths = [b"/"]
    h5py.h5o.visit(file.id, paths.append)
    for item in (h5py.h5o.open(file.id, name) for name in paths):
        words = describe(item)
        if words is not None:
            print(h5py.h5o.get_info(item).addr, *words)
