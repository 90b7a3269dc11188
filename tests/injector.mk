# The library with the fault injector of tests/injector/ linked in, plain and under ASan with UBSan.

INJECTOR_OBJECTS := $(call objects,$(wildcard tests/injector/*.c))
INJECTED := libspillway-injected.so

$(BUILD)/injected.map: shim/entry/exports.map
	@mkdir -p $(@D)
	sed 's/global:/& injector_*;/' $< > $@

# Every function that the injector has a wrapper for is wrapped. ASan needs malloc for itself.
$(BUILD)/$(INJECTED): $(call objects,$(filter-out shim/entry/malloc.c,$(ENTRY_SOURCES))) \
                      $(INJECTOR_OBJECTS) $(CORE) $(BUILD)/injected.map
	$(CC) $(CFLAGS) $(LDFLAGS) -shared -o $@ $(filter %.o %.a,$^) $(INIH) $(LIBC_PARTS) \
	    $$(nm --defined-only $(INJECTOR_OBJECTS) | sed -n 's/.* __wrap_/-Wl,--wrap=/p') \
	    -Wl,--version-script=$(BUILD)/injected.map,--undefined-version \
	    -Wl,--exclude-libs,ALL,--gc-sections,-z,defs,-z,now,-z,nodelete

.PHONY: injected
injected: $(BUILD)/$(INJECTED)
	$(MAKE) BUILD=$(BUILD)/asan CFLAGS='$(SANITIZED) -fsanitize=address,undefined' \
	    $(BUILD)/asan/$(INJECTED)

-include $(INJECTOR_OBJECTS:.o=.d)
