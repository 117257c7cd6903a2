"""with_h5py.py describe|edit FILE...: use each file through h5py, and write what was seen or failed to FILE.txt."""

import hashlib
import os
import sys
from collections.abc import Callable, Iterator
from typing import Any

import h5py
import numpy as np

# Of a longer dataset, only this many rows at the start, in the middle and at the end are used.
ROWS = 1 << 20
MOST_EDITED = 40


def attempt(what: str, action: Callable[..., object], *arguments: object) -> None:
    """Messages differ between libraries. The kind of exception, which programs catch, must not."""
    try:
        print(f"{what}: {action(*arguments)!a}")
    except Exception as error:
        print(f"{what}: raises {type(error).__name__}")


def plain(value: Any, file: h5py.File) -> object:
    """A value without the padding of compounds or the addresses in references."""
    if isinstance(value, h5py.Reference):
        return next((path for path, item in everything(file) if item == file[value]), "unlinked") if value else None
    if not isinstance(value, np.ndarray | np.generic):
        return value
    if value.dtype.names:
        return [plain(value[name], file) for name in value.dtype.names]
    if value.dtype.hasobject:
        return [plain(item, file) for item in value.flat]
    return value.dtype, value.shape, hashlib.md5(value.tobytes()).hexdigest()


def pieces(dataset: h5py.Dataset) -> list[Any]:
    if not dataset.shape or len(dataset) <= ROWS:
        return [()]
    return [slice(start, start + ROWS) for start in (0, len(dataset) // 2, len(dataset) - ROWS)]


def walk(group: h5py.Group, path: str, seen: dict[Any, str]) -> Iterator[tuple[str, object]]:
    """Each link, with its object the first time that a hard link leads there, and otherwise with where it leads."""
    for name in group:
        link, below = group.get(name, getlink=True), f"{path}/{name}"
        if not isinstance(link, h5py.HardLink):
            yield below, link
        elif (first := seen.setdefault(h5py.h5o.get_info((item := group[name]).id).addr, below)) != below:
            yield below, first
        else:
            yield below, item
            if isinstance(item, h5py.Group):
                yield from walk(item, below, seen)


def everything(file: h5py.File) -> Iterator[tuple[str, object]]:
    yield "/", file["/"]
    yield from walk(file, "", {h5py.h5o.get_info(file["/"].id).addr: "/"})


def describe_object(path: str, item: Any, file: h5py.File) -> None:
    if isinstance(item, h5py.Dataset):
        for fact in "shape", "maxshape", "dtype", "chunks", "compression", "compression_opts", "shuffle", "fletcher32":
            attempt(f"{path} {fact}", getattr, item, fact)
        # h5py 3.7 crashes on the fill value of variable-length strings.
        attempt(f"{path} fill", lambda: item.dtype.hasobject or plain(item.fillvalue, file))
        attempt(f"{path} values", lambda: [plain(item[piece], file) for piece in pieces(item)])
    elif isinstance(item, h5py.Datatype):
        attempt(f"{path} names", getattr, item, "dtype")
    elif not isinstance(item, h5py.Group):
        attempt(f"{path} leads to {item!a}", lambda: type(file[path]).__name__)
        if isinstance(item, h5py.ExternalLink):
            attempt(f"{path} is followed", describe_behind, path, file)
        return
    for name in item.attrs:
        attempt(f"{path} @{name!a}", lambda name: plain(item.attrs[name], file), name)


def describe_behind(path: str, file: h5py.File) -> None:
    """All that an external link leads to. The objects are held while each is asked for its file, as h5py does unasked."""
    target = file[path]
    items = [(path, target), *(walk(target, path, {}) if isinstance(target, h5py.Group) else ())]
    for below, item in items:
        if isinstance(item, h5py.HLObject):
            attempt(f"{below} is in", lambda item: os.path.basename(item.file.filename), item)
            describe_object(below, item, file)


def describe(name: str) -> None:
    with h5py.File(name, "r") as file:
        print("user block", file.userblock_size)
        for path, item in everything(file):
            describe_object(path, item, file)


def reverse(dataset: h5py.Dataset) -> None:
    piece = pieces(dataset)[-1]
    values = dataset[piece]
    dataset[piece] = values[::-1] if dataset.shape else values


def edit_object(path: str, item: h5py.HLObject, turn: int) -> None:
    old = list(item.attrs)
    if old:
        attempt(f"{path} replace attribute", item.attrs.__setitem__, old[0], np.arange(3.0))
    if old[1:]:
        attempt(f"{path} delete attribute", item.attrs.__delitem__, old[-1])
    for number in range(1 if turn % 4 else 10):
        attempt(f"{path} add attribute", item.attrs.__setitem__, f"added {number}", f"é {turn}")
    if isinstance(item, h5py.Dataset):
        attempt(f"{path} reverse", reverse, item)
        if item.chunks:
            # One row stays: stock 1.10 does not record the loss of a dataset's only chunk, and later reads it again.
            for rows in len(item) * 2 // 3 or 1, min(len(item) + 5, item.maxshape[0] or sys.maxsize):
                attempt(f"{path} resize", item.resize, rows, 0)
    elif isinstance(item, h5py.Group):
        values = np.arange(turn, turn + 60).reshape(20, 3)
        attempt(f"{path} add", lambda: item.create_dataset("added", data=values, chunks=(7, 2), compression=1).shape)
        attempt(f"{path} link", item.__setitem__, "soft", h5py.SoftLink("added"))


def edit(name: str) -> None:
    with h5py.File(name, "r+") as file:
        items = [(path, item) for path, item in everything(file) if isinstance(item, h5py.HLObject)]
        items = items[:: -(-len(items) // MOST_EDITED)]
        # Copies come first, because stock 1.10 crashes as it copies an object with many string attributes.
        for turn, (path, item) in list(enumerate(items))[3::5]:
            attempt(f"{path} copy", file.copy, path, f"copied {turn}")
        for turn, (path, item) in enumerate(items):
            edit_object(path, item, turn)
        # Members come before their groups.
        for turn, (path, item) in reversed(list(enumerate(items))[1:]):
            if turn % 5 == 1:
                attempt(f"{path} move", file.move, path, f"moved {turn}")
            elif turn % 5 == 2:
                attempt(f"{path} link again", file.__setitem__, f"again {turn}", item)
            elif turn % 10 == 4:
                attempt(f"{path} delete", file.__delitem__, path)


def main(action: str, *names: str) -> None:
    """Each file has its own process, so that a crash in one leaves the others to be compared."""
    for name in names:
        with open(f"{name}.txt", "w", buffering=1, errors="backslashreplace") as sys.stdout:
            if not os.fork():
                attempt(action, {"describe": describe, "edit": edit}[action], name)
                os._exit(0)
            if status := os.wait()[1]:
                print("ended with", status)
    sys.stdout = sys.__stdout__


if __name__ == "__main__":
    main(*sys.argv[1:])
