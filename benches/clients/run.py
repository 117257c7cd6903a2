#!/usr/bin/python3
"""Times the output of WarpX and of openPMD-api: on stock HDF5, under h5keel's launcher, and on ADIOS2's BP5.

The clients are the conda environments `warpx` and `openpmd` under $CLIENTS_CACHE, with conda-forge's WarpX and its
openPMD-api for MPICH. The scripts in $H5KEEL_SHARED/clients install them.
"""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

HERE = Path(__file__).resolve().parent
CLIENTS = Path(os.environ.get("CLIENTS_CACHE", Path.home() / ".cache/h5keel-clients"))
SAME_CONTENT = Path(os.environ.get("H5KEEL_SHARED", HERE.parents[2] / "shared")) / "clients/same_content.py"
# Settings that the caller happens to have would change what is measured.
ENVIRONMENT = {name: value for name, value in os.environ.items() if not name.startswith(("H5KEEL_", "OPENPMD_"))}
ENVIRONMENT |= {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "PYTHONNOUSERSITE": "1"}


class Client(NamedTuple):
    title: str
    name: str
    ranks: int
    command: list[str]  # The back end's suffix replaces {}.
    seconds: str  # Finds the time in output in what the client prints.


class Way(NamedTuple):
    title: str
    suffix: str = "h5"
    launched: bool = False
    background: str = ""


WARPX = Client(
    "WarpX",
    "warpx",
    1,
    [f"{CLIENTS}/warpx/bin/warpx.3d", f"{HERE}/warpx_plasma.in", "output.openpmd_backend={}"],
    r"(?s)Incl\. Max.*?\nFlushFormatOpenPMD::WriteToFile\(\) +\d+ +(\S+)",
)
OPENPMD = Client(
    "openPMD-api, boxes of short runs",
    "openpmd",
    2,
    [f"{CLIENTS}/openpmd/bin/python", "-m", "mpi4py", f"{HERE}/openpmd_steps.py", "{}"],
    r"seconds in output: (\S+)",
)
ALIGNED = OPENPMD._replace(
    title="openPMD-api, boxes of one run", command=[*OPENPMD.command, "--cells", "64", "64", "128"]
)
STOCK, OURS = Way("Stock HDF5"), Way("h5keel", launched=True)
BACKGROUND, BP5 = Way("h5keel, `H5KEEL_BACKGROUND=64MiB`", launched=True, background="64MiB"), Way("BP5", "bp5")
WAYS = [STOCK, OURS, BACKGROUND, BP5]


def run(client: Client, way: Way, launcher: Path, directory: Path, report: Path | None = None) -> float:
    """Runs a client in a new directory, and returns its seconds in output."""
    command = [word.replace("{}", way.suffix) for word in client.command]
    settings = {"H5KEEL_BACKGROUND": way.background} if way.background else {}
    if way.launched:
        command = [str(launcher), "run", *command]
        settings["H5KEEL_LOG"] = "info"
    if report:
        settings["H5KEEL_REPORT"] = str(report)
    if client.ranks > 1:
        command = [f"{CLIENTS}/{client.name}/bin/mpiexec", "-n", str(client.ranks), *command]
    directory.mkdir()
    done = subprocess.run(
        ["timeout", "-k", "5", "120", *command],
        cwd=directory,
        env=ENVIRONMENT | settings,
        capture_output=True,
        text=True,
    )
    seconds = re.search(client.seconds, done.stdout)
    if done.returncode or not seconds:
        sys.exit(f"{client.title} failed on {way.title}:\n{done.stdout[-2000:]}{done.stderr}")
    files = list(directory.rglob(f"*.{way.suffix}"))
    logged = "\n".join(line for line in done.stderr.splitlines() if line.startswith("h5keel"))
    if not files or any((file.name in logged) != way.launched for file in files):
        sys.exit(f"{client.title}'s files were not written by {way.title}:\n{done.stderr}")
    return float(seconds[1])


def versions(client: Client) -> str:
    records = (json.loads(path.read_text()) for path in (CLIENTS / client.name / "conda-meta").glob("*.json"))
    found = {record["name"]: record["version"] for record in records}
    names = ("warpx", "openpmd-api", "hdf5", "libadios2", "mpich")
    return ", ".join(f"{name} {found[name]}" for name in names if name in found)


def measure(client: Client, launcher: Path, turns: int, scratch: Path) -> str:
    """Returns the client's rows of the table. The first turn's files are compared."""
    times: dict[Way, list[float]] = defaultdict(list)
    sizes: dict[Way, str] = {}
    directory, kept = scratch / "output", scratch / "stock"
    for turn in range(turns):
        for way in WAYS[turn % len(WAYS) :] + WAYS[: turn % len(WAYS)]:
            times[way].append(run(client, way, launcher, directory))
            steps = len(list(directory.rglob(f"*.{way.suffix}")))
            size = sum(path.stat().st_size for path in directory.rglob("*") if path.is_file())
            sizes[way] = f"{steps} × {size / steps / 1e6:.1f}"
            if turn == 0 and way == STOCK:
                directory.rename(kept)
                continue
            if turn == 0 and way.launched:
                subprocess.run([SAME_CONTENT, kept, directory], check=True, stdout=sys.stderr)
            shutil.rmtree(directory)
        shutil.rmtree(kept, ignore_errors=True)
    least = {way: min(times[way]) for way in WAYS}
    return "\n".join(
        f"| {client.title} | {client.ranks} | {way.title} | {sizes[way]} | {least[way]:.3f} | {max(times[way]):.3f} "
        f"| {least[STOCK] / least[way]:.2f} | {least[BP5] / least[way]:.2f} |"
        for way in WAYS
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prefix", type=Path, help="where h5keel is installed")
    parser.add_argument("--turns", type=int, default=3)
    parser.add_argument("--directory", type=Path, default=Path(), help="where the clients write")
    parser.add_argument("--reports", type=Path, help="leave h5keel's reports of further, untimed runs here")
    options = parser.parse_args()
    launcher = options.prefix.resolve() / "bin/h5keel"
    clients = [WARPX, OPENPMD, ALIGNED]

    with tempfile.TemporaryDirectory(dir=options.directory.resolve()) as name:
        scratch = Path(name)
        rows = [measure(client, launcher, options.turns, scratch) for client in clients]
        for client in (WARPX, OPENPMD) if options.reports else []:
            options.reports.mkdir(exist_ok=True)
            run(client, OURS, launcher, scratch / client.name, options.reports.resolve() / f"{client.name}.jsonl")

    print("| Program | Ranks | Output through | Steps × MB | Least, s | Most, s | Speed to stock | Speed to BP5 |")
    print("|---|---:|---|---:|---:|---:|---:|---:|", *rows, sep="\n")
    release = subprocess.check_output([launcher, "--version"], text=True).splitlines()[0]
    print(f"\nTime in output, over {options.turns} turn(s), with {release}.")
    for client in (WARPX, OPENPMD):
        print(f"{client.name}: {versions(client)}.")


if __name__ == "__main__":
    main()
