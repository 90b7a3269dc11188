# `make bench` measures speed and memory. For example: make bench BENCH_FLAGS='dgemm --repeats 5'

BENCH_FLAGS ?=
BENCH_PROGRAMS := tools/bench/programs

.PHONY: bench
bench:
	tools/setup.sh build demo programs others bench conda
	$(MAKE) all
	BUILD=$(BUILD) $(PYTHON) -B -m tools.bench $(BENCH_FLAGS)

# The benchmarks ask for these by name.
$(WHOLE_LIBRARY): private override LDFLAGS += -Wl,--wrap=admit_call
$(WHOLE_LIBRARY): $(call objects,tools/bench/whole_calls.c)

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

$(BUILD)/bench/mumps3d: $(BENCH_PROGRAMS)/untuned/mumps3d.f90
	@mkdir -p $(@D)
	gfortran -O2 -g -Wall -I/usr/include -I/usr/include/mumps_seq -o $@ $< -ldmumps_seq

$(BUILD)/bench/habits: $(BENCH_PROGRAMS)/untuned/habits.c
	@mkdir -p $(@D)
	$(CC) -std=c11 -D_GNU_SOURCE -O2 -g $(WARNINGS) -o $@ $<

$(BUILD)/bench/kmers.jar: $(BENCH_PROGRAMS)/untuned/Kmers.java
	javac -d $@.classes $<
	jar --create --file $@ --main-class Kmers -C $@.classes .

# The floor's tracer and replayer. The unit tests replay traces too.
FLOOR := tools/bench/floor

$(BUILD)/bench/tracer.so: $(FLOOR)/tracer.c $(FLOOR)/arena.c $(wildcard $(FLOOR)/*.h)
	@mkdir -p $(@D)
	$(COMPILE) -fvisibility=default -fno-builtin -shared -Wl,-Bsymbolic -o $@ $(filter %.c,$^) -ldl

$(BUILD)/bench/replay: $(call objects,$(FLOOR)/main.c $(FLOOR)/trace.c) $(CORE)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ -Wl,--gc-sections

$(UNIT_TESTS): $(call objects,$(FLOOR)/trace.c)

-include $(wildcard $(BUILD)/obj/$(FLOOR)/*.d $(BUILD)/obj/tools/bench/*.d)
