#!/usr/bin/env python3
"""backend.py PREFIX DIRECTORY: packs an installation as a wheel. pip also calls this, to build one from the source.

The wheel has no Python in it. It puts the command in an environment's `bin` and the installation in `opt/h5keel`,
where its libraries cannot hide those of a stock HDF5 in the environment's `lib`.
"""

import base64
import hashlib
import os
import platform
import re
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path
from typing import Dict, Iterator, Tuple

ROOT = Path(__file__).resolve().parents[2]
VERSION = re.findall(r'^version = "(.*)"', (ROOT / "Cargo.toml").read_text(encoding="utf-8"), re.MULTILINE)[0]
NAME = f"h5keel-{VERSION}"
METADATA = f"""Metadata-Version: 2.1
Name: h5keel
Version: {VERSION}
Summary: A parallel HDF5 library that C and Fortran simulation codes relink against or preload
License: MIT
"""


def platform_tag(prefix: Path) -> str:
    """Names the oldest glibc that has every symbol version which the installation asks for."""
    if any((prefix / "libexec/h5keel").iterdir()):
        return f"linux_{platform.machine()}"  # It links this machine's MPI.
    binaries = [prefix / "bin/h5keel", *prefix.glob("lib/*.so.*")]
    needs = subprocess.check_output(["readelf", "--version-info", *map(str, binaries)], encoding="utf-8")
    minor = max(17, *map(int, re.findall(r"Name: GLIBC_2\.(\d+)", needs)))
    # A pip from before 20.3 knows only the older name.
    policies = [f"manylinux_2_{minor}"] + ["manylinux2014"] * (minor == 17)
    return ".".join(f"{policy}_{platform.machine()}" for policy in policies)


def contents(prefix: Path) -> Iterator[Tuple[str, bytes, bool]]:
    """The path, the bytes and whether it is a program, for each file. A wheel cannot hold a link."""
    yield "scripts/h5keel", (prefix / "bin/h5keel").read_bytes(), True
    for path in sorted(prefix.rglob("*")):
        name = path.relative_to(prefix).as_posix()
        is_left_out = name.startswith(("share/modulefiles", "share/h5keel/manifest", "lib/h5keel/libh5keel.so."))
        if path.is_dir() or path.suffix == ".a" or is_left_out:
            continue
        # Only the linker reads libhdf5.so, and it takes a script. The loader needs libh5keel.so to be the library.
        is_alias = path.is_symlink() and path.name.startswith("libhdf5")
        data = f"INPUT({os.readlink(path)})\n".encode() if is_alias else path.read_bytes()
        yield f"data/opt/h5keel/{name}", data, name.startswith("bin/")


def pack(prefix: Path, directory: Path) -> str:
    tag = platform_tag(prefix)
    tags = "".join(f"Tag: py3-none-{one}\n" for one in tag.split("."))
    files: Dict[str, Tuple[bytes, bool]] = {
        f"{NAME}.data/{name}": (data, runs) for name, data, runs in contents(prefix)
    }
    about = f"{NAME}.dist-info"
    files[f"{about}/LICENSE"] = (ROOT / "LICENSE").read_bytes(), False
    files[f"{about}/METADATA"] = METADATA.encode(), False
    files[f"{about}/WHEEL"] = f"Wheel-Version: 1.0\nGenerator: h5keel\nRoot-Is-Purelib: false\n{tags}".encode(), False
    record = ""
    for name, (data, _) in files.items():
        digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=").decode()
        record += f"{name},sha256={digest},{len(data)}\n"
    files[f"{about}/RECORD"] = f"{record}{about}/RECORD,,\n".encode(), False

    wheel = f"{NAME}-py3-none-{tag}.whl"
    with zipfile.ZipFile(directory / wheel, "w") as archive:
        for name, (data, runs) in files.items():
            entry = zipfile.ZipInfo(name)
            entry.external_attr = (0o100755 if runs else 0o100644) << 16
            archive.writestr(entry, data, zipfile.ZIP_DEFLATED)
    return wheel


def build_wheel(wheel_directory: str, config_settings: object = None, metadata_directory: object = None) -> str:
    """For this machine. make takes PROFILE and API from the environment, and MPICC too if it is set."""
    with tempfile.TemporaryDirectory() as root:
        settings = [f"DESTDIR={root}", "PREFIX=/opt/h5keel", f"MPICC={os.environ.get('MPICC', '')}", "MPIFC="]
        subprocess.check_call(["make", "-C", str(ROOT), "install", "LDFLAGS=-Wl,--strip-debug", *settings])
        return pack(Path(root, "opt/h5keel"), Path(wheel_directory))


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    """The last commit."""
    archive = Path(sdist_directory, f"{NAME}.tar.gz").resolve()
    with tempfile.TemporaryDirectory() as scratch:
        about = Path(scratch, "PKG-INFO")
        about.write_text(METADATA, encoding="utf-8")
        options = [f"--prefix={NAME}/", f"--add-file={about}", f"--output={archive}"]
        subprocess.check_call(["git", "-C", str(ROOT), "archive", *options, "HEAD"])
    return archive.name


if __name__ == "__main__":
    print(Path(sys.argv[2], pack(Path(sys.argv[1]), Path(sys.argv[2]))))
