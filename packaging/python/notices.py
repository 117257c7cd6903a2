#!/usr/bin/env python3
"""Prints the licences of the crates that are compiled into the library and the command, for a binary package to carry."""

import json
import subprocess
from pathlib import Path


def cargo(*arguments: str) -> str:
    return subprocess.check_output(["cargo", *arguments, "--quiet", "--locked"], encoding="utf-8")


def notices() -> str:
    tree = cargo(
        "tree", "--package=h5keel", "--package=h5keel-launcher", "--edges=normal,no-proc-macro", "--prefix=none"
    )
    linked = {tuple(line.split()[:2]) for line in tree.splitlines()}
    host = subprocess.check_output(["rustc", "--print=host-tuple"], encoding="utf-8").strip()
    parts = ["h5keel holds code from Rust's standard library, which is under the MIT licence, and from these crates.\n"]
    for crate in json.loads(cargo("metadata", "--format-version=1", f"--filter-platform={host}"))["packages"]:
        if crate["source"] and (crate["name"], "v" + crate["version"]) in linked:
            parts.append(f"==== {crate['name']} {crate['version']}: {crate['license']}\n")
            for path in sorted(Path(crate["manifest_path"]).parent.rglob("*")):
                if path.is_file() and path.name.upper().startswith(("LICENSE", "COPYING", "NOTICE")):
                    parts.append(path.read_text(encoding="utf-8", errors="replace"))
    return "\n".join(parts)


if __name__ == "__main__":
    print(notices())
