# Spillway under a real kernel's memory limit, in an emulated guest. Not part of `make test`.

KERNEL_PROGRAMS := $(BUILD)/bench/product $(BUILD)/bench/loops $(BUILD)/bench/habits \
                   $(BUILD)/kernel/tenants

$(BUILD)/kernel/tenants: tests/kernel/tenants.c
	@mkdir -p $(@D)
	$(COMPILE) -o $@ $<

.PHONY: test-kernel
test-kernel:
	tools/setup.sh build demo kernel
	$(MAKE) all $(KERNEL_PROGRAMS)
	tests/kernel/boot.sh $(BUILD)/kernel $(LIBRARY) $(COMMAND) $(KERNEL_PROGRAMS)
