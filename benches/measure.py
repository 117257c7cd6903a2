"""Runs the workloads in turns. The current directory has a directory of programs for each peer."""

import os
import re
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
WAYS = ("write", "read")
FILE = Path("bench.h5")
STORAGES = {"cached": {}, "synced": {"METER_SYNC": "1"}, "slow": {"METER_DELAY_US": "1000"}}


class Peer(NamedTuple):
    directory: str
    tuned: bool = False

    def runs(self, case: str) -> bool:
        # PnetCDF has no filters, and takes more memory than the machine has on `interleaved`.
        return self.directory != "pnetcdf" or not (case.endswith("deflate") or case in ["interleaved", *PATTERNS])


OURS, PNETCDF, FLOOR = Peer("h5keel"), Peer("pnetcdf"), Peer("floor")
STOCKS = [Peer("stock-2.2"), Peer("stock-2.2", tuned=True), Peer("stock-1.10", tuned=True)]

Figures = dict[str, float]
Results = dict[tuple[Peer, str], list[Figures]]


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
        if way == "read" and self.storage == "synced":
            with FILE.open("rb") as file:
                os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        figures = self.launch(peer, "patterns" if case in PATTERNS else "h5load", case, way, str(FILE), str(self.scale))
        return figures | {"size": FILE.stat().st_size}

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
                megabytes = max(results[OURS, "write"][0]["mb"], 1)
                results[FLOOR, "write"].append(self.launch(FLOOR, "floor", str(FILE), str(megabytes), "fallocate"))
        FILE.unlink()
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
