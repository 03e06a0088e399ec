CC = gcc
CFLAGS = -O2 -Wall -Werror

all: count other

test: count
	./count 1000

generate: generate.c
	$(CC) $(CFLAGS) $< -o $@

weights.c: generate
	./generate $@

wide.o: clamp.c
	echo "$(CFLAGS) -DWIDE" > wide.flags
	$(CC) @wide.flags -c $< -o $@

libdigits.a: digits.o weights.o
	$(AR) rcs $@ $^

libround.so: round.c
	$(CC) $(CFLAGS) -fPIC -shared $< -o $@

count: count.o clamp.o wide.o bonus.o libdigits.a libround.so
	$(CC) $(filter %.o, $^) -L. -ldigits -lround -Wl,-rpath,\$$ORIGIN -o $@

other: other.o libdigits.a
