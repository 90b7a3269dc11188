# The MPI benchmarks run the tests' own ScaLAPACK program.

$(BUILD)/bench/pdgesv: tests/programs/pdgesv.f90
	@mkdir -p $(@D)
	gfortran -O2 -g -Wall -o $@ $< -lscalapack-openmpi

$(BUILD)/bench/mpicg: $(BENCH_PROGRAMS)/untuned/mpicg.f90
	@mkdir -p $(@D)
	mpif90.openmpi -O2 -g -Wall -o $@ $<

$(BUILD)/bench/mpi_%: $(BENCH_PROGRAMS)/jobs/mpi_%.f90
	@mkdir -p $(@D)
	mpif90.openmpi -O2 -g -Wall -o $@ $<
