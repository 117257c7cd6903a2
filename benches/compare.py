"""Times the programs that benches/run built in the current directory, in turns, and prints a table of ratios."""

import argparse
import os
import re
import statistics
import subprocess
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

CASES = [
    "slab", "slab-independent", "particles", "particle-records", "field", "field-doubles",
    "field-chunks", "field-deflate", "append", "append-deflate", "interleaved", "many-datasets",
]  # fmt: skip
FILE = Path("bench.h5")


class Peer(NamedTuple):
    program: str
    tuned: bool = False

    def runs(self, case: str) -> bool:
        # PnetCDF has no filters, and takes more memory than the machine has on `interleaved`.
        return self.program != "pnetcdf" or not (case.endswith("deflate") or case == "interleaved")


OURS = Peer("h5keel")
STOCKS = [Peer("stock-2.2"), Peer("stock-2.2", tuned=True), Peer("stock-1.10", tuned=True)]
PNETCDF = Peer("pnetcdf")


def launch(peer: Peer, ranks: int, *arguments: str) -> dict[str, float]:
    """Runs a workload, and returns the figures that it prints."""
    launcher = Path(f"{peer.program}.launcher").read_text().split("\0")[:-1]
    command = [*launcher, "-n", str(ranks), f"./{peer.program}", *arguments]
    environment = os.environ | ({"H5LOAD_TUNED": "1"} if peer.tuned else {})
    printed = subprocess.run(command, env=environment, check=True, stdout=subprocess.PIPE, text=True).stdout
    return {name: float(value) for name, value in re.findall(r"(\w+)=([\d.]+)", printed)}


def measure(case: str, peers: list[Peer], options: argparse.Namespace) -> None:
    times: dict[tuple[Peer, str], list[float]] = defaultdict(list)
    memory: dict[str, float] = defaultdict(float)
    sizes: dict[Peer, int] = {}
    floors = []
    for _ in range(options.turns):
        for peer in peers:
            for way in ("write", "read"):
                figures = launch(peer, options.ranks, case, way, str(FILE), str(options.scale))
                times[peer, way].append(figures["seconds"])
                if peer == OURS:
                    memory[way] = max(memory[way], figures["extra_mib"])
            sizes[peer] = FILE.stat().st_size
            FILE.unlink()
        megabytes = str(max(figures["mb"], 1))
        floors.append(launch(Peer("floor"), options.ranks, str(FILE), megabytes, "fallocate")["seconds"])
        FILE.unlink()

    for way in ("write", "read"):
        ours = min(times[OURS, way])
        stock, pnetcdf = (
            min((min(times[p, way]) for p in group if p in peers), default=0) for group in (STOCKS, [PNETCDF])
        )
        stock_size = min((sizes[peer] for peer in STOCKS if peer in peers), default=0)
        writing = way == "write"
        cells = [
            case,
            way,
            f"{ours:.3f}",
            f"{statistics.median(times[OURS, way]):.3f}",
            f"{stock / ours:.2f}" if stock else "",
            f"{pnetcdf / ours:.2f}" if pnetcdf else "",
            f"{ours / min(floors):.2f}" if writing else "",
            f"{memory[way]:.0f}",
            f"{sizes[OURS] / stock_size:.3f}" if writing and stock_size else "",
        ]
        print("|", " | ".join(cells), "|", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(prog="benches/run", description=__doc__)
    parser.add_argument("cases", nargs="*", default=CASES, metavar="CASE")
    parser.add_argument("--turns", type=int, default=5)
    parser.add_argument("--ranks", type=int, default=2)
    parser.add_argument("--scale", type=float, default=1)
    parser.add_argument("--alone", action="store_true", help="compare with the floor only")
    options = parser.parse_args()
    peers = [OURS]
    for peer in [] if options.alone else [*STOCKS, PNETCDF]:
        if Path(f"{peer.program}.launcher").exists():
            peers.append(peer)
        else:
            print(f"{peer.program} is not installed, and is left out")
    print(
        "| Case | | Least s | Median s | Best stock / ours | PnetCDF / ours | Ours / floor | Extra MiB | Size / stock's |"
    )
    print("|---" * 9 + "|")
    for case in options.cases:
        measure(case, [peer for peer in peers if peer.runs(case)], options)


if __name__ == "__main__":
    main()
