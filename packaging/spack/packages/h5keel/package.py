# ruff: noqa: F403, F405
# mypy: ignore-errors
from pathlib import Path

from spack.package import *
from spack_repo.builtin.build_systems.makefile import MakefilePackage


class H5keel(MakefilePackage):
    """A parallel HDF5 library that C and Fortran simulation codes relink against or preload."""

    # The checkout that holds this file.
    git = Path(__file__).resolve().parents[4].as_uri()

    license("MIT")

    version("main", branch="main")

    variant("mpi", default=True, description="Give h5pcc, pkg-config and CMake a default MPI. The library serves any.")
    variant("fortran", default=False, when="+mpi", description="Build the Fortran modules, for this compiler and MPI")
    variant(
        "api",
        default="v200",
        values=("v16", "v18", "v110", "v112", "v114", "v200"),
        description="The HDF5 release whose meaning versioned names have",
    )

    depends_on("c", type="build")
    depends_on("fortran", type="build", when="+fortran")
    depends_on("rust@1.89:", type="build")
    depends_on("mpi", when="+mpi")

    @property
    def build_targets(self):
        spec = self.spec
        return [
            f"API={spec.variants['api'].value}",
            f"MPICC={spec['mpi'].mpicc if spec.satisfies('+mpi') else ''}",
            f"MPIFC={spec['mpi'].mpifc if spec.satisfies('+fortran') else ''}",
        ]

    @property
    def install_targets(self):
        return ["install", f"PREFIX={self.prefix}", *self.build_targets]

    def setup_build_environment(self, env):
        env.set("CARGO_HOME", str(Path(self.stage.path, "cargo")))
