noinst_PROGRAMS = generate
weights.c: generate$(EXEEXT)
	./generate $@

noinst_LIBRARIES = libdigits.a libwide.a
libdigits_a_SOURCES = digits.c
nodist_libdigits_a_SOURCES = weights.c
libwide_a_SOURCES = clamp.c
libwide_a_CPPFLAGS = -DWIDE
lib_LTLIBRARIES = libround.la
libround_la_SOURCES = round.c

bin_PROGRAMS = count other
count_SOURCES = count.c clamp.c bonus.S
count_LDADD = libwide.a libdigits.a libround.la
other_LDADD = libdigits.a

check-local: count$(EXEEXT)
	./count 1000
