# Spillway under a real kernel, with real filesystems and Slurm, in an emulated guest.
# Not part of `make test`.

KERNEL := $(BUILD)/kernel
KERNEL_CASES ?= cgroups yama filesystems scalapack slurm
KERNEL_PROGRAMS := $(BUILD)/bench/product $(BUILD)/bench/loops $(BUILD)/bench/habits \
                   $(KERNEL)/tenants $(KERNEL)/factor tests/kernel/on_host.sh

$(KERNEL)/tenants: tests/kernel/tenants.c
	@mkdir -p $(@D)
	$(COMPILE) -o $@ $<

$(KERNEL)/factor: tests/programs/scalapack/factor.c tests/programs/scalapack/distributed.h
	@mkdir -p $(@D)
	$(CC) -std=c11 -D_GNU_SOURCE -O2 -g -o $@ $< -Wl,--no-as-needed -lscalapack-openmpi -lm

.PHONY: test-kernel
test-kernel:
	tools/setup.sh build demo kernel
	tests/kernel/unpack.sh $(KERNEL)/amd64
	rm -rf $(KERNEL)/opt
	$(MAKE) install $(KERNEL_PROGRAMS) DESTDIR=$(abspath $(KERNEL)) PREFIX=/opt/spillway
	cp $(KERNEL_PROGRAMS) $(KERNEL)/opt
	tests/kernel/boot.sh $(KERNEL)/amd64 $(KERNEL)/opt $(KERNEL_CASES)

# A cross build, in a guest of its own.
AARCH64 := $(KERNEL)/aarch64
AARCH64_CASES ?= aarch64
AARCH64_CC := aarch64-linux-gnu-gcc --sysroot=$(abspath $(KERNEL)/arm64)

.PHONY: test-aarch64 aarch64-built
test-aarch64:
	tools/setup.sh build aarch64
	tests/kernel/unpack.sh $(KERNEL)/arm64
	$(MAKE) -j$(JOBS) BUILD=$(AARCH64) CC='$(AARCH64_CC)' AR=aarch64-linux-gnu-ar aarch64-built
	CGROUP_VERSIONS=v2 tests/kernel/boot.sh $(KERNEL)/arm64 $(AARCH64)/opt $(AARCH64_CASES)

# `make install` would have to run the command, for the manual page.
aarch64-built: all $(KERNEL)/tenants
	$(MAKE) $(UNIT_TESTS)
	rm -rf $(BUILD)/opt
	install -D -t $(BUILD)/opt/spillway/bin $(COMMAND)
	install -D -t $(BUILD)/opt/spillway/lib $(LIBRARY)
	install -D -t $(BUILD)/opt/units $(UNIT_TESTS)
	cp -R --parents tests/samples tests/traces tools/demo $(BUILD)/opt
	cp $(KERNEL)/tenants $(BUILD)/opt
