"""Runs the workloads in turns. The current directory has a directory of programs for each peer."""

import math
import os
import re
import shutil
import subprocess
from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

CASES = [
    "slab", "slab-independent", "particles", "particle-records", "field", "field-doubles", "field-chunks",
    "field-deflate", "append", "append-deflate", "interleaved", "many-datasets",
]  # fmt: skip
PATTERNS = [
    "bytes", "big-endian", "compound", "four-d", "uneven", "points", "small-calls", "other-split", "independent-rows",
]  # fmt: skip
STEPS = ["boxes", "flushed-steps", "file-steps", "multi", "overlap", "overlap-deflate"]
WAYS = ("write", "read")
# A workload may write several files, or a directory.
OUTPUT = Path("output")
FILE = OUTPUT / "bench.h5"
STORAGES = {"cached": {}, "synced": {"METER_SYNC": "1"}, "slow": {"METER_DELAY_US": "1000"}}


class Pieces(NamedTuple):
    """One rank's part in a case of many small collective writes, at scale 1."""

    size: int
    calls: int
    in_a_file: int | None = None
    in_a_flush: int = 0


PIECES = {
    "many-datasets": Pieces(1 << 10, 5000),
    "flushed-steps": Pieces(512, 1600, in_a_flush=4),
    "file-steps": Pieces(256 << 10, 600, in_a_file=20),
    "multi": Pieces(800 << 10, 20),
}


class Peer(NamedTuple):
    directory: str
    tuned: bool = False
    background: bool = False

    def runs(self, case: str) -> bool:
        if self.background:
            return case in STEPS
        if self.directory in ("pnetcdf", "adios2") and (case.endswith("deflate") or case not in CASES):
            return False
        # PnetCDF takes more memory for this than the machine has.
        return (self.directory, case) != ("pnetcdf", "interleaved")


OURS, EARLIER, PNETCDF, FLOOR = Peer("h5keel"), Peer("earlier"), Peer("pnetcdf"), Peer("floor")
BACKGROUND = Peer("h5keel", background=True)
STOCKS = [Peer("stock-2.2"), Peer("stock-2.2", tuned=True), Peer("stock-1.10", tuned=True)]
BP5 = [Peer("adios2"), Peer("adios2", tuned=True)]

Figures = dict[str, float]
Results = dict[tuple[Peer, str], list[Figures]]


def output() -> list[Path]:
    return [path for path in OUTPUT.rglob("*") if path.is_file()]


def remove_output() -> None:
    shutil.rmtree(OUTPUT, ignore_errors=True)
    OUTPUT.mkdir()


@dataclass
class Conditions:
    turns: int
    ranks: int
    scale: float
    storage: str
    count: bool
    stock_file: bool

    def launch(self, peer: Peer, program: str, *arguments: str) -> Figures:
        """Runs a workload, and returns the figures that it prints, summed over its ranks."""
        variables = STORAGES[self.storage] | ({"H5LOAD_TUNED": "1"} if peer.tuned else {})
        if peer.background:
            variables["H5KEEL_BACKGROUND"] = "64MiB"
        if self.count or self.storage != "cached":
            variables["LD_PRELOAD"] = str(Path("metered_disk.so").resolve())
        command = [*Path(peer.directory, "launcher").read_text().split(), "-n", str(self.ranks), "env"]
        command += [
            *(f"{name}={value}" for name, value in variables.items()),
            f"{peer.directory}/{program}",
            *arguments,
        ]
        printed = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
        figures: Figures = defaultdict(float)
        for name, value in re.findall(r"(\w+)=([\d.]+)", printed):
            figures[name] += float(value)
        return figures

    def transfer(self, peer: Peer, case: str, way: str) -> Figures:
        if way == "write":
            remove_output()
        elif self.storage == "synced":
            for path in output():
                with path.open("rb") as file:
                    os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        program = "patterns" if case in PATTERNS else "picload" if case in STEPS else "h5load"
        figures = self.launch(peer, program, case, way, str(FILE), str(self.scale))
        return figures | {"size": sum(path.stat().st_size for path in output())}

    def floor(self, case: str, megabytes: float) -> Figures:
        if pieces := PIECES.get(case):
            calls = math.ceil(pieces.calls * self.scale)
            numbers = (pieces.size, calls, pieces.in_a_file or calls, pieces.in_a_flush)
            return self.launch(FLOOR, "piecewise_floor", str(FILE), *map(str, numbers))
        return self.launch(FLOOR, "floor", str(FILE), str(megabytes), "fallocate")

    def measure(self, case: str, peers: list[Peer]) -> Results:
        results: Results = defaultdict(list)
        if self.stock_file:
            self.transfer(next(peer for peer in STOCKS if peer in peers), case, "write")
        for turn in range(self.turns):
            # What ran just before decides how much of the free memory a virtual machine must first get back.
            first = turn % len(peers)
            for peer in peers[first:] + peers[:first]:
                for way in ["read"] if self.stock_file else WAYS:
                    results[peer, way].append(self.transfer(peer, case, way))
            if not self.stock_file:
                remove_output()
                results[FLOOR, "write"].append(self.floor(case, max(results[OURS, "write"][0]["mb"], 1)))
        remove_output()
        return dict(results)

    def measure_growth(self, case: str) -> list[Results]:
        """h5keel at this scale and at ten times that, in turns."""
        sizes: list[Results] = [defaultdict(list), defaultdict(list)]
        for _ in range(self.turns):
            for factor, results in zip((1, 10), sizes):
                for key, turns in replace(self, turns=1, scale=factor * self.scale).measure(case, [OURS]).items():
                    results[key] += turns
        return sizes


def least(results: Results, peers: list[Peer], way: str, figure: str = "seconds") -> float | None:
    """The least that any of the peers showed in any turn."""
    return min((turn[figure] for peer in peers for turn in results.get((peer, way), [])), default=None)


def ratio(results: Results, above: list[Peer], below: list[Peer], way: str, figure: str = "seconds") -> float | None:
    top, bottom = least(results, above, way, figure), least(results, below, way, figure)
    return top / bottom if top and bottom else None
