"""compressing.py PLAIN LATER: stock finds the same in the files of both directories, and then changes those of LATER."""

import sys
from pathlib import Path

import h5py
import numpy

SLACK = 32 << 10


def contents(file):
    found = {}

    def note(name, member):
        values = numpy.asarray(member[()]).tobytes() if isinstance(member, h5py.Dataset) else None
        chunks = member.id.get_num_chunks() if getattr(member, "chunks", None) else None
        found[name] = (values, chunks, dict(member.attrs))

    file.visititems(note)
    return found


def edit(_name, member):
    if getattr(member, "maxshape", None) == (None,):
        wanted = numpy.concatenate([member[: len(member) // 2], numpy.arange(9000)])
        member.resize((len(member) // 2,))
        member.resize(wanted.shape)
        member[-9000:] = wanted[-9000:]
        assert (member[:] == wanted).all(), member


plain, later = (sorted(Path(directory).iterdir()) for directory in sys.argv[1:])
assert plain and [path.name for path in plain] == [path.name for path in later], later
for first, second in zip(plain, later):
    assert second.stat().st_size <= first.stat().st_size + SLACK, (second, second.stat().st_size, first.stat().st_size)
    with h5py.File(first) as expected, h5py.File(second, "r+") as file:
        assert contents(file) == contents(expected), second
        file.visititems(edit)
