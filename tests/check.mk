# `make check` is the quick loop: the units and a sample of the end-to-end tests, in a build that
# checks its invariants. The sample needs no BLAS but OpenBLAS.

.PHONY: check check-built
check:
	tools/setup.sh build demo check
	$(MAKE) -j$(JOBS) BUILD=$(BUILD)/checked CFLAGS='-O1 -g -DSPILLWAY_CHECKS' check-built

check-built: all test-unit
	GUEST_BLAS=openblas-pthread/libopenblas.so.0 BUILD=$(BUILD) $(PYTHON) -B -m pytest -q \
	    --numprocesses=2 $$(sed -n 's|^test_|tests/system/&|p' tests/system/quick.txt)
