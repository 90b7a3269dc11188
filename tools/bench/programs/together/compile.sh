#!/bin/sh
# Compiles three units in the working folder. MAKEFLAGS says how many at once.
set -eu
cp "$(dirname "$0")/containers.cpp" .
rm -f 1.o 2.o 3.o
printf '%%.o: ; g++ -std=c++20 -frandom-seed=1 -DUNIT=$* -c containers.cpp -o $@\n' > Makefile
make -s 1.o 2.o 3.o
echo answer "$(cat 1.o 2.o 3.o | cksum)"
