# rattler-build build --recipe packaging/conda --channel conda-forge
#
# One package serves every MPI, so it depends on none. It lies in opt/h5keel, so that the environment can hold a stock HDF5 too.
package:
  name: h5keel
  version: 0.1.0

source:
  path: ../..

build:
  number: 0
  script:
    env:
      PROFILE: ${{ env.get("PROFILE", default="release") }}
    content:
      - export RUSTFLAGS="-C linker=$CC"
      - make install PREFIX="$PREFIX/opt/h5keel" MPICC= MPIFC=
      - python packaging/python/notices.py >NOTICES
      - mkdir -p "$PREFIX/bin"
      - ln -s ../opt/h5keel/bin/h5keel "$PREFIX/bin/h5keel"

requirements:
  build:
    - ${{ compiler("c") }}
    - ${{ stdlib("c") }}
    - binutils
    - make
    - python
    - rust >=1.89

tests:
  - requirements:
      run:
        - mpich
    script:
      - h5keel doctor
      - mpiexec -n 2 h5keel selftest . --size 64K

about:
  summary: A parallel HDF5 library that C and Fortran simulation codes relink against or preload
  license: MIT
  license_file:
    - LICENSE
    - NOTICES
