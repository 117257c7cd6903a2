"""Writes output steps through openPMD-api as WarpX does, and prints the time in output, by each step's slowest rank.

A step is a file of ten fields, in boxes that are dealt out to the ranks, and of eight particle arrays, in one block a
rank. All writes are independent, which is openPMD-api's default. The suffix chooses the back end.

openPMD-api picks the chunks from the grid. With 96 96 64 cells they are wider than a box, so a box is 1,024 runs of
256 bytes. With 64 64 128 cells a box happens to be one run.
"""

import argparse
import itertools
import time
from typing import Any

import numpy as np
import openpmd_api as pmd
from mpi4py import MPI

WORLD = MPI.COMM_WORLD
SCALAR = pmd.Record_Component.SCALAR
BOX = 32
PARTICLES_A_RANK = 1 << 17
FIELDS = [*itertools.product("EBj", "xyz"), ("rho", SCALAR)]
PARTICLE_ARRAYS = [*itertools.product(("position", "momentum"), "xyz"), ("weighting", SCALAR), ("id", SCALAR)]
CONSTANTS = [
    *(("positionOffset", axis, 0.0) for axis in "xyz"),
    ("charge", SCALAR, -1.602e-19),
    ("mass", SCALAR, 9.109e-31),
]


class Share:
    """What this rank holds. No two of its arrays are alike, so a misplaced one shows."""

    def __init__(self, cells: list[int]) -> None:
        self.cells = cells
        random = np.random.default_rng(WORLD.rank)
        corners = list(itertools.product(*(range(0, n, BOX) for n in cells)))[WORLD.rank :: WORLD.size]
        self.boxes = {name: [(corner, random.random((BOX, BOX, BOX))) for corner in corners] for name in FIELDS}
        self.particles = {name: random.random(PARTICLES_A_RANK) for name in PARTICLE_ARRAYS}
        self.particles["id", SCALAR] = np.arange(PARTICLES_A_RANK, dtype="u8") + WORLD.rank * PARTICLES_A_RANK


def write_fields(series: Any, iteration: Any, share: Share) -> None:
    for (name, axis), boxes in share.boxes.items():
        mesh = iteration.meshes[name]
        mesh.axis_labels = ["z", "y", "x"]
        mesh.grid_spacing = [1e-6] * 3
        mesh.grid_global_offset = [0.0] * 3
        mesh.set_attribute("fieldSmoothing", "none")
        component = mesh[axis]
        # The property `position` would store long doubles, whose padding differs from run to run.
        component.set_attribute("position", [0.5] * 3)
        component.reset_dataset(pmd.Dataset(np.dtype("f8"), share.cells))
        for corner, values in boxes:
            component.store_chunk(values, list(corner), list(values.shape))
    series.flush()


def write_particles(series: Any, iteration: Any, share: Share) -> None:
    species = iteration.particles["electrons"]
    species.set_attribute("particleShape", 1.0)
    species.set_attribute("particlePush", "Boris")
    species.set_attribute("currentDeposition", "Esirkepov")
    total = [WORLD.size * PARTICLES_A_RANK]
    for (name, axis), values in share.particles.items():
        species[name][axis].reset_dataset(pmd.Dataset(values.dtype, total))
        species[name][axis].store_chunk(values, [WORLD.rank * PARTICLES_A_RANK], [PARTICLES_A_RANK])
    for name, axis, value in CONSTANTS:
        species[name][axis].reset_dataset(pmd.Dataset(np.dtype("f8"), total))
        species[name][axis].make_constant(value)
    for name in species:
        species[name].set_attribute("macroWeighted", np.uint32(name == "weighting"))
        species[name].set_attribute("weightingPower", 1.0)
    series.flush()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suffix", choices=["h5", "bp5"])
    parser.add_argument("--cells", type=int, nargs=3, default=[96, 96, 64], help=f"each a multiple of {BOX}")
    parser.add_argument("--steps", type=int, default=4)
    parser.add_argument("--pause", type=float, default=0.1, help="idle seconds after a step, as while a GPU computes")
    options = parser.parse_args()
    if any(n < BOX or n % BOX for n in options.cells):
        parser.error(f"the cells must be positive multiples of {BOX}")

    share = Share(options.cells)
    series = pmd.Series(f"diags/step_%06T.{options.suffix}", pmd.Access.create, WORLD)
    seconds = 0.0
    for step in range(options.steps):
        WORLD.Barrier()
        start = time.perf_counter()
        iteration = series.iterations[step]
        iteration.time, iteration.dt = step * 1e-15, 1e-15
        write_fields(series, iteration, share)
        write_particles(series, iteration, share)
        iteration.close()
        if step == options.steps - 1:
            series.close()
        seconds += WORLD.allreduce(time.perf_counter() - start, MPI.MAX)
        time.sleep(options.pause)
    if WORLD.rank == 0:
        print(f"seconds in output: {seconds:.4f}")


if __name__ == "__main__":
    main()
