# `make lint` checks every source; `make format` rewrites the layout. Both take FILES='a.c b.h'.

FILES ?= $(shell find . -path ./.git -prune -o -path ./build -prune -o -path ./$(BUILD) -prune -o \
                 -type f -printf '%P\n' | sort)
LINT_C = $(filter %.c,$(FILES))
LINT_CXX = $(filter %.cpp,$(FILES))
LINT_LAYOUT = $(filter %.c %.cpp %.h,$(FILES))
LINT_PRODUCT = $(filter-out tests/%,$(LINT_C))
LINT_SHELL = $(filter %.sh %.bash .ci/run,$(FILES))
LINT_PYTHON = $(filter-out tests/%,$(filter %.py,$(FILES)))
LINT_PARTS := lint-format lint-layers lint-shell lint-python lint-cppcheck lint-tidy lint-tidy-cxx

.PHONY: lint format $(LINT_PARTS)
lint:
	tools/setup.sh build demo lint
	$(MAKE) --keep-going $(LINT_PARTS)

format:
	@clang-format -i $(LINT_LAYOUT)

lint-format:
	@echo $(LINT_LAYOUT) | xargs -r clang-format --dry-run --Werror

lint-layers:
	@tools/check_layers.sh $(filter shim/% config/% planner/% tools/cli/% tools/report/% tools/plan/% \
	                                tools/calibrate/%,$(LINT_LAYOUT))

lint-shell:
	@echo $(LINT_SHELL) | xargs -r shellcheck

lint-python:
	@echo $(LINT_PYTHON) | xargs -r $(PYTHON) -m mypy --strict --ignore-missing-imports \
	    --explicit-package-bases --follow-imports=silent --no-error-summary --cache-dir=$(BUILD)/mypy

# Structures that mirror the kernel's have members that we never use; readdir_r is deprecated.
lint-cppcheck:
	@echo $(LINT_PRODUCT) | xargs -r cppcheck --quiet -D__CPPCHECK__ --error-exitcode=1 --inline-suppr --std=c11 \
	    --enable=warning,style,performance,portability --library=posix --library=gnu \
	    --suppress=unusedStructMember --suppress=readdirCalled -j$(JOBS) $(PROJECT_CPPFLAGS)

# Without carets, the compiler does not print its count of warnings from system headers.
tidy = printf '%s\n' $(1) | xargs -r -P$(JOBS) -I{} clang-tidy --quiet {} -- $(PROJECT_CPPFLAGS) \
       -fno-caret-diagnostics $(2)

# At full depth, the analyser takes minutes over the templates in the C++ test programs.
SHALLOW := -Xclang -analyzer-config -Xclang mode=shallow,max-nodes=5000

MPI_INCLUDES = $(addprefix -isystem ,$(shell mpicc.openmpi --showme:incdirs))

lint-tidy:
	@$(call tidy,$(LINT_C),-std=c11 $(MPI_INCLUDES))

lint-tidy-cxx:
	@$(call tidy,$(LINT_CXX),-std=c++17 $(SHALLOW))
