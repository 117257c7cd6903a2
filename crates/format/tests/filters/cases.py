"""Writes one-chunk datasets through stock's filters, each with the bytes that went in and those that come back."""

import ctypes
import sys

import h5py
import numpy as np
from h5py import h5d, h5p, h5s, h5t, h5z

STOCK = ctypes.CDLL(h5p.__file__)
RNG = np.random.default_rng(1)
FILE = h5py.File(sys.argv[1], "w")


def add(name, data, *filters, datatype=None, fill=None):
    datatype = datatype or h5t.py_create(data.dtype)
    creation = h5p.create(h5p.DATASET_CREATE)
    creation.set_chunk(data.shape)
    if isinstance(fill, str):
        STOCK.H5Pset_fill_value(ctypes.c_int64(creation.id), ctypes.c_int64(datatype.id), None)
    elif fill is not None:
        creation.set_fill_value(np.array(fill, data.dtype))
    for number, *values in filters:
        creation.set_filter(number, h5z.FLAG_OPTIONAL, tuple(value % 2**32 for value in values))
    dataset = h5d.create(FILE.id, f"{len(FILE)} {name}".encode(), datatype, h5s.create_simple(data.shape), creation)
    dataset.write(h5s.ALL, h5s.ALL, data, datatype)
    path = h5py.h5i.get_name(dataset)
    dataset.close()
    dataset, back = FILE[path], np.empty_like(data)
    dataset.id.read(h5s.ALL, h5s.ALL, back, datatype)
    dataset.attrs["raw"], dataset.attrs["back"] = (np.frombuffer(array.tobytes(), "u1") for array in (data, back))


def noise(count, size):
    return np.frombuffer(RNG.bytes(count * size), f"V{size}")


def narrowed(datatype, precision, offset):
    datatype = datatype.copy()
    datatype.set_precision(precision)
    datatype.set_offset(offset)
    return datatype


DEFLATE, SHUFFLE, FLETCHER, SZIP, NBIT, SCALE = (1, 4), (2,), (3,), 4, (5,), 6

for length in [*range(1, 70), 719, 720, 721, 722, 23041]:
    add("fletcher32", RNG.integers(0, 256, length, "u1"), FLETCHER)
    add("fletcher32 of ones", np.full(length, 255, "u1"), FLETCHER)
for size in 1, 2, 3, 4, 8, 16:
    add("shuffle", noise(700, size), SHUFFLE)
    add("shuffle of a checksum", noise(9, size), FLETCHER, SHUFFLE)
RAMP = np.arange(500.0)
for order in [DEFLATE], [SHUFFLE, DEFLATE, FLETCHER], [FLETCHER, SHUFFLE, DEFLATE], [DEFLATE, SHUFFLE, (400, 1)]:
    add("deflate", RAMP, *order)
    add("deflate of noise", noise(40, 8), *order)
add("a missing filter", RAMP, (400, 1), SHUFFLE, (401,), FLETCHER)

for kind in "u1", "<i2", ">i2", "<i4", "<f4", ">f8":
    for shape, per_block in ((300,), 8), ((40, 3), 16), ((5000,), 32), ((7, 50), 10):
        add("szip", (np.arange(np.prod(shape)) // 7).astype(kind).reshape(shape), (SZIP, 128 + 32 + 1, per_block))
add("szip of noise", RNG.integers(0, 256, 64, "u1"), (SZIP, 128 + 4 + 1, 8), FLETCHER)

NARROW = [narrowed(h5t.STD_I32LE, 17, 4), narrowed(h5t.STD_U16BE, 3, 9), narrowed(h5t.STD_I64BE, 61, 2)]
WIDE = h5t.STD_U64LE.copy()
WIDE.set_size(12)
RECORD = h5t.create(h5t.COMPOUND, 48)
for offset, member in (
    (0, NARROW[0]),
    (5, h5t.py_create("S11")),
    (16, h5t.IEEE_F64BE),
    (26, h5t.array_create(NARROW[1], (3,))),
):
    RECORD.insert(str(offset).encode(), offset, member)
for datatype in (
    *NARROW,
    narrowed(WIDE, 70, 11),
    h5t.array_create(RECORD, (2,)),
    RECORD,
    h5t.STD_I32LE,
    h5t.py_create("S3"),
):
    for count in 8, 33:
        add("nbit", noise(count, datatype.get_size()), NBIT, datatype=datatype)

for fill in None, 5, "undefined":
    for kind in "i1", "u1", "<i2", ">u2", ">i4", "<u4", "<i8", ">u8":
        low, high = np.iinfo(kind).min, np.iinfo(kind).max
        for values in [5] * 9, [0] * 9, [3, 5, 0, 4, 10], [low, high, 5], [low + 1, high - 1], [high - 99, high - 3, 5]:
            add("scale-offset", np.array(values, kind), (SCALE, 2, 0), fill=fill)
        for width in 6, 8:
            add("scale-offset of fixed width", np.array([low + 20, low + 50, 5], kind), (SCALE, 2, width), fill=fill)
    for kind in "<f4", ">f4", "<f8", ">f8":
        for digits in -1, 0, 2, 5:
            for values in np.append(RNG.normal(0, 300, 60), [0, 5, 5.001]), [2.5] * 3, [-1e30, 1e30]:
                add("scale-offset of floats", np.array(values, kind), (SCALE, 0, digits), fill=fill)
add("scale-offset and more", RAMP, (SCALE, 0, 1), DEFLATE, FLETCHER)
FILE.close()
