# `make install` and `make uninstall` take PREFIX, LIBDIR and DESTDIR. `make deb` builds a package,
# and `make dist` a tarball for older systems.

PREFIX ?= /usr/local
LIBDIR ?= $(PREFIX)/lib
MANUAL := $(BUILD)/spillway.1

$(MANUAL): tools/packaging/spillway.1.in tools/packaging/manual.sh $(COMMAND)
	tools/packaging/manual.sh $(COMMAND) <$< >$@.$$$$ && mv $@.$$$$ $@

# Through the environment, where no character of a path needs quoting.
install uninstall deb dist: export INSTALL_VERSION = $(VERSION)
install uninstall deb dist: export INSTALL_BUILD = $(BUILD)
install uninstall: export INSTALL_PREFIX = $(PREFIX)
install uninstall: export INSTALL_LIBDIR = $(LIBDIR)
install uninstall: export INSTALL_DESTDIR = $(DESTDIR)

.PHONY: install uninstall deb dist
install: all $(MANUAL)
	@tools/packaging/install.sh install

uninstall:
	@tools/packaging/install.sh uninstall

deb: all $(MANUAL)
	tools/setup.sh deb
	@tools/packaging/deb.sh

dist:
	tools/setup.sh build
	@tools/packaging/dist.sh '$(CC)' $(MAKE) -j$(JOBS)
