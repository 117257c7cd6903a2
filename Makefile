# make [install]   build, and install under PREFIX      make test        the tests, against stock HDF5
# make setup       install or name what is missing      make test-large  the tests that write gigabytes
# make demo        write and check a file on 2 ranks    make lint        formatters and linters
# make bench       time h5keel against stock, PnetCDF and ADIOS2
# make test-filesystems, make bench-filesystems       as root: on real NFS, CephFS, GlusterFS and MooseFS
# make dist        a source archive, with its crates, that installs offline
# make binary, make wheel                             for machines with no Rust, and a glibc as old as 2.17
# make docs        rewrite docs/functions.md            make uninstall, make clean

PREFIX ?= /usr/local
DESTDIR ?=
# The library serves every MPI. This one is the default of h5pcc, pkg-config and CMake. If it is empty, they have none.
MPICC ?= mpicc
MPI_FAMILY := $(if $(MPICC),$(shell scripts/mpi-family $(MPICC)))
# Not empty to compile that MPI's header in, through mpi-sys, because it has none of the known binary interfaces.
SITE_MPI ?= $(filter site,$(MPI_FAMILY))
# An empty MPIFC leaves Fortran out. By default it is the sibling of MPICC: mpicc.mpich gives mpif90.mpich.
sibling = $(if $(filter mpicc mpicc.%,$(notdir $(MPICC))),$(patsubst %$(notdir $(MPICC)),%,$(MPICC))$(1)$(suffix $(notdir $(MPICC))),$(1))
# The standard ABI has no Fortran library yet.
MPIFC ?= $(if $(MPICC),$(if $(filter standard,$(MPI_FAMILY)),,$(call sibling,mpif90)))
# What versioned names such as H5Oget_info mean by default: v16, v18, v110, v112, v114 or v200.
API ?= v200
# Cargo's profile: release, or dev for a quick build.
PROFILE ?= release
# The demo's size, file and launcher. `make demo GB=4.38` is past 2 GiB a rank.
GB := 0.1
DEMO_FILE := build/demo.h5
MPIEXEC ?= $(call sibling,mpiexec)
CARGO ?= cargo
# The old C library that `make binary` and `make wheel` link against. By default micromamba fetches glibc 2.17.
SYSROOT ?=
CFLAGS ?= -O2
# The Fortran modules only pass arguments on, and compile several times faster like this.
FFLAGS ?= -O0

.DELETE_ON_ERROR:
.SUFFIXES:
.PHONY: all install uninstall dist binary wheel stage stage-path cargo-test docs docs-check setup demo lint clean mpi-found FORCE
.PHONY: test test-large test-filesystems bench bench-filesystems

# The Rust is built once for every MPI. What an MPI's compiler builds has its own directory, named for what that says it does.
MPI_KEY := $(if $(MPICC),$(shell { $(MPICC) -show || { command -v $(MPICC) && $(MPICC) --version; }; } 2>/dev/null | cksum | cut -d' ' -f1),plain)
BUILD := build/$(MPI_KEY)-$(PROFILE)$(if $(SITE_MPI),-site)
COMMON_TARGET := target
# mpi-sys does not rebuild when MPICC changes.
TARGET := $(if $(SITE_MPI),target/mpi-$(MPI_KEY),$(COMMON_TARGET))
# Cargo runs build scripts in other directories.
MPICC_PATH = $(if $(MPICC),$(abspath $(shell command -v $(MPICC))))
cargo = MPICC='$(MPICC_PATH)' $(CARGO) $(1) --target-dir $(TARGET) --profile $(PROFILE)
MPI_HELPER := $(if $(MPICC),$(BUILD)/libexec/$(if $(SITE_MPI),site,$(MPI_FAMILY)).so)
PROFILE_DIR := $(if $(filter dev,$(PROFILE)),debug,$(PROFILE))
ARCHIVE := $(TARGET)/$(PROFILE_DIR)/libh5keel.a

# An MPI outside the system's directories is found at run time through an rpath.
MPI_RPATH = $(patsubst -L%,-Wl$(comma)-rpath$(comma)%,$(filter-out -L/usr/lib% -L/lib%,$(filter -L%,$(shell $(MPICC) -show 2>/dev/null))))
comma := ,
SYSTEM_LIBS := -lpthread -ldl -lm
# The number in the sonames. It goes up when a program that was linked with the last release could not run on this one.
SOVERSION := 0
GENERATE := $(BUILD)/h5keel-generate
HEADERS := $(patsubst %,$(BUILD)/%,$(wildcard include/*.h include/h5keel/*.h)) \
           $(patsubst %,$(BUILD)/include/h5keel/%.h,functions high_level globals versions)

# Moves $@.new over $@ only if they differ, so that what depends on $@ is not rebuilt.
update = if cmp -s $@.new $@; then rm $@.new; else mv $@.new $@; fi

# The dev profile leaves out the static libraries, for a quicker turn.
LIBRARY_KINDS := so $(if $(filter dev,$(PROFILE)),,a)

all: $(LIBRARY_KINDS:%=$(BUILD)/lib/libh5keel.%) $(BUILD)/sonames $(BUILD)/bin/h5keel $(MPI_HELPER) $(HEADERS)

# It runs for moments, so it is built unoptimised whatever PROFILE is. The copy is safe from other runs of Cargo.
$(GENERATE): $(shell find crates/generate/src -type f) crates/generate/Cargo.toml Cargo.toml Cargo.lock | $(TARGET)/$(PROFILE_DIR)
	$(CARGO) build --package h5keel-generate --target-dir $(COMMON_TARGET)
	@mkdir -p $(@D) && rm -f $@ && cp $(COMMON_TARGET)/debug/h5keel-generate $@

$(BUILD)/include/%.h: include/%.h
	@mkdir -p $(@D) && cp $< $@

$(BUILD)/include/h5keel/high_level.h: abi/functions.txt $(GENERATE)
	@mkdir -p $(@D) && $(GENERATE) $(@F) $< >$@

$(BUILD)/include/h5keel/%.h: abi/%.txt $(GENERATE)
	@mkdir -p $(@D) && $(GENERATE) $(@F) $< >$@

$(TARGET)/$(PROFILE_DIR):
	@command -v $(firstword $(CARGO)) >/dev/null || { echo "$(CARGO) was not found: run 'make setup'" >&2; exit 1; }
	@$(if $(SITE_MPI),scripts/seed-target $(TARGET) $(PROFILE_DIR) $(PROFILE) $(CARGO))

# Before anything that takes long.
mpi-found:
	@$(if $(MPICC),$(if $(MPI_FAMILY),,echo "$(MPICC) was not found, or finds no mpi.h: run 'make setup', or set MPICC" >&2; exit 1))

$(ARCHIVE): FORCE | mpi-found $(TARGET)/$(PROFILE_DIR)
	$(call cargo,build --lib $(if $(SITE_MPI),--features h5keel-mpi/site))

$(BUILD)/bin/h5keel: $(shell find launcher crates/common -type f) Cargo.toml Cargo.lock | $(ARCHIVE)
	$(CARGO) build --package h5keel-launcher --target-dir $(COMMON_TARGET) --profile $(PROFILE)
	@mkdir -p $(@D) && rm -f $@ && cp $(COMMON_TARGET)/$(PROFILE_DIR)/h5keel $@

# `h5keel selftest` may load this to have an MPI, which neither the command nor the library links.
$(BUILD)/libexec/%.so: launcher/mpi.c | mpi-found
	@mkdir -p $(@D)
	$(MPICC) $(CFLAGS) -shared -fPIC -o $@ $< $(MPI_RPATH) $(LDFLAGS)

# The HDF5 names that the crate defines. Everything else in the lists becomes a stub.
$(BUILD)/defined.txt: $(ARCHIVE)
	@mkdir -p $(@D)
	@readelf -sW $< | awk '$$5 == "GLOBAL" && $$7 != "UND" && $$8 ~ /^(H5|HDfprintf$$|h5keel_tool$$)/ { print $$8 }' | LC_ALL=C sort -u >$@

$(BUILD)/stubs.c: $(BUILD)/defined.txt abi/functions.txt abi/globals.txt $(GENERATE)
	@$(GENERATE) $(@F) $< abi/functions.txt abi/globals.txt >$@.new && $(update)

$(BUILD)/stubs.o: $(BUILD)/stubs.c $(HEADERS)
	$(CC) $(CFLAGS) -O0 -fPIC -Iabi/opaque -I$(BUILD)/include -c $< -o $@

$(BUILD)/unbuilt.o: abi/unbuilt.c $(HEADERS)
	$(CC) $(CFLAGS) -fPIC -Iabi/opaque -I$(BUILD)/include -c $< -o $@

$(BUILD)/keep.ld: $(BUILD)/defined.txt
	@sed 's/.*/EXTERN(&)/' $< >$@

PARTS := $(BUILD)/keep.ld $(BUILD)/stubs.o $(BUILD)/unbuilt.o $(ARCHIVE)

# The optimisation is needed, not chosen: see the file.
$(BUILD)/loader.o: abi/loader.c
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) -O2 -foptimize-sibling-calls -fPIC -c $< -o $@

# It links no MPI: see crates/mpi/src/binding.rs. --as-needed is for systems whose `cc` is the MPI compiler.
# Only a site's MPI is linked, and only if its predefined handles are the addresses of its variables.
# Functions bind within the library. Variables must not, because executables keep their own copies.
$(BUILD)/lib/libh5keel.so.$(SOVERSION): $(BUILD)/loader.o $(PARTS) abi/exports.map
	@mkdir -p $(@D)
	$(if $(SITE_MPI),$(MPICC) $(MPI_RPATH),$(CC)) -shared -o $@ -Wl,--as-needed -Wl,-soname,$(@F) -Wl,--version-script=abi/exports.map -Wl,-Bsymbolic-functions \
	    -Wl,--gc-sections -Wl,-z,defs -Wl,-z,nodelete $(LDFLAGS) $< $(PARTS) $(SYSTEM_LIBS)

$(BUILD)/lib/libh5keel.so: $(BUILD)/lib/libh5keel.so.$(SOVERSION)
	@ln -sf $(<F) $@

# One object in which only HDF5's names are global, so that a program may hold its own Rust or libdeflate.
$(BUILD)/lib/libh5keel.a: $(PARTS)
	@mkdir -p $(@D) && rm -f $@
	$(LD) -r --force-group-allocation --strip-debug -o $(BUILD)/h5keel.o $(PARTS)
	@objcopy --wildcard --keep-global-symbol='H5*' --keep-global-symbol=HDfprintf --remove-section='.llvm[bc]*' $(BUILD)/h5keel.o
	@$(AR) rcs $@ $(BUILD)/h5keel.o

$(BUILD)/sonames: scripts/sonames abi/functions.txt abi/globals.txt | $(BUILD)/lib/libh5keel.so
	@CC='$(CC)' scripts/sonames $(BUILD)/lib libh5keel.so.$(SOVERSION) >$@

ifneq ($(MPIFC),)
include fortran/rules.mk
endif

# The install script takes its settings from the environment, where no character needs quoting.
install stage uninstall: export PREFIX := $(PREFIX)
install stage uninstall: export DESTDIR := $(DESTDIR)
INSTALL_FILES = API='$(API)' MPICC='$(MPICC)' MPIFC='$(MPIFC)' MPI_HELPER='$(MPI_HELPER)' SYSTEM_LIBS='$(SYSTEM_LIBS)' \
                LIBRARY_KINDS='$(LIBRARY_KINDS)' SOVERSION=$(SOVERSION) scripts/install $(BUILD) $(FORTRAN_BUILD)

install: all
	@$(INSTALL_FILES)

uninstall:
	@scripts/uninstall

dist:
	@scripts/dist build $(CARGO)

binary wheel:
	@PROFILE='$(PROFILE)' API='$(API)' SYSROOT='$(SYSROOT)' CC='$(CC)' MAKE='$(MAKE)' scripts/portable $@

# An installation inside the build directory, which the tests and the demo use.
stage: all
	@PREFIX="$$PWD/$(BUILD)/stage" DESTDIR= $(INSTALL_FILES) >/dev/null

stage-path:
	@echo "$$PWD/$(BUILD)/stage"

$(BUILD)/functions.md: $(BUILD)/defined.txt abi/functions.txt $(GENERATE)
	@$(GENERATE) $(@F) $< abi/functions.txt >$@

docs: $(BUILD)/functions.md
	cp $< docs/functions.md

docs-check: $(BUILD)/functions.md
	@cmp -s $< docs/functions.md || { echo "docs/functions.md is out of date: run 'make docs'" >&2; exit 1; }

cargo-test: | $(TARGET)/$(PROFILE_DIR)
	$(call cargo,test --quiet --no-fail-fast) $(CARGO_TESTS)

setup:
	@scripts/setup

# These run after setup when they are given with it, even under `make -j`.
demo lint test test-large: | $(filter setup,$(MAKECMDGOALS))

# Another make, because `make setup demo` may only now have installed the MPI compiler.
demo:
	@$(MAKE) --no-print-directory --silent stage
	@scripts/demo "$$($(MAKE) --no-print-directory --silent stage-path)" '$(GB)' '$(DEMO_FILE)' $(MPIEXEC)

lint:
	@scripts/lint

test:
	@H5KEEL_PROFILE=$(PROFILE) tests/run

test-large:
	@H5KEEL_PROFILE=$(PROFILE) tests/run large

test-filesystems:
	@H5KEEL_PROFILE=$(PROFILE) tests/filesystems/run $(FILESYSTEMS)

bench-filesystems:
	@H5KEEL_PROFILE=$(PROFILE) benches/filesystems $(FILESYSTEMS)

bench:
	@H5KEEL_PROFILE=$(PROFILE) benches/run $(BENCH)

clean:
	rm -rf build target
