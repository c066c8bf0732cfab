include cmd/local.mk
include data/local.mk
include lib/local.mk
include man/local.mk
include tests/local.mk

# Tables of options and of tape operations leave their trailing members zero.
WARNINGS = -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wformat=2 -Wundef -Wvla \
	-Wstrict-prototypes -Wmissing-prototypes -Wwrite-strings -Wno-missing-field-initializers \
	-Wno-overlength-strings

AM_CPPFLAGS = -include config.h -I$(srcdir)/lib $(LIBRARY_CPPFLAGS)
AM_CFLAGS = -std=c11 -pthread -fno-math-errno -ffp-contract=off $(WARNINGS) $(WERROR)
AM_LDFLAGS = -Wl,--as-needed
ARFLAGS = cr
LDADD = libtensorutils.a

EXTRA_DIST = bootstrap .clang-format .clang-tidy .flake8 $(data_files) $(test_files)

# The kernels are compiled once for each instruction set, and all go into the one library.
KERNEL_CFLAGS = $(AM_CFLAGS) -ftree-vectorize -fno-trapping-math -ffp-contract=fast

lib_LIBRARIES = libtensorutils.a
libtensorutils_a_SOURCES = $(library_sources)
libtensorutils_a_LIBADD = $(libportable_a_OBJECTS)

EXTRA_LIBRARIES = libportable.a libavx2.a libavx512.a
libportable_a_SOURCES = $(kernel_sources)
libportable_a_CFLAGS = $(KERNEL_CFLAGS)
libavx2_a_SOURCES = $(kernel_sources)
libavx2_a_CFLAGS = $(KERNEL_CFLAGS) $(AVX2_CFLAGS) -DTU_LEVEL=avx2 -DTU_VECTOR_BYTES=32
libavx512_a_SOURCES = $(kernel_sources)
libavx512_a_CFLAGS = $(KERNEL_CFLAGS) $(AVX512_CFLAGS) -DTU_LEVEL=avx512 -DTU_VECTOR_BYTES=64
if X86_KERNELS
libtensorutils_a_LIBADD += $(libavx2_a_OBJECTS) $(libavx512_a_OBJECTS)
endif

# Rewrites the parts of the pages that come from the tools' declarations.
noinst_PROGRAMS = man/generate
update-man: man/generate$(EXEEXT)
	$(AM_V_GEN)for page in $(dist_man_MANS); do \
		man/generate page <$(srcdir)/$$page >man/page.new && \
		{ cmp -s man/page.new $(srcdir)/$$page || cp man/page.new $(srcdir)/$$page; } || exit; \
	done; rm -f man/page.new

# make check SUITES='tconv contract' runs only those.
check-local: $(bin_PROGRAMS) $(noinst_PROGRAMS) $(check_PROGRAMS)
	PYTHON='$(PYTHON)' $(srcdir)/tests/run '$(abs_builddir)' $(SUITES)

bench: $(bin_PROGRAMS)
	PYTHON='$(PYTHON)' $(srcdir)/tests/bench/run '$(abs_builddir)' $(JOBS)

.PHONY: update-man bench
