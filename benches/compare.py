"""Times h5keel against its peers, in turns, and prints a table of ratios."""

import argparse
import statistics
from collections.abc import Iterable, Iterator
from pathlib import Path

from measure import (
    BACKGROUND,
    BP5,
    CASES,
    EARLIER,
    FLOOR,
    OURS,
    PATTERNS,
    PNETCDF,
    STEPS,
    STOCKS,
    STORAGES,
    WAYS,
    Conditions,
    Peer,
    Results,
    least,
    ratio,
)


def shown(value: float | None, digits: int = 2) -> str:
    return "" if value is None else f"{value:.{digits}f}"


def times(results: Results, way: str, are_steps: bool) -> dict[str, str]:
    turns = results[OURS, way]
    sizes = [ratio(results, [OURS], peers, way, "size") for peers in (STOCKS[:1], STOCKS)] if way == "write" else []
    others = {"PnetCDF / h5keel": ([PNETCDF], [OURS]), "BP5 / h5keel": (BP5, [OURS])}
    if are_steps:
        others = {"h5keel / in the background": ([OURS], [BACKGROUND])}
    if (EARLIER, way) in results:
        others["Earlier / h5keel"] = ([EARLIER], [OURS])
    return {
        "Least s": shown(least(results, [OURS], way), 3),
        "Median s": shown(statistics.median(turn["seconds"] for turn in turns), 3),
        "Best stock / h5keel": shown(ratio(results, STOCKS, [OURS], way)),
        **{title: shown(ratio(results, above, below, way)) for title, (above, below) in others.items()},
        "h5keel / floor": shown(ratio(results, [OURS], [FLOOR], way)),
        "Extra MiB": shown(max(turn["extra_mib"] for turn in turns), 0),
        "Size / stock's, least": ", ".join(shown(size) for size in sizes if size),
    }


def counts(results: Results, way: str) -> dict[str, str]:
    def of(peers: list[Peer]) -> str:
        turns = [turn for peer in peers for turn in results.get((peer, way), [])]
        fewest = min(turns, key=lambda turn: turn["operations"], default=None)
        return f"{fewest['operations']:.0f} ({fewest['unaligned']:.0f})" if fewest else ""

    return {"Operations (unaligned)": of([OURS]), "Stock's fewest": of(STOCKS)}


def growth(small: Results, large: Results) -> dict[str, str]:
    def grown(peer: Peer, way: str) -> str:
        before, after = least(small, [peer], way), least(large, [peer], way)
        return shown(after / before if before and after else None, 1)

    return {
        "MB, larger": shown(least(large, [OURS], "write", "mb"), 0),
        "Write grows": grown(OURS, "write"),
        "Floor grows": grown(FLOOR, "write"),
        "Read grows": grown(OURS, "read"),
        "Extra MiB": shown(max(turn["extra_mib"] for way in WAYS for turn in large[OURS, way]), 0),
    }


def print_table(rows: Iterable[dict[str, str]]) -> None:
    for number, row in enumerate(rows):
        if number == 0:
            print("|", " | ".join(row), "|\n" + "|---" * len(row) + "|")
        print("|", " | ".join(row.values()), "|", flush=True)


def parse() -> argparse.Namespace:
    epilog = "With --habits as the first option, it runs the everyday habits instead, which have options of their own."
    parser = argparse.ArgumentParser(prog="benches/run", description=__doc__, epilog=epilog)
    parser.add_argument("cases", nargs="*", metavar="CASE", help="by default h5load's")
    parser.add_argument("--patterns", action="store_true", help=f"run {', '.join(PATTERNS)} instead")
    parser.add_argument("--steps", action="store_true", help=f"run {', '.join(STEPS)} instead")
    parser.add_argument("--turns", type=int, default=5)
    parser.add_argument("--ranks", type=int, default=2)
    parser.add_argument("--scale", type=float, default=1)
    parser.add_argument(
        "--storage", choices=STORAGES, default="cached", help="with sync and cold reads, or 1 ms a call"
    )
    parser.add_argument("--count", action="store_true", help="count file operations, at some cost in time")
    parser.add_argument("--stock-file", action="store_true", help="only read, from a file that stock wrote")
    parser.add_argument("--alone", action="store_true", help="compare with the floor only")
    parser.add_argument("--growth", action="store_true", help="compare with h5keel itself at ten times the scale")
    parser.add_argument("--chart", type=Path, help="where to draw the cases, if all of h5load's are compared")
    options = parser.parse_args()
    for case in set(options.cases) - {*CASES, *PATTERNS, *STEPS}:
        parser.error(f"there is no case {case!r}")
    return options


def main() -> None:
    options = parse()
    conditions = Conditions(
        options.turns, options.ranks, options.scale, options.storage, options.count, options.stock_file
    )
    names = options.cases or (PATTERNS if options.patterns else STEPS if options.steps else CASES)
    are_steps = set(names) <= set(STEPS)
    if options.growth:
        print_table({"Case": case} | growth(*conditions.measure_growth(case)) for case in names)
        return
    others = [] if options.stock_file else [BACKGROUND] if are_steps else [PNETCDF, *BP5]
    wanted = [OURS] if options.alone else [OURS, *STOCKS, *others]
    for absent in sorted({peer.directory for peer in wanted if not Path(peer.directory).exists()}):
        print(f"{absent} is not installed, and is left out")
    if Path(EARLIER.directory).exists():
        wanted.append(EARLIER)
    cases: dict[str, Results] = {}

    def rows() -> Iterator[dict[str, str]]:
        for case in names:
            peers = [peer for peer in wanted if Path(peer.directory).exists() and peer.runs(case)]
            results = cases[case] = conditions.measure(case, peers)
            for way in (way for way in WAYS if (OURS, way) in results):
                operations = counts(results, way) if options.count else {}
                yield {"Case": case, "": way} | times(results, way, are_steps) | operations

    print_table(rows())
    for way in WAYS:
        gains = [gain for results in cases.values() if (gain := ratio(results, BP5, [OURS], way))]
        if gains:
            print(f"BP5 / h5keel, to {way}: {statistics.geometric_mean(gains):.2f} by geometric mean")
    if options.chart and list(cases) == CASES and not options.alone:
        from chart import draw  # Only this needs Matplotlib, which a cluster may lack.

        draw(cases, options.chart)
        print(f"The chart is {options.chart}")


if __name__ == "__main__":
    main()
