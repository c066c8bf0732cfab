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

dist_doc_DATA = NEWS

EXTRA_DIST = bootstrap .ci/run .clang-format .clang-tidy .flake8 $(test_files) \
	debian/changelog debian/control debian/copyright debian/rules debian/source \
	debian/tensorutils.install debian/libtensorutils-dev.install

include_HEADERS = lib/tensorutils.h
pkgconfigdir = $(libdir)/pkgconfig
pkgconfig_DATA = lib/tensorutils.pc
nobase_dist_pkgdata_DATA = $(data_files)

install-data-hook:
	cd '$(DESTDIR)$(pkgdatadir)' && chmod +x $$(grep -l '^#!' data/examples/*)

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

# Only the module for --device cuda is built by nvcc, and needs NVIDIA's libraries.
cuda_objects = lib/kernel/cuda/kernels.o lib/kernel/cuda/libraries.o lib/kernel/cuda/runtime.o
cuda_headers = lib/kernel/border.h lib/kernel/cuda/indices.h lib/kernel/cuda/module.h \
	lib/kernel/cuda/runtime.cuh lib/kernel/cuda/threads.inc
EXTRA_DIST += $(cuda_objects:.o=.cu) $(cuda_headers)
CLEANFILES = $(cuda_objects) tensorutils-cuda.so tests/gpu/simulator.so
moduledir = $(pkglibdir)
if CUDA
module_DATA = tensorutils-cuda.so
endif

$(cuda_objects): %.o: %.cu $(cuda_headers) config.h
	$(AM_V_GEN)$(MKDIR_P) $(@D) && $(NVCC) $(NVCCFLAGS) -include config.h -I$(srcdir)/lib \
		-Xcompiler -fPIC,-Wall,-Wextra,-Wshadow,-Wno-missing-field-initializers \
		$(WERROR:-Werror=-Werror all-warnings) -c $< -o $@

tensorutils-cuda.so: $(cuda_objects)
	$(AM_V_GEN)$(NVCC) $(NVCCFLAGS) -shared $(cuda_objects) $(CUDA_LDFLAGS) -lcufft -lcublas -o $@

# The tests' stand-in for it.
check_DATA = tests/gpu/simulator.so
tests/gpu/simulator.so: tests/gpu/simulator.c $(cuda_headers) config.h
	$(AM_V_CCLD)$(MKDIR_P) $(@D) && $(COMPILE) -fPIC -shared $< $(LDFLAGS) -lfftw3 -lm -o $@

# Rewrites the parts of the pages that come from the tools' declarations.
noinst_PROGRAMS = man/generate man/completions
update-man: man/generate$(EXEEXT)
	$(AM_V_GEN)for page in $(dist_man_MANS); do \
		man/generate page <$(srcdir)/$$page >man/page.new && \
		{ cmp -s man/page.new $(srcdir)/$$page || cp man/page.new $(srcdir)/$$page; } || exit; \
	done; rm -f man/page.new

# Completions come from the declarations too, so a cross build, which cannot run them, has none.
bashcompletiondir = $(datadir)/bash-completion/completions
zshcompletiondir = $(datadir)/zsh/site-functions
fishcompletiondir = $(datadir)/fish/vendor_completions.d
completion_files = bash "$(DESTDIR)$(bashcompletiondir)/$$tool" \
	zsh "$(DESTDIR)$(zshcompletiondir)/_$$tool" \
	fish "$(DESTDIR)$(fishcompletiondir)/$$tool.fish"

if !CROSS_COMPILING
install-data-local: man/completions$(EXEEXT)
	umask 022; for tool in $(bin_PROGRAMS); do \
		set -- $(completion_files); \
		while [ $$# -gt 0 ]; do \
			$(MKDIR_P) "$${2%/*}" && man/completions $$1 $$tool >"$$2" && shift 2 || exit; \
		done; \
	done

uninstall-local:
	for tool in $(bin_PROGRAMS); do \
		set -- $(completion_files); rm -f "$$2" "$$4" "$$6"; \
	done
endif

# make check SUITES='tconv contract' runs only those.
check-local: $(bin_PROGRAMS) $(noinst_PROGRAMS) $(check_PROGRAMS) $(check_DATA) $(module_DATA)
	PYTHON='$(PYTHON)' $(srcdir)/tests/run '$(abs_builddir)' $(SUITES)

bench: $(bin_PROGRAMS)
	PYTHON='$(PYTHON)' $(srcdir)/tests/bench/run '$(abs_builddir)' $(JOBS)

.PHONY: update-man bench
