"""Writes files with stock HDF5, some just inside a limit and some past it or damaged, and prints a line for each:
its name, and the words that h5keel's refusal must hold, if there is to be one. The object to try is "x"."""

import re
import struct
import zlib
from pathlib import Path

import h5py
import numpy as np
from h5py import h5d, h5o, h5p, h5s, h5t


def lookup3(data):
    def rotated(word, bits):
        return (word << bits | word >> 32 - bits) % 2**32

    a = b = c = 0xDEADBEEF + len(data)
    for start in range(0, len(data), 12):
        words = struct.unpack("<3I", data[start : start + 12].ljust(12, b"\0"))
        a, b, c = ((old + new) % 2**32 for old, new in zip((a, b, c), words))
        for bits in (4, 6, 8, 16, 19, 4) if start + 12 < len(data) else ():
            a, b, c = b, (c + b) % 2**32, (a - c) % 2**32 ^ rotated(c, bits)
    for bits in (14, 11, 25, 16, 4, 14, 24):
        a, b, c = b, ((c ^ b) - rotated(b, bits)) % 2**32, a
    return b


def case(name, words, write, damage=None, libver="earliest"):
    """`damage` gets the file's bytes and what `write` returned, and may return an address for `words`."""
    with h5py.File(name, "w", libver=libver) as f:
        known = write(f)
    if damage:
        image = bytearray(Path(name).read_bytes())
        words = words.format(damage(image, known))
        Path(name).write_bytes(image)
    print(name, words)


def put(image, at, layout, *values):
    struct.pack_into("<" + layout, image, at, *values)


def seal(image, start, end):
    put(image, end, "I", lookup3(image[start:end]))


def nested(wrap, depth):
    datatype = h5t.STD_I8LE
    for _ in range(depth):
        datatype = wrap(datatype)
    return datatype


def arrays(depth):
    datatype = nested(lambda base: h5t.array_create(base, (1,)), depth)
    return lambda f: h5d.create(f.id, b"x", datatype, h5s.create_simple((1,)))


def chain(length):
    return ["x", *map(str, range(length))]


def soft_links(count):
    def write(f):
        names = chain(count)
        f.update({name: h5py.SoftLink(target) for name, target in zip(names, names[1:])})
        f[names[-1]] = [1]

    return write


def virtual(names, mappings=1):
    def write(f):
        for name, source in zip(names, names[1:]):
            plist, space = h5p.create(h5p.DATASET_CREATE), h5s.create_simple((1,))
            for _ in range(mappings):
                plist.set_virtual(space, b".", source.encode(), space)
            h5d.create(f.id, name.encode(), h5t.STD_I8LE, space, dcpl=plist)
        if names[-1] not in f:
            f[names[-1]] = np.ones(1, "i1")

    return write


def deep_groups(f):
    group = top = f.create_group("x")
    for _ in range(1000):
        group = group.create_group("g")
    group["top"] = top


def members(count):
    def write(f):
        group = f.create_group("x")
        group.update({f"link {number}": h5py.SoftLink("/") for number in range(count)})

    return write


def chunk(size, stored, **filters):
    return lambda f: f.create_dataset("x", (size,), "i1", chunks=(size,), **filters).id.write_direct_chunk((0,), stored)


def chunks(f):
    f.create_dataset("x", data=np.ones(100, "i1"), chunks=(1,))


def continued(f):
    f["x"] = [1]
    f["after"] = [1]
    f["x"].attrs["long"] = np.zeros(100)
    return h5o.get_info(f["x"].id).addr


def loop_continuation(image, header):
    message = image.index(b"\x10\0\x10\0\0\0\0\0", header)
    put(image, message + 8, "2Q", message, 24)
    return header


def lose_continuation(image, header):
    put(image, image.index(b"\x10\0\x10\0\0\0\0\0", header) + 8, "2Q", 2**40, 2**40)
    return 2**40


def loop_tree(node_type, key_size):
    def damage(image, _):
        root = image.index(b"TREE" + bytes([node_type, 1]))
        put(image, root + 24 + key_size, "Q", root)
        return root

    return damage


def deepen_tree(image, _):
    header = image.index(b"BTHD")
    put(image, header + 12, "H", 65)
    seal(image, header, header + 34)
    return header


def loop_heap(image, _):
    header, root = image.index(b"FRHP"), image.index(b"FHIB")
    (rows,) = struct.unpack_from("<H", image, header + 140)
    put(image, root + 17, "Q", root)
    seal(image, root, root + 17 + 32 * rows)
    return root


def lose_chunk(image, _):
    first_leaf = re.search(rb"TREE\x01\x00..\xff{8}", image, re.DOTALL).start()
    put(image, first_leaf + 48, "Q", 2**40)
    return 2**40


def contiguous(f):
    return f.create_dataset("x", data=[1]).id.get_offset()


def lose_contiguous(image, addr):
    put(image, image.index(struct.pack("<2BQ", 3, 1, addr)) + 2, "Q", 2**40)
    return 2**40


def one_long_value(f):
    members(500)(f)
    f["x/long"] = h5py.SoftLink("v" * 60_000)


def share_value(image, _):
    heap = image.index(b"HEAP", image.index(b"HEAP") + 1)
    offset = image.index(b"v" * 60_000) - struct.unpack_from("<Q", image, heap + 24)[0]
    entry = 0
    while (entry := image.find(b"\xff" * 8 + b"\2\0\0\0\0\0\0\0", entry + 1)) > 0:
        put(image, entry + 16, "I", offset)


def sequences(f):
    f.attrs["room"] = "r" * 32
    plist = h5p.create(h5p.DATASET_CREATE)
    plist.set_alloc_time(h5d.ALLOC_TIME_EARLY)
    return h5d.create(f.id, b"x", nested(h5t.vlen_create, 12), h5s.create_simple((1,)), dcpl=plist).get_offset()


def loop_sequences(image, element):
    """Each sequence holds 30 of itself."""
    heap = image.index(b"GCOL")
    slot = struct.pack("<IQI", 30, heap, 1)
    put(image, heap + 24, "Q480s16x", 480, slot * 30)
    put(image, element, "16s", slot)
    return heap


case("types_128", "", arrays(128))
case("types_129", "the nesting of a datatype is 129, past the limit of 128", arrays(129))
case("links_16", "", soft_links(16))
case("links_17", "too many links", soft_links(17))
case("nlinks_256", "", soft_links(256))
case("nlinks_257", "too many links", soft_links(257))
case("soft_loop", "too many links", lambda f: f.update(x=h5py.SoftLink("x")))
case("external_loop", "too many links", lambda f: f.update(x=h5py.ExternalLink("external_loop", "x")))
case("groups", "", deep_groups)
case("virtual_16", "", virtual(chain(16)))
case("virtual_17", "nested too deeply", virtual(chain(17)))
case("virtual_loop", "its own source", virtual(["x", "x"]))
case("virtual_fan", "the count of virtual datasets that one source leads through", virtual(chain(15), 10))

case("name_most", "", lambda f: f.update({"x/" + "n" * 2**20: [1]}), libver="latest")
case("name_more", "the length of a link's name", lambda f: f.update({"x/" + "n" * (2**20 + 1): [1]}), libver="latest")
case("shared_value", "its entries expand past the limit", one_long_value, share_value)

case("continuation_loop", "object header at address {} is damaged: it leads back", continued, loop_continuation)
case("chunk_tree_loop", "version 1 B-tree node at address {} is damaged", chunks, loop_tree(1, 24))
case("group_tree_loop", "group B-tree node at address {} is damaged", members(300), loop_tree(0, 8))
case("tree_depth", "B-tree header at address {} is damaged: its depth cannot be 65", members(9), deepen_tree, "latest")
case("heap_loop", "fractal heap direct block at address {} is damaged", members(90), loop_heap, "latest")
case("sequence_loop", "nested variable-length data at address {} is damaged", sequences, loop_sequences)
case("continuation_lost", "object header continuation at address {} is damaged", continued, lose_continuation)
case("chunk_lost", "chunk at address {} is damaged", chunks, lose_chunk)
case("contiguous_lost", "contiguous data at address {} is damaged", contiguous, lose_contiguous)

zeros = zlib.compress(bytes(2**23), 9)
case("deflate_best", "", chunk(2**23, zeros, compression=9))
case("deflate_more", "cannot inflate to 2147483648", chunk(2**31, zeros, compression=9))
case("deflate_spill", "failed to decode a chunk", chunk(100, zeros, compression=9))
case("shuffle_more", "cannot inflate to 2147483648", chunk(2**31, bytes(99), shuffle=True))

# An encoded dataspace whose blocks are bars that cross, and so cut each other into the square of their number.
bars = [bar for n in range(1, 500) for bar in ([n * n, 0, n * n, 2**20], [n, n * n, 2**20, n * n])]
extent = struct.pack("<3B5x2Q", 1, 2, 0, 2**21, 2**21)
selection = struct.pack("<2I8x2I", 2, 1, 2, len(bars)) + np.array(bars, "<u4").tobytes()
Path("space_crossed").write_bytes(struct.pack("<3BI", 1, 0, 8, len(extent)) + extent + selection)
print("space_crossed", "so irregular a selection")
