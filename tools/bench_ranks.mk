# The MPI benchmarks run the tests' own ScaLAPACK program.

$(BUILD)/bench/pdgesv: tests/programs/pdgesv.f90
	@mkdir -p $(@D)
	gfortran -O2 -g -Wall -o $@ $< -lscalapack-openmpi
