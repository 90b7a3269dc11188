# Each tests/unit/test_NAME.c is one cmocka program; the folder's other sources are shared helpers.

UNIT_TESTS := $(patsubst tests/unit/%.c,$(BUILD)/unit/%,$(wildcard tests/unit/test_*.c))
UNIT_HELPERS := $(call objects,$(filter-out tests/unit/test_%,$(wildcard tests/unit/*.c)))
# The command without its main(), so that units can reach the report reader and the like.
COMMAND_PARTS := $(BUILD)/libcommand.a

$(COMMAND_PARTS): $(call objects,$(filter-out tools/cli/main.c,$(COMMAND_SOURCES)))
	@rm -f $@
	$(AR) rcs $@ $^

$(UNIT_TESTS): $(BUILD)/unit/%: $(BUILD)/obj/tests/unit/%.o $(UNIT_HELPERS) $(COMMAND_PARTS) $(CORE)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ -Wl,--gc-sections -lcmocka -ljansson $(COMMAND_LIBRARIES)

$(BUILD)/unit/test_cache_drops: private override LDFLAGS += -Wl,--wrap=helper_add_thread

.PHONY: test-unit
test-unit: $(UNIT_TESTS)
	@set -e; ulimit -t 300; for unit in $^; do \
	    tests/log_start.sh $(BUILD) $$unit; \
	    SPILLWAY_SPILL_LIMIT=8G setpriv --pdeathsig TERM timeout -k 5 300 $$unit; \
	done

-include $(wildcard $(BUILD)/obj/tests/unit/*.d)
