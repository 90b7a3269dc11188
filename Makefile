# `make` builds build/libspillway.so and build/spillway. The other targets live beside what they run.

VERSION := 0.1.0
BUILD ?= build

CFLAGS ?= -O2 -g
# A warning stops only the project's own checks, since a user's compiler may know of more.
ifneq ($(filter test test-% check,$(MAKECMDGOALS)),)
export WERROR ?= -Werror
endif
WARNINGS := -Wall -Wextra $(WERROR) -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla
PROJECT_CPPFLAGS := -I. -D_GNU_SOURCE -DSPILLWAY_VERSION='"$(VERSION)"'
PROJECT_CFLAGS := -std=c11 -fPIC -fno-plt -fno-math-errno -fvisibility=hidden -ftls-model=initial-exec \
                  -ffunction-sections -fdata-sections -fasynchronous-unwind-tables -pthread $(WARNINGS)
COMPILE = $(CC) $(PROJECT_CPPFLAGS) $(CPPFLAGS) $(PROJECT_CFLAGS) $(CFLAGS)

# inih is linked in, so this names an archive or an object.
INIH ?= -l:libinih.a
# Before glibc 2.34, these parts of libc are files of their own.
LIBC_PARTS := -pthread -ldl -lutil
COMMAND_LIBRARIES = $(INIH) -ldw -lelf -liberty -lm $(LIBC_PARTS)

CORE_SOURCES := $(filter-out shim/entry/%,$(wildcard config/*.c planner/*/*.c shim/*/*.c shim/*/*/*.c))
ENTRY_SOURCES := $(wildcard shim/entry/*.c)
COMMAND_SOURCES := $(wildcard tools/cli/*.c tools/report/*.c tools/plan/*.c tools/calibrate/*.c)
objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(1))

LIBRARY := $(BUILD)/libspillway.so
COMMAND := $(BUILD)/spillway
# The benchmarks' baseline, which blocks no call. See tools/bench.mk.
WHOLE_LIBRARY := $(BUILD)/libspillway-whole.so
# Everything but the exported symbols, for the command and the unit tests to link against.
CORE := $(BUILD)/libcore.a

.PHONY: all start-layout clean
all: $(LIBRARY) $(COMMAND)

$(BUILD)/obj/%.o: %.c
	@mkdir -p $(@D)
	$(COMPILE) -MMD -MP -c $< -o $@

# On the path of a tiny call, reading two fresh words as one vector stalls the processor.
$(BUILD)/obj/shim/%.o: PROJECT_CFLAGS += -fno-tree-slp-vectorize

$(CORE): $(call objects,$(CORE_SOURCES))
	@rm -f $@
	$(AR) rcs $@ $^

# The library enters every process of a job, so it needs libc alone at load time.
$(LIBRARY) $(WHOLE_LIBRARY): $(call objects,$(ENTRY_SOURCES)) $(CORE) shim/entry/exports.map \
                             shim/entry/start.ld
	$(CC) $(CFLAGS) $(LDFLAGS) -shared -o $@ $(filter %.o %.a,$^) $(INIH) $(LIBC_PARTS) \
	    -Wl,-soname,libspillway.so,--version-script=shim/entry/exports.map,-T,shim/entry/start.ld \
	    -Wl,--exclude-libs,ALL,--gc-sections,--sort-section=alignment,-z,defs,-z,now,-z,nodelete

$(COMMAND): $(call objects,$(COMMAND_SOURCES)) $(CORE)
	$(CC) $(CFLAGS) $(LDFLAGS) $(COMMAND_LDFLAGS) -o $@ $^ -Wl,--gc-sections $(COMMAND_LIBRARIES)

# Run this when a small process has come to take more page faults than its test allows.
start-layout: all
	tools/setup.sh layout
	$(PYTHON) tools/start_layout.py $(COMMAND) $(call objects,$(ENTRY_SOURCES)) $(CORE) > $(BUILD)/start.ld
	cp $(BUILD)/start.ld shim/entry/start.ld

clean:
	rm -rf $(BUILD)

include $(wildcard tests/*.mk tools/*.mk tools/packaging/*.mk)
-include $(patsubst %.o,%.d,$(call objects,$(CORE_SOURCES) $(ENTRY_SOURCES) $(COMMAND_SOURCES)))
