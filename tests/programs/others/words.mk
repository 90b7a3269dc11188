# A long variable, and jobs that run at once.
all: a b c
	@cat $^ | cksum; exit 3
BIG := $(shell cat numbers)
a b c:
	@echo $@ $(words $(BIG)) > $@
