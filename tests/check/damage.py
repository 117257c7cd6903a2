"""damage.py H5KEEL CASE: has stock write files, damages them in known places, and holds `h5keel check` to naming those."""

import ctypes
import json
import re
import struct
import subprocess
import sys
from pathlib import Path

import h5py
import numpy as np

stock = ctypes.CDLL(h5py.h5f.__file__)
UNDEFINED = 2**64 - 1


def check(*arguments):
    done = subprocess.run([sys.argv[1], "check", "--json", *arguments], stdout=subprocess.PIPE, check=False)
    return done.returncode, [json.loads(line) for line in done.stdout.splitlines()]


def sound(path):
    status, [report] = check("--data", path)
    assert (status, report["status"], report["findings"]) == (0, "sound", []), report
    return Path(path).read_bytes()


def expect(cases):
    """Each case is a file's bytes, and the object, the address and some words of one of its findings. None is any."""
    for number, (image, *_) in enumerate(cases):
        Path(f"{number}.h5").write_bytes(image)
    status, reports = check("--data", *(f"{number}.h5" for number in range(len(cases))))
    assert status == 1
    for (_, name, address, words), report in zip(cases, reports, strict=True):
        damage = [finding for finding in report["findings"] if finding["severity"] == "damage"]
        assert report["status"] == "damaged" and any(
            name in (None, it["object"]) and address in (None, it["address"]) and words in it["message"]
            for it in damage
        ), (name, address, words, report)


def places(image, signature):
    found = [match.start() for match in re.finditer(re.escape(signature), image)]
    assert found, signature
    return found


def flipped(image, at):
    return image[:at] + bytes([image[at] ^ 0x10]) + image[at + 1 :]


def put(image, at, layout, *values):
    image = bytearray(image)
    struct.pack_into("<" + layout, image, at, *values)
    return bytes(image)


def sealed(image, start, length):
    """Gives a block the checksum of its changed bytes."""
    return put(image, start + length, "i", stock.H5_checksum_metadata(image[start:], ctypes.c_size_t(length), 0))


def header(item):
    return h5py.h5o.get_info(item.id).addr


def new_format():
    creation, access = h5py.h5p.create(h5py.h5p.FILE_CREATE), h5py.h5p.create(h5py.h5p.FILE_ACCESS)
    access.set_libver_bounds(h5py.h5f.LIBVER_LATEST, h5py.h5f.LIBVER_LATEST)
    creation.set_file_space_strategy(h5py.h5f.FSPACE_STRATEGY_FSM_AGGR, True, 1)
    assert stock.H5Pset_shared_mesg_nindexes(ctypes.c_int64(creation.id), 1) == 0
    assert stock.H5Pset_shared_mesg_index(ctypes.c_int64(creation.id), 0, 0x0808, 1) == 0
    with h5py.File(h5py.h5f.create(b"new.h5", fcpl=creation, fapl=access)) as f:
        f.create_dataset("fixed", data=np.arange(40), chunks=(4,), fletcher32=True)
        f.create_dataset("paged", (3000,), "i1", chunks=(1,))[2000] = 1
        f.create_dataset("growing", (2, 300), "i1", chunks=(1, 1), maxshape=(2, None))[...] = 1
        f.create_dataset("long", (140_000,), "i1", chunks=(1,), maxshape=(None,))[139_000] = 1
        f.create_dataset("tree", (12, 12), "i1", chunks=(1, 1), maxshape=(None, None))[...] = 1
        f.create_dataset("deflated", data=np.arange(400), chunks=(400,), compression=1)
        layout = h5py.VirtualLayout((40,), "i8")
        layout[:] = h5py.VirtualSource("the source", "fixed", (40,))
        f.create_virtual_dataset("virtual", layout)
        group = f.create_group("many", track_order=True)
        for number in range(70):
            group[f"link {number}"] = f["fixed"]
            f["tree"].attrs[f"attribute {number}"] = number
        f["tree"].attrs["huge"] = np.arange(2000)
    return sound("new.h5")


def checksums():
    image = new_format()
    cases = [(flipped(image, 30), None, 0, "checksum")]
    kinds = "OHDR OCHK BTHD BTIN BTLF FRHP FHIB FHDB FSHD FSSE FAHD FADB EAHD EAIB EASB EADB SMTB SMLI"
    for signature in kinds.encode().split():
        found = places(image, signature)
        # Past the fields that give a block's length.
        step = {b"OHDR": 30, b"FRHP": 20}.get(signature, 12)
        cases += [(flipped(image, at + step), None, at, "checksum") for at in {*found[:2], *found[-2:]}]
    with h5py.File("new.h5") as f:
        for name in ("fixed", "deflated"):
            chunk = f[name].id.get_chunk_info(0)
            cases.append((flipped(image, chunk.byte_offset + chunk.size - 2), f"/{name}", chunk.byte_offset, "chunk"))
        for name in ("paged", "long"):
            slot = places(image, struct.pack("<2Q", UNDEFINED, f[name].id.get_chunk_info(0).byte_offset))[0]
            cases.append((flipped(image, slot), f"/{name}", None, "page"))
    cases.append((flipped(image, places(image, b"the source")[0]), "/virtual", places(image, b"GCOL")[0], "checksum"))
    expect(cases)


def indexes():
    """Every checksum is right."""
    image = new_format()

    def in_leaf(record_type, size, change):
        start = places(image, b"BTLF\0" + bytes([record_type]))[0]
        length = next(n for n in range(6 + size, 2048, size) if sealed(image, start, n) == image)
        first, second = image[start + 6 :][:size], image[start + 6 + size :][:size]
        return sealed(put(image, start + 6, f"{2 * size}s", change(first, second)), start, length), start

    swapped = [in_leaf(kind, size, lambda a, b: b + a) for kind, size in ((5, 11), (6, 15), (8, 17), (10, 24))]
    expect(
        [(changed, None, start, "out of order") for changed, start in swapped]
        + [
            (in_leaf(5, 11, lambda a, b: a[:4] + b[4:] + b)[0], "/many", None, "a hash that is not its name's"),
            (in_leaf(6, 15, lambda a, b: a[:8] + b[8:] + b)[0], "/many", None, "other entries than the name index"),
        ]
    )


def old_format():
    with h5py.File("old.h5", "w") as f:
        f.create_dataset("chunked", data=np.arange(200), chunks=(1,))
        f["first"], f["second"] = np.arange(10), np.arange(10)
        f["again"] = f["first"]
        f["words"] = ["one", "two"]
        f["first"].attrs["units"] = "metres"
        for number in range(200):
            f[f"wide/{number:03}"] = h5py.SoftLink("/first")
    return sound("old.h5")


def rules():
    """The old format has no checksums, so only its rules can give damage away."""
    image = old_format()
    root, leaves = places(image, b"TREE\1\1")[0], places(image, b"TREE\1\0")
    group_leaf = next(at for at in places(image, b"TREE\0\0") if image[at + 16 : at + 24] != b"\xff" * 8)
    heap, symbols = places(image, b"GCOL")[0], places(image, b"SNOD")[-1]
    with h5py.File("old.h5") as f:
        first, second, words = (f[name].id.get_offset() for name in ("first", "second", "words"))
        shared, stored = header(f["first"]), image.index(struct.pack("<Q", second), header(f["second"]))
    units = places(image, struct.pack("<IQ", len("metres"), heap))[0]
    # A node's entries begin at 24, and have 32 bytes: a size, a mask, two coordinates and an address.
    expect(
        [
            (put(image, leaves[0] + 16, "Q", UNDEFINED), "/chunked", leaves[0], "right sibling"),
            (put(image, leaves[1] + 8, "Q", root), "/chunked", leaves[1], "left sibling"),
            (put(image, root + 16, "Q", leaves[0]), "/chunked", root, "right sibling"),
            (put(image, leaves[0] + 24 + 8, "Q", 199), "/chunked", leaves[0], "keys out of order"),
            (put(image, root + 24 + 32 + 8, "Q", 20), "/chunked", None, "outside the keys of the nodes above"),
            (put(image, root + 24 + 24, "Q", root), "/chunked", root, "level"),
            (put(image, leaves[0] + 24, "I", 3), "/chunked", None, "size cannot be 3"),
            (put(image, leaves[0] + 24 + 24, "Q", len(image) - 4), "/chunked", len(image) - 4, "passes the end"),
            (put(image, group_leaf + 16, "Q", root), "/wide", group_leaf, "right sibling"),
            (put(image, symbols + 8, "Q", 8), "/wide", symbols, "a search would miss"),
            (put(image, shared + 4, "I", 1), "/again", shared, "link count of 1, and 2 uses"),
            (
                put(image, stored, "Q", first + 8),
                "/second",
                first + 8,
                f"overlaps the data at address {first} of /again",
            ),
            (put(image, words + 16 + 12, "I", 99), "/words", heap, "element 1 cannot be read"),
            (put(image, units, "I", 999), "/again", None, "attribute units cannot be read"),
            (flipped(image, heap), "/words", heap, "signature"),
        ]
    )

    # One bad block hides only what lies behind it.
    Path("twice.h5").write_bytes(flipped(flipped(image, leaves[0]), symbols))
    _, [report] = check("twice.h5")
    assert [(it["object"], it["address"]) for it in report["findings"]] == [("/chunked", leaves[0]), ("/wide", symbols)]
    assert report["totals"]["chunks"] == 200 - struct.unpack_from("<H", image, leaves[0] + 6)[0]

    Path("leak.h5").write_bytes(put(image, shared + 4, "I", 3))
    status, [report] = check("leak.h5")
    assert (status, [it["severity"] for it in report["findings"]]) == (0, ["note"])


def halves():
    cuts = [image[: len(image) // 2] for image in (old_format(), new_format())]
    expect([(cut, None, len(cut), "truncated") for cut in cuts] + [(cuts[0], "/wide", None, "end of the file")])


def absent_filter():
    with h5py.File("lzf.h5", "w") as f:
        f.create_dataset("packed", data=np.zeros(4000), chunks=(1000,), compression="lzf")
    status, [report] = check("--data", "lzf.h5")
    [finding] = report["findings"]
    assert (status, finding["severity"], finding["object"]) == (0, "unchecked", "/packed")
    assert "filter 32000" in finding["message"]


def names():
    name = 'a\x1b[2J\n"\x9b\u202eé'
    with h5py.File("names.h5", "w", libver="latest") as f:
        places = header(f.create_group(name)), header(f.create_group(b"\xff"))
    image = Path("names.h5").read_bytes()
    image = flipped(flipped(image, places[0] + 30), places[1] + 30)
    expect([(image, f"/{name}", places[0], "checksum"), (image, "/\\xff", places[1], "checksum")])
    for options, lines in (([], 3), (["--json"], 1)):
        shown = subprocess.run([sys.argv[1], "check", "0.h5", *options], stdout=subprocess.PIPE, check=False).stdout
        assert shown.count(b"\n") == lines and shown.decode().replace("\n", "").isprintable(), shown


globals()[sys.argv[2]]()
