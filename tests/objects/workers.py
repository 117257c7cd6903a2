"""Children of a process that writes with h5py: they read its file, write their own, and end in Python's usual ways."""

import multiprocessing
import os
import sys

import h5py

parent = h5py.File("parent.h5", "w")
parent.create_dataset("values", data=range(100), chunks=(10,), compression=1)


def work(number: int) -> int:
    with h5py.File("parent.h5", "r") as again, h5py.File(f"worker{number}.h5", "w") as own:
        own["sum"] = parent["values"][number] + again["values"][number]
    return number


with multiprocessing.get_context("fork").Pool(2) as pool:
    for done in pool.imap(work, range(4)):
        with h5py.File(f"worker{done}.h5", "r") as result:
            parent[f"sum {done}"] = result["sum"][()]

wait, go = os.pipe()
if not os.fork():
    os.close(go)
    os.read(wait, 1)
    sys.exit()
parent["last"] = 1
parent.close()
os.close(go)
assert os.wait()[1] == 0
