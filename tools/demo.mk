# `make demo` installs what is missing, builds, and shows a job that only finishes under Spillway.

.PHONY: demo
demo:
	@tools/setup.sh build demo
	@$(MAKE) --silent -j$(JOBS) all
	@tools/demo/demo.sh $(COMMAND)
