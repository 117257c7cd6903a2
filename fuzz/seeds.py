"""seeds.py DIRECTORY: write the first inputs of each target in DIRECTORY/TARGET, with whichever library h5py is on."""

import ctypes
import hashlib
import os
import struct
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from h5py import h5d, h5f, h5g, h5o, h5p, h5s, h5t, h5z

# A preloaded h5keel is among the global symbols. Stock HDF5 is reached only through the module that links it.
LIBRARY = ctypes.CDLL(None if hasattr(ctypes.CDLL(None), "H5open") else h5f.__file__)
CORPUS = Path(sys.argv[1]).resolve()
RAMP = np.arange(24, dtype="i2").reshape(4, 6)
POINT = np.dtype([("x", ">f4"), ("n", "u1", (2,)), ("name", "S3")])
COLOUR = h5py.enum_dtype({"red": 0, "green": 1}, basetype="i1")


def save(target: str, seed: bytes) -> None:
    (CORPUS / target).mkdir(parents=True, exist_ok=True)
    (CORPUS / target / hashlib.sha1(seed).hexdigest()).write_bytes(seed)


def call(name: str, plist: Any, *numbers: int) -> None:
    """For what h5py does not wrap."""
    assert getattr(LIBRARY, name)(ctypes.c_int64(plist.id), *map(ctypes.c_uint64, numbers)) >= 0, name


def chunked(**options: Any) -> Callable[[h5py.File], Any]:
    return lambda f: f.create_dataset("d", **{"data": RAMP, "chunks": (2, 3), **options})


def with_properties(change: Callable[[Any], Any], datatype: Any = h5t.STD_I16LE) -> Callable[[h5py.File], Any]:
    def write(f: h5py.File) -> None:
        plist = h5p.create(h5p.DATASET_CREATE)
        change(plist)
        dataset = h5d.create(f.id, b"d", datatype, h5s.create_simple(RAMP.shape), dcpl=plist)
        dataset.write(h5s.ALL, h5s.ALL, np.ones(RAMP.shape, dataset.dtype))

    return write


def sparse(length: int, maximum: int | None, *places: int) -> Callable[[h5py.File], Any]:
    def write(f: h5py.File) -> None:
        dataset = f.create_dataset("d", (length,), "i1", chunks=(1,), maxshape=(maximum,), fillvalue=7)
        for place in places:
            dataset[place] = 1

    return write


def links(count: int) -> Callable[[h5py.File], Any]:
    def write(f: h5py.File) -> None:
        group = f.create_group("g", track_order=count == 12)
        for number in range(count):
            group[f"link {number}"] = h5py.SoftLink("/g") if number % 5 == 0 else group
        group["far"] = h5py.ExternalLink("other.h5", "/there")
        h5o.set_comment(group.id, b"a comment")

    return write


def filtered_links(f: h5py.File) -> None:
    plist = h5p.create(h5p.GROUP_CREATE)
    call("H5Pset_deflate", plist, 1)
    plist.set_link_creation_order(h5p.CRT_ORDER_TRACKED)
    group = h5py.Group(h5g.create(f.id, b"g", gcpl=plist))
    for number in range(40):
        group[f"link {number}"] = h5py.SoftLink("/" + "g" * (4200 if number == 0 else 1))


def attributes(count: int, size: int) -> Callable[[h5py.File], Any]:
    def write(f: h5py.File) -> None:
        group = f.create_group("g", track_order=True)
        for number in range(count):
            group.attrs[f"a{number}"] = np.zeros(size if number == 0 else 1, "i1")

    return write


def types(f: h5py.File) -> None:
    f["point"] = POINT
    f.create_dataset("d", (2,), dtype=f["point"])[0] = (1, (2, 3), b"abc")
    f.attrs.create("named", np.zeros((), POINT), dtype=f["point"])
    f.attrs.create("colour", 1, dtype=COLOUR)
    f.attrs["empty"] = h5py.Empty("f2")


def heap_data(f: h5py.File) -> None:
    dataset = f.create_dataset("d", (2,), h5py.vlen_dtype("i2"))
    dataset[0], dataset[1] = [1, 2], [3]
    f.attrs["text"], f.attrs["object"], f.attrs["region"] = "words", dataset.ref, dataset.regionref[1:]


def virtual(f: h5py.File) -> None:
    f.create_dataset("s0", data=RAMP, maxshape=(None, 6))
    plist, endless = h5p.create(h5p.DATASET_CREATE), h5s.UNLIMITED
    ours, theirs = (h5s.create_simple((4, 6), (endless, 6)) for _ in range(2))
    ours.select_hyperslab((0, 0), (endless, 1), (8, 1), (4, 6))
    plist.set_virtual(ours, b".", b"s%b", h5s.create_simple((4, 6)))
    for count in (endless, 2):
        for space in (ours, theirs):
            space.select_hyperslab((1, 1), (count, 2), (2, 2))
        plist.set_virtual(ours, b".", b"s0", theirs)
    h5d.create(f.id, b"v", h5t.STD_I16LE, ours, dcpl=plist)


def narrow() -> Any:
    number, pair = h5t.STD_I16BE.copy(), h5t.create(h5t.COMPOUND, 8)
    number.set_precision(9)
    pair.insert(b"a", 0, h5t.array_create(number, (2,)))
    pair.insert(b"b", 4, h5t.py_create(np.dtype("S4")))
    return pair


CONTENTS: list[Callable[[h5py.File], Any]] = [
    types,
    heap_data,
    virtual,
    *map(links, (3, 12, 60)),
    filtered_links,
    attributes(3, 1),
    attributes(40, 1),
    attributes(9, 4200),
    chunked(chunks=None),
    chunked(chunks=(4, 6), compression=1),
    chunked(chunks=(1, 1)),
    chunked(shuffle=True, compression=6, fletcher32=True),
    chunked(maxshape=(None, 6), compression=1),
    chunked(maxshape=(4, None), fillvalue=3),
    chunked(maxshape=(None, None), chunks=(1, 1)),
    chunked(maxshape=(None, None), fletcher32=True),
    chunked(scaleoffset=0, fillvalue=2),
    chunked(scaleoffset=2, dtype="f4"),
    chunked(scaleoffset=1, dtype=">f8"),
    chunked(data=np.zeros((8, 16), "i4"), chunks=(8, 16), compression="szip"),
    sparse(1030, 1030, 1029),
    sparse(400, None, 0, 9, 399),
    sparse(140_000, None, 139_999),
    sparse(70, 70, *range(70)),
    with_properties(lambda plist: plist.set_layout(h5d.COMPACT)),
    with_properties(lambda plist: plist.set_external(b"raw", 0, 48)),
    with_properties(lambda plist: (plist.set_chunk((2, 3)), plist.set_alloc_time(h5d.ALLOC_TIME_EARLY))),
    with_properties(lambda plist: (plist.set_chunk((2, 3)), plist.set_filter(h5z.FILTER_NBIT)), narrow()),
]


def small_nodes(creation: Any) -> None:
    call("H5Pset_istore_k", creation, 2)
    call("H5Pset_sym_k", creation, 2, 2)


def sharing(creation: Any) -> None:
    creation.set_sizes(4, 4)
    creation.set_file_space_strategy(h5f.FSPACE_STRATEGY_FSM_AGGR, True, 1)
    call("H5Pset_shared_mesg_nindexes", creation, 1)
    call("H5Pset_shared_mesg_index", creation, 0, 0x182A, 1)


def messages(image: bytes, addr: int) -> Iterator[tuple[int, bytes]]:
    """Those in the first block of a header, with the header itself as type 255."""
    if image[addr] == 1:
        prefix, start, size = "<HH4x", addr + 16, int.from_bytes(image[addr + 8 : addr + 12], "little")
    else:
        flags = image[addr + 5]
        at = addr + 6 + 16 * bool(flags & 0x20) + 4 * bool(flags & 0x10)
        prefix, start = "<BH3x" if flags & 4 else "<BHx", at + (1 << (flags & 3))
        size = int.from_bytes(image[at:start], "little")
    end = start + size
    yield 255, image[addr : end + 4]
    while start + struct.calcsize(prefix) <= end:
        kind, size = struct.unpack_from(prefix, image, start)
        start += struct.calcsize(prefix) + size
        yield kind, image[start - size : start]


def save_chunk(dataset: h5py.Dataset) -> None:
    plist = dataset.id.get_create_plist()
    message = bytes([2, plist.get_nfilters()])
    for number, flags, values, _ in map(plist.get_filter, range(plist.get_nfilters())):
        message += struct.pack(f"<3H{len(values)}I", number, flags, len(values), *values)
    mask, stored = dataset.id.read_direct_chunk((0,) * dataset.ndim)
    size = int(np.prod(dataset.chunks)) * dataset.dtype.itemsize
    save("filters", struct.pack("<HBH", size, mask, len(message)) + message + stored)


def save_file(
    write: Callable[[h5py.File], Any], version: int, arrange: Callable[[Any], None], cache_image: bool = False
) -> None:
    creation, access = h5p.create(h5p.FILE_CREATE), h5p.create(h5p.FILE_ACCESS)
    arrange(creation)
    access.set_libver_bounds(version, h5f.LIBVER_LATEST)
    call("H5Pset_meta_block_size", access, 0)
    call("H5Pset_small_data_block_size", access, 0)
    if cache_image:
        configuration = ctypes.create_string_buffer(struct.pack("i??i", 1, True, False, -1))
        call("H5Pset_mdc_image_config", access, ctypes.addressof(configuration))
    with h5py.File(h5f.create(b"seed.h5", fcpl=creation, fapl=access)) as f:
        write(f)
    image = Path("seed.h5").read_bytes()
    save("file", image)
    save("indexes", image)
    save("headers", b"\0\xfe" + image[:512])
    if arrange is sharing or cache_image:
        return
    with h5py.File("seed.h5") as f:
        for member in [f["/"], *f.values()]:
            for kind, body in messages(image, h5o.get_info(member.id).addr):
                save("headers", bytes([0, kind]) + body[:512])
            if isinstance(member, h5py.Dataset) and member.id.get_create_plist().get_nfilters():
                save_chunk(member)


def save_values() -> None:
    dtypes = [POINT, COLOUR, "f2", ">f8", "g", "c8", ">i4", "u8", "S5", "V3", h5py.string_dtype(), h5py.ref_dtype]
    datatypes = [h5t.py_create(np.dtype(dtype), logical=True) for dtype in [*dtypes, h5py.regionref_dtype]]
    datatypes += [narrow(), h5t.STD_B16BE, h5t.UNIX_D32LE, h5t.vlen_create(h5t.vlen_create(h5t.STD_I8LE))]
    encoded = [datatype.encode()[2:] for datatype in datatypes]
    # A complex number and a reference of HDF5 1.12, which h5py may not have.
    encoded += [b"\x5b\1\0\0\x08\0\0\0" + h5t.IEEE_F32LE.encode()[2:], b"\x47\x12\0\0\x12\0\0\0"]
    for message in encoded:
        save("values", b"T\0" + bytes([len(message) % 256]) + message * 2 + bytes([2, 0, 0, 0] * 16))

    spaces = [h5s.create_simple((9, 9)) for _ in range(4)]
    spaces[1].select_elements([[1, 2], [3, 4]])
    spaces[2].select_hyperslab((0, 1), (h5s.UNLIMITED, 2), (3, 3), (2, 1))
    spaces[3].select_hyperslab((0, 1), (2, 2), (3, 3), (2, 1))
    spaces[3].select_hyperslab((1, 0), (1, 5), op=h5s.SELECT_OR)
    for whole in (space.encode() for space in spaces):
        selection = whole[7 + whole[3] :]
        save("values", b"S" + whole)
        save("values", b"V" + selection)
        save("values", b"R\3\1\x08" + bytes(8) + b"\1\0f" + struct.pack("<2I", len(selection), 0) + selection)
    save("values", b"V" + struct.pack("<2I2BI5H", 2, 3, 0, 2, 1, 2, 1, 2, 5, 6))
    for text in [
        "R\4\0\1a\1\0b",
        "X(5/9.0)*(x - 32) + -x*1e3",
        "EH5KEEL_ROUND_SIZE=4 MiB",
        "EH5KEEL_TIMEOUT=1.5s",
        'LH5T_COMPOUND { H5T_ARRAY { [2][3] H5T_VLEN { H5T_STD_I8LE } } "a" : 8; H5T_COMPLEX { H5T_IEEE_F32BE } "b"; }',
        'LH5T_ENUM { H5T_STD_U16BE; "red" 0; "green" -1; }',
        'LH5T_OPAQUE { OPQ_SIZE 4; OPQ_TAG "tag"; }',
        "LH5T_STRING { STRSIZE H5T_VARIABLE; STRPAD H5T_STR_NULLPAD; CSET H5T_CSET_UTF8; CTYPE H5T_C_S1; }",
    ]:
        save("values", text.encode())


with tempfile.TemporaryDirectory() as scratch:
    os.chdir(scratch)
    for content in CONTENTS:
        save_file(content, h5f.LIBVER_EARLIEST, small_nodes)
        save_file(content, h5f.LIBVER_LATEST, lambda _: None)
    for content in (types, attributes(12, 1), chunked(compression=1, fillvalue=1)):
        save_file(content, h5f.LIBVER_LATEST, sharing)
        save_file(content, h5f.LIBVER_LATEST, lambda _: None, cache_image=True)
    save_values()
