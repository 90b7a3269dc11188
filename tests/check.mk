# `make check` is the quick loop: the units and a sample of the end-to-end tests, in a build that
# checks its invariants. The sample needs no BLAS but OpenBLAS.

.PHONY: check check-built
check:
	tools/setup.sh build demo check
	$(MAKE) -j$(JOBS) BUILD=$(BUILD)/checked CFLAGS='-O1 -g -DSPILLWAY_CHECKS' check-built

quick_pytest = GUEST_BLAS=openblas-pthread/libopenblas.so.0 BUILD=$(BUILD) $(PYTHON) -B -m pytest -q \
               -m '$(1)' $(2) $$(sed -n 's|^test_|tests/system/&|p' tests/system/quick.txt)

check-built: all test-unit
	$(call quick_pytest,not alone,--numprocesses=2)
	$(call quick_pytest,alone)
