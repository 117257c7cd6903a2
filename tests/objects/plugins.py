"""plugins.py write|read FILE [FILTER[,VALUE]...]...: what plugins.c does, through h5py.

"read" also checks that each chunk shrank, and that the filter has the parameters that it gets here.
"""

import ctypes
import os
import sys
from pathlib import Path

import h5py
import numpy as np

job, path, *filters = sys.argv[1:]
wanted = np.add.outer(np.arange(96), np.arange(128) // 8).astype("f4")

# As the hdf5plugin package does, tell its plugins where HDF5's functions are. Under the launcher they need not be told.
for library in Path(os.environ["HDF5_PLUGIN_PATH"]).glob("lib*.so"):
    if "PLUGINS_UNTOLD" not in os.environ and b"init_filter" in library.read_bytes():
        ctypes.CDLL(str(library)).init_filter(h5py.h5z.__file__.encode())


def create(file, name):
    number, *values = map(int, name.split(","))
    return file.create_dataset(name, data=wanted, chunks=(32, 64), compression=number, compression_opts=tuple(values))


def parameters(dataset):
    return dataset.id.get_create_plist().get_filter(0)[2]


with h5py.File(path, "w" if job == "write" else "r") as file, h5py.File("scratch.h5", "w") as scratch:
    for name in filters:
        dataset = create(file, name) if job == "write" else file[name]
        assert np.array_equal(dataset[()], wanted), name
        assert parameters(dataset) == parameters(create(scratch, name)), name
        for index in range(6):
            chunk = dataset.id.get_chunk_info(index)
            assert chunk.filter_mask == 0 and chunk.size < 32 * 64 * 4, name
