# The Fortran library. It is apart from the core, so that C programs need no Fortran run time.

# Fortran has no macros to map names with, so an API before 1.12 gives the modules of HDF5 1.10.
AS_1_10 := $(if $(filter v16 v18 v110,$(API)),as_1_10)
# Modules belong to one compiler and its flags.
FORTRAN_BUILD := $(BUILD)/fortran-$(firstword $(shell { $(MPIFC) -show; $(MPIFC) --version; echo $(FFLAGS) $(AS_1_10); } 2>/dev/null | cksum))
F := $(FORTRAN_BUILD)
FORTRAN_OBJECTS := $(patsubst fortran/%.f90.in,$(F)/%.o,$(wildcard fortran/*.f90.in)) $(F)/glue.o
# Compilers disagree on the flag that places modules, and agree on the current directory.
fortran = cd $(F) && $(if $(filter-out /%,$(firstword $(MPIFC))),$(if $(findstring /,$(firstword $(MPIFC))),"$$OLDPWD"/))$(MPIFC)

all: $(LIBRARY_KINDS:%=$(F)/libh5keel_fortran.%) $(F)/config.inc

$(F)/kinds.txt: fortran/kinds.f90
	@command -v $(firstword $(MPIFC)) >/dev/null || { echo "$(MPIFC) was not found: set MPIFC, or leave Fortran out with MPIFC=" >&2; exit 1; }
	@mkdir -p $(F)
	@$(MPIFC) $(FFLAGS) $(MPI_RPATH) -o $(F)/kinds $< && $(F)/kinds >$@ $(if $(AS_1_10),&& echo $(AS_1_10) >>$@)
	@printf 'use mpi_f08\nend\n' >$(F)/f08.f90 && if ($(fortran) $(FFLAGS) -c f08.f90) >/dev/null 2>&1; then echo mpi_f08 yes >>$@; fi

$(F)/config.inc: fortran/config.f90 $(F)/kinds.txt
	@$(MPIFC) $(FFLAGS) $(MPI_RPATH) -o $(F)/config $< && $(F)/config >$@

.PRECIOUS: $(F)/%.f90
$(F)/%.f90: fortran/%.f90.in $(GENERATE) fortran/glue.h fortran/constants.txt abi/functions.txt $(F)/kinds.txt
	@$(GENERATE) module $(F)/kinds.txt abi/functions.txt fortran/glue.h fortran/constants.txt $< >$@.new && $(update)

$(F)/%.o: $(F)/%.f90
	$(fortran) $(FFLAGS) -fPIC -c $(<F)

# The order of compilation, from the `use` statements.
$(F)/order.mk: $(wildcard fortran/*.f90.in)
	@mkdir -p $(F)
	@awk 'FNR == 1 { name = FILENAME; gsub(/.*\/|\..*/, "", name) } \
	      /^  use h|^@for MODULE/ { sub(/,.*/, ""); for (i = 2; i <= NF; i++) if ($$i ~ /^h/) print "$$(F)/" name ".o: $$(F)/" $$i ".o" }' $^ >$@
ifneq ($(filter all install stage,$(or $(MAKECMDGOALS),all)),)
include $(F)/order.mk
endif

$(F)/constants.inc: fortran/constants.txt $(GENERATE)
	@mkdir -p $(F) && $(GENERATE) $(@F) $< >$@

$(F)/glue.o: fortran/glue.c fortran/glue.h $(F)/constants.inc $(HEADERS)
	$(MPICC) $(CFLAGS) -fPIC -I$(BUILD)/include -I$(F) -c $< -o $@

# Under MPICH it calls nothing of MPI, and so serves the whole family.
# A Fortran program names nothing of the core, so the linker may leave that out of the program's own list of libraries,
# and the stock HDF5 that another library needs would be searched first. An auxiliary library is searched in the place
# of the library that names it.
$(F)/libh5keel_fortran.so.$(SOVERSION): $(FORTRAN_OBJECTS) | $(BUILD)/lib/libh5keel.so
	$(MPIFC) -shared -o $@ -Wl,--as-needed -Wl,-soname,$(@F) -Wl,--auxiliary=libh5keel.so.$(SOVERSION) \
	    -Wl,-rpath,'$$ORIGIN' $(MPI_RPATH) $(LDFLAGS) $^ -L$(BUILD)/lib -lh5keel

$(F)/libh5keel_fortran.so: $(F)/libh5keel_fortran.so.$(SOVERSION)
	@ln -sf $(<F) $@

$(F)/libh5keel_fortran.a: $(FORTRAN_OBJECTS)
	@rm -f $@ && $(AR) rcs $@ $^
