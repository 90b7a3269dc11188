# `make test` installs what is missing, builds, and runs the units and then the end-to-end tests.

PYTHON ?= /usr/bin/python3
JOBS ?= $(shell nproc)
# For example: make test-system PYTEST_FLAGS='-k netlib -x'
PYTEST_FLAGS ?=
SYSTEM_TESTS := tests/system

.PHONY: test test-system test-programs
test:
	tools/setup.sh build demo check programs test
	$(MAKE) -j$(JOBS) all injected $(UNIT_TESTS)
	! command -v micromamba >/dev/null || $(MAKE) dist
	$(MAKE) test-unit
	$(MAKE) check
	$(MAKE) test-system

# pytest exits with 5 if PYTEST_FLAGS leaves it no test of that kind.
pytest = BUILD=$(BUILD) $(PYTHON) -B -m pytest -q $(SYSTEM_TESTS) -m '$(1)' $(2) $(PYTEST_FLAGS) || [ $$? = 5 ]

# The second pass runs even if the first fails, so that one run shows every failure.
test-system: all
	$(call pytest,not alone,$(if $(filter 1,$(JOBS)),,--numprocesses=2)); first=$$?; \
	$(call pytest,alone) && exit $$first

# Every program in tools/bench/others.py. A test fetches its own program if that is conda-forge's.
test-programs:
	tools/setup.sh build check programs others
	$(MAKE) -j$(JOBS) all
	EVERY_PROGRAM=1 $(MAKE) test-system SYSTEM_TESTS=tests/system/test_other_programs.py
