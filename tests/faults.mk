# The slow safety checks: every injected fault with a long soak, the largest forms of the tests of
# blocked calls, and the units under sanitizers.

.PHONY: test-faults test-sanitizers
test-faults: all injected
	EVERY_FAULT=1 BUILD=$(BUILD) $(PYTHON) -B -m pytest -q -rP --numprocesses=3 --timeout=3600 \
	    $(patsubst %,tests/system/test_%.py,faults blas_fallbacks blas_property dense eigen netlib script_lines)

SANITIZED = -DSPILLWAY_CHECKS -O1 -g -fno-omit-frame-pointer -fno-sanitize-recover=all

# Their hundreds of functions only forward their words, and would take minutes to instrument.
$(BUILD)/obj/shim/entry/blas.o $(BUILD)/obj/shim/entry/counted.o: override CFLAGS += -fno-sanitize=all

# TSan needs a fixed address layout on kernels that randomise more bits than it knows of.
test-sanitizers:
	$(MAKE) -j$(JOBS) BUILD=$(BUILD)/asan CFLAGS='$(SANITIZED) -fsanitize=address,undefined' test-unit
	setarch -R $(MAKE) -j$(JOBS) BUILD=$(BUILD)/tsan CFLAGS='$(SANITIZED) -fsanitize=thread' test-unit
