"""Runs everyday habits on h5keel and on stock HDF5 2.2.0, in turns, and names those that cost too much."""

import argparse
import os
import re
import statistics
import subprocess
import tempfile
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from compare import print_table, shown
from measure import OURS, STOCKS, Figures, Peer

STOCK = STOCKS[0]
GROWTH, MOST_GROWTH = 10, 12
# The data of these cases grows as the square of their scale.
QUADRATIC_DATA = {"square"}
# The exit status of timeout(1) when the time has run out.
TIMED_OUT = 124
REFUSED = "refused"


class Limit(NamedTuple):
    """h5keel may take `factor` times what stock does, plus `slack`."""

    figure: str
    title: str
    factor: float
    slack: float
    unit: str


LIMITS = [Limit("seconds", "processor time", 1.5, 0.02, "s"), Limit("file_MB", "size", 3.5, 0.25, "MB")]


class RunFailed(Exception):
    """A run gave no figures. The message says why, in a few words."""


@dataclass
class Trial:
    """The turns that one library has had at one case and scale."""

    peer: Peer
    scale: float
    turns: list[Figures] = field(default_factory=list)
    failure: str = ""

    def least(self, figure: str) -> float | None:
        return None if self.failure else min(turn[figure] for turn in self.turns)


class Pair(NamedTuple):
    """A trial, and the one that it is judged by."""

    subject: Trial
    baseline: Trial

    def ratio(self, figure: str) -> float | None:
        top, bottom = self.subject.least(figure), self.baseline.least(figure)
        return top / bottom if top and bottom else None

    def exceeds(self, limit: Limit) -> bool:
        top, bottom = self.subject.least(limit.figure), self.baseline.least(limit.figure)
        return top is not None and bottom is not None and top > limit.factor * bottom + limit.slack


@dataclass
class Runner:
    turns: int
    ranks: int | None
    directory: Path
    timeout: float
    no_locks: bool

    def cases(self) -> list[str]:
        command = [f"{OURS.directory}/habits", "p_list" if self.ranks else "list"]
        return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.split()

    def run(self, peer: Peer, case: str, scale: float) -> Figures:
        # With --foreground an interrupt from the terminal still reaches the program.
        command = ["timeout", "--foreground", "--kill-after=10", str(self.timeout)]
        if self.ranks:
            command += [*Path(peer.directory, "launcher").read_text().split(), "-n", str(self.ranks)]
        if self.no_locks:
            command += ["env", "HDF5_USE_FILE_LOCKING=FALSE"]
        command += [f"{peer.directory}/habits", f"p_{case}" if self.ranks else case]
        with tempfile.TemporaryDirectory(prefix="habits-", dir=self.directory) as scratch:
            command += [f"{scratch}/habit.h5", str(scale)]
            ended = subprocess.run(
                command, check=False, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace"
            )
        figures = {name: float(value) for name, value in re.findall(r"(\w+)=(\d+(?:\.\d+)?)", ended.stdout)}
        if ended.returncode or "seconds" not in figures:
            raise RunFailed(self.explain(peer, ended))
        return figures

    def explain(self, peer: Peer, ended: subprocess.CompletedProcess[str]) -> str:
        stopped = re.search(r"(call failed|wrong value) at \S+:\d+", ended.stderr)
        if stopped and stopped[1] == "call failed" and peer == STOCK and self.ranks:
            # Stock cannot write variable-length data in parallel, nor filtered chunks independently.
            return REFUSED
        if stopped:
            return stopped[0]
        if ended.returncode == TIMED_OUT:
            return "timed out"
        return f"ended by signal {-ended.returncode}" if ended.returncode < 0 else f"exit status {ended.returncode}"

    def measure(self, case: str, pair: Pair) -> Pair:
        """Fills in both trials. Each goes first in every other turn, and has no more turns once it fails."""
        for turn in range(self.turns):
            for trial in reversed(pair) if turn % 2 else pair:
                try:
                    if not trial.failure:
                        trial.turns.append(self.run(trial.peer, case, trial.scale))
                except RunFailed as failure:
                    trial.failure = str(failure)
        return pair


def comparison_row(pair: Pair) -> dict[str, str]:
    ours, stock = pair
    return {
        "h5keel s": ours.failure or shown(ours.least("seconds"), 4),
        "Stock s": stock.failure or shown(stock.least("seconds"), 4),
        "Ratio": shown(pair.ratio("seconds")),
        "Wall ratio": shown(pair.ratio("wall_seconds")),
        "h5keel MB": shown(ours.least("file_MB"), 3),
        "Stock MB": shown(stock.least("file_MB"), 3),
        "Size ratio": shown(pair.ratio("file_MB")),
    }


def growth_row(pair: Pair) -> dict[str, str]:
    large, small = pair
    return {
        "Seconds": small.failure or shown(small.least("seconds"), 4),
        "Seconds, larger": large.failure or shown(large.least("seconds"), 4),
        "Time grows": shown(pair.ratio("seconds"), 1),
        "Peak MB": shown(small.least("peak_MB"), 1),
        "Peak MB, larger": shown(large.least("peak_MB"), 1),
        "Memory grows": shown(pair.ratio("peak_MB"), 1),
    }


def tabulate(runner: Runner, pairs: dict[str, Pair], row: Callable[[Pair], dict[str, str]]) -> None:
    """Measures the pairs, and prints the row of each as soon as it is known."""
    print_table({"Case": case} | row(runner.measure(case, pair)) for case, pair in pairs.items())
    print()


def print_cases(title: str, cases: Iterable[str]) -> None:
    print(f"- {title}: {', '.join(cases) or 'none'}")


def failed(pairs: dict[str, Pair]) -> Iterator[str]:
    return (case for case, pair in pairs.items() if any(trial.failure not in ("", REFUSED) for trial in pair))


def compare_with_stock(runner: Runner, cases: list[str], scale: float) -> dict[str, Pair]:
    pairs = {case: Pair(Trial(OURS, scale), Trial(STOCK, scale)) for case in cases}
    tabulate(runner, pairs, comparison_row)
    for figure, title in [("seconds", "processor time"), ("wall_seconds", "wall time"), ("file_MB", "size")]:
        if ratios := [ratio for pair in pairs.values() if (ratio := pair.ratio(figure))]:
            mean = statistics.geometric_mean(ratios)
            print(f"- Geometric mean of h5keel / stock in {title}: {mean:.2f} (cases: {len(ratios)})")
    for limit in LIMITS:
        title = f"Past {limit.factor} times stock's {limit.title} plus {limit.slack} {limit.unit}"
        print_cases(title, (case for case, pair in pairs.items() if pair.exceeds(limit)))
    if runner.ranks:
        print_cases("Refused by stock", (case for case, pair in pairs.items() if pair.baseline.failure == REFUSED))
    return pairs


def compare_with_larger(runner: Runner, cases: list[str], scale: float) -> dict[str, Pair]:
    factors = {case: GROWTH**0.5 if case in QUADRATIC_DATA else GROWTH for case in cases}
    pairs = {case: Pair(Trial(OURS, scale * factor), Trial(OURS, scale)) for case, factor in factors.items()}
    tabulate(runner, pairs, growth_row)
    for figure, title in [("seconds", "Processor time"), ("peak_MB", "Peak memory")]:
        steep = (case for case, pair in pairs.items() if (pair.ratio(figure) or 0) > MOST_GROWTH)
        print_cases(f"{title} grows more than {MOST_GROWTH} times", steep)
    return pairs


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="benches/run --habits", description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help="by default all of them")
    parser.add_argument("--list", action="store_true", help="only name the cases")
    parser.add_argument("--turns", type=int, default=3, help="show the least of this many runs (default: 3)")
    parser.add_argument("--ranks", type=int, help="use a parallel file, for the cases that are valid on one")
    parser.add_argument("--scale", type=float, default=1)
    parser.add_argument("--directory", type=Path, default="/dev/shm", help="where files go (default: /dev/shm)")
    parser.add_argument("--growth", action="store_true", help="compare with h5keel itself at ten times the data")
    parser.add_argument("--no-locks", action="store_true", help="set HDF5_USE_FILE_LOCKING=FALSE")
    parser.add_argument(
        "--timeout", type=float, default=60, help="seconds for one run (default: 60; with --ranks, at most 600)"
    )
    # benches/run gives this: the directory that has a directory of programs for each peer.
    parser.add_argument("--programs", type=Path, default=".", help=argparse.SUPPRESS)
    return parser


def main() -> None:
    parser = make_parser()
    options = parser.parse_intermixed_args()
    for name in ("turns", "ranks", "scale", "timeout"):
        if (number := getattr(options, name)) is not None and not number > 0:
            parser.error(f"--{name} must be above zero")
    if not (options.directory.is_dir() and os.access(options.directory, os.W_OK)):
        parser.error(f"{options.directory} is not a directory that can be written")
    runner = Runner(options.turns, options.ranks, options.directory.resolve(), options.timeout, options.no_locks)
    os.chdir(options.programs)

    known = runner.cases()
    if options.list:
        print(*known, sep="\n")
        return
    for case in set(options.cases) - set(known):
        parser.error(f"there is no {'parallel ' if options.ranks else ''}case {case!r}; --list names them")
    if not (options.growth or Path(STOCK.directory).exists()):
        parser.error("stock HDF5 2.2.0 is absent: run 'make setup', or set H5KEEL_STOCK2")
    compare = compare_with_larger if options.growth else compare_with_stock
    print_cases("Failed or timed out", failed(compare(runner, options.cases or known, options.scale)))


if __name__ == "__main__":
    main()
