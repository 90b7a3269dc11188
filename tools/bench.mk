# `make bench` measures speed and memory. For example: make bench BENCH_FLAGS='dgemm --repeats 5'

BENCH_FLAGS ?=
BENCH_PROGRAMS := tools/bench/programs

.PHONY: bench
bench:
	tools/setup.sh build demo programs others bench conda
	$(MAKE) all
	BUILD=$(BUILD) $(PYTHON) -B -m tools.bench $(BENCH_FLAGS)

# The benchmarks ask for these by name.
$(BUILD)/bench/monitor: $(wildcard tools/bench/monitor/*) $(CORE)
	@mkdir -p $(@D)
	$(COMPILE) -o $@ $(filter %.c %.a,$^) -Wl,--gc-sections

$(BUILD)/bench/%: $(BENCH_PROGRAMS)/%.c
	@mkdir -p $(@D)
	$(CC) -std=c11 -D_GNU_SOURCE -O2 -g -pthread $(WARNINGS) -o $@ $< -lblas -lm

$(BUILD)/bench/%: $(BENCH_PROGRAMS)/%.f90 $(BENCH_PROGRAMS)/support.inc
	@mkdir -p $@.modules
	gfortran -O2 -g -Wall -J$@.modules -o $@ $< -llapack -lblas

STATIC_FLAGS_pie := -pie -l:libopenblas.a
STATIC_FLAGS_no-pie := -no-pie -l:libopenblas.a
STATIC_FLAGS_reference := -l:lapack/liblapack.a -l:blas/libblas.a
$(BUILD)/bench/static-%: $(BENCH_PROGRAMS)/solve.f90 $(BENCH_PROGRAMS)/support.inc
	@mkdir -p $@.modules
	gfortran -O2 -g -Wall -J$@.modules -o $@ $< $(STATIC_FLAGS_$*) -pthread

$(BUILD)/bench/map: $(BENCH_PROGRAMS)/jobs/map.cpp
	@mkdir -p $(@D)
	$(CXX) -O2 -g -Wall -o $@ $<
	$(CXX) -O2 -g -Wall -shared -fPIC -o $@.so $<

$(BUILD)/bench/stack_arrays: $(BENCH_PROGRAMS)/jobs/stack_arrays.f90
	@mkdir -p $(@D)
	gfortran -Ofast -g -Wall -o $@ $< -lblas

$(BUILD)/bench/common-%: $(BENCH_PROGRAMS)/common.f
	@mkdir -p $(@D)
	gfortran -O2 -g -Wall -cpp -DORDER=$* -o $@ $< -llapack -lblas
