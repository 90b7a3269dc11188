# `make fuzz-record` fuzzes the record reader and the reports, under ASan and UBSan. Needs clang.

FUZZ_SECONDS ?= 60
FUZZ_RECORD_SOURCES = tests/fuzz/record.c tests/unit/made_record.c

.PHONY: fuzz-record
fuzz-record:
	$(MAKE) BUILD=$(BUILD)/fuzz CC=clang WARNINGS= $(BUILD)/fuzz/record \
	    COMMAND_SOURCES='$(filter tools/report/% tools/plan/% tools/cli/%,$(COMMAND_SOURCES))' \
	    CFLAGS='-O1 -g -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all'
	cd $(BUILD)/fuzz && ./record -max_len=240 -len_control=0 -timeout=20 -max_total_time=$(FUZZ_SECONDS)

$(BUILD)/record: $(call objects,$(FUZZ_RECORD_SOURCES)) $(BUILD)/libcommand.a $(CORE)
	$(CC) $(CFLAGS) -fsanitize=fuzzer -o $@ $^ -Wl,--gc-sections $(COMMAND_LIBRARIES)
