AC_PREREQ([2.69])
AC_INIT([tensorutils], [0.1.0])
AC_CONFIG_SRCDIR([lib/core/tensor.c])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_HEADERS([config.h])
AM_INIT_AUTOMAKE([1.16 foreign subdir-objects tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])
AC_CANONICAL_HOST

AC_PROG_CC
AC_USE_SYSTEM_EXTENSIONS
AC_SYS_LARGEFILE
AM_PROG_AR
AC_PROG_RANLIB
AC_CHECK_TOOL([OBJDUMP], [objdump])
AC_CHECK_TOOL([PKG_CONFIG], [pkg-config])
AS_IF([test -z "$OBJDUMP"], [AC_MSG_ERROR([objdump is missing; on Debian, install binutils])])
AS_IF([test -z "$PKG_CONFIG"], [AC_MSG_ERROR([pkg-config is missing; on Debian, install pkg-config])])
AC_C_BIGENDIAN([AC_MSG_ERROR([only little-endian processors are supported])])
AC_SEARCH_LIBS([pthread_create], [pthread])
AC_SEARCH_LIBS([dlopen], [dl])
AC_SEARCH_LIBS([cos], [m])

dnl TU_FIND(MODULE, DEBIAN-PACKAGE, [LEAST-VERSION]): adds a library's headers, and sets tu_libs.
AC_DEFUN([TU_FIND], [
  AC_MSG_CHECKING([for $1])
  AS_IF([$PKG_CONFIG --exists "$1"], [], [AC_MSG_ERROR([$1 is missing; on Debian, install $2])])
  m4_ifnblank([$3], [AS_IF([$PKG_CONFIG --atleast-version=$3 "$1"], [],
    [AC_MSG_ERROR([$1 $($PKG_CONFIG --modversion $1) is too old; $3 or later is needed. Build a newer one, and name the folder of its $1.pc in PKG_CONFIG_PATH])])])
  LIBRARY_CPPFLAGS="$LIBRARY_CPPFLAGS $($PKG_CONFIG --cflags "$1" | sed 's/-I/-isystem /g')"
  tu_libs=$($PKG_CONFIG --libs "$1")])

dnl TU_LINK(MODULE, DEBIAN-PACKAGE): a library so light that every tool links it.
AC_DEFUN([TU_LINK], [
  TU_FIND([$1], [$2])
  LIBS="$tu_libs $LIBS"
  AC_MSG_RESULT([yes])])

dnl TU_LOAD(MODULE, DEBIAN-PACKAGE, NAME, [LEAST-VERSION]): a library that is loaded on first use.
dnl Defines TU_SONAME_<NAME> as the name that linking with -lNAME would record.
AC_DEFUN([TU_LOAD], [
  TU_FIND([$1], [$2], [$4])
  tu_saved_libs=$LIBS
  tu_soname=
  LIBS="-Wl,--no-as-needed $tu_libs"
  AC_LINK_IFELSE([AC_LANG_PROGRAM([], [])],
    [tu_soname=$($OBJDUMP -p conftest$EXEEXT | sed -n 's/^ *NEEDED *\(lib$3[[-._0-9]].*\)/\1/p')])
  LIBS=$tu_saved_libs
  AS_IF([test -z "$tu_soname"], [AC_MSG_ERROR([$1 has no shared library; on Debian, install $2])])
  AC_MSG_RESULT([$tu_soname])
  AC_DEFINE_UNQUOTED(AS_TR_CPP([TU_SONAME_$3]), ["$tu_soname"], [The file that $1 is loaded from.])])

dnl TU_MAY_LOAD(OPTION, MODULE, DEBIAN-PACKAGE, NAME, WHAT): the same, unless it is missing or the
dnl build is --without-OPTION. TU_SONAME_<NAME> is then not defined.
AC_DEFUN([TU_MAY_LOAD], [
  AC_ARG_WITH([$1], [AS_HELP_STRING([--without-$1], [leave out $5 (default: if $2 is missing)])])
  AS_IF([test "$with_$1" = yes || { test "$with_$1" != no && $PKG_CONFIG --exists "$2"; }],
    [TU_LOAD([$2], [$3], [$4])],
    [AC_MSG_NOTICE([leaving out $5; on Debian, $3 has what it needs])])])

TU_LINK([zlib], [zlib1g-dev])
TU_LOAD([fftw3], [libfftw3-dev], [fftw3])
TU_LOAD([fftw3f], [libfftw3-dev], [fftw3f])
TU_LOAD([libpng], [libpng-dev], [png])
TU_LOAD([libjpeg], [libjpeg-dev], [jpeg])
TU_LOAD([libtiff-4], [libtiff-dev], [tiff], [4.5])
TU_LOAD([libwebp], [libwebp-dev], [webp])
TU_LOAD([sndfile], [libsndfile1-dev], [sndfile], [1.1])
TU_LOAD([expat], [libexpat1-dev], [expat])
TU_LOAD([yaml-0.1], [libyaml-dev], [yaml])
TU_LOAD([libarchive], [libarchive-dev], [archive])
TU_MAY_LOAD([hdf5], [hdf5], [libhdf5-dev], [hdf5], [HDF5 files])
TU_MAY_LOAD([blosc], [blosc], [libblosc-dev], [blosc], [chunks packed by blosc])
TU_MAY_LOAD([zstd], [libzstd], [libzstd-dev], [zstd], [chunks packed by zstd])
TU_MAY_LOAD([openblas], [openblas], [libopenblas-dev], [openblas], [linear algebra in tmath])
AC_SUBST([LIBRARY_CPPFLAGS])

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat warnings as errors])])
AS_IF([test "$enable_werror" = yes], [AC_SUBST([WERROR], [-Werror])])

AC_ARG_ENABLE([emulated-avx512],
  [AS_HELP_STRING([--enable-emulated-avx512],
    [build the AVX-512 kernels from AVX2 instructions, to test them without such a processor])])
AVX2_CFLAGS='-mavx2 -mfma -mf16c'
AVX512_CFLAGS="$AVX2_CFLAGS -mavx512f -mavx512bw -mavx512dq -mavx512vl -mprefer-vector-width=512"
AS_IF([test "$enable_emulated_avx512" = yes], [
  AVX512_CFLAGS="$AVX2_CFLAGS -Wno-psabi"
  AC_DEFINE([TU_EMULATE_AVX512], [1], [The AVX-512 kernels need only AVX2.])])
AC_SUBST([AVX2_CFLAGS])
AC_SUBST([AVX512_CFLAGS])
AM_CONDITIONAL([X86_KERNELS], [test "$host_cpu" = x86_64])
AS_IF([test "$host_cpu" = x86_64],
  [AC_DEFINE([TU_HAVE_X86_KERNELS], [1], [The AVX2 and AVX-512 kernels are built.])])

AC_ARG_WITH([cuda],
  [AS_HELP_STRING([--with-cuda], [build the module for --device cuda (default: if nvcc is found)])])
AC_ARG_VAR([NVCC], [NVIDIA's CUDA compiler])
AC_ARG_VAR([NVCCFLAGS], [its options (default: -O2 -arch=all-major)])
tu_cuda=no
AS_IF([test "$with_cuda" != no && test "$cross_compiling" != yes],
  [AC_PATH_PROG([NVCC], [nvcc], [], [$PATH$PATH_SEPARATOR/usr/local/cuda/bin])
   AS_IF([test -n "$NVCC"], [
     AC_MSG_CHECKING([for CUDA 11.5 or later, with cuFFT and cuBLAS])
     cat >conftest.cu <<EOF
#include <cublas_v2.h>
#include <cufft.h>
static_assert(CUDART_VERSION >= 11050, "too old");
int main() { return cufftDestroy(0) + cublasDestroy(0); }
EOF
     $NVCC $NVCCFLAGS conftest.cu -o conftest -lcufft -lcublas >&AS_MESSAGE_LOG_FD 2>&1 &&
       tu_cuda=yes
     rm -f conftest conftest.cu
     AC_MSG_RESULT([$tu_cuda])])])
AS_IF([test "$with_cuda" = yes && test "$tu_cuda" = no],
  [AC_MSG_ERROR([--with-cuda needs the CUDA toolkit, with cuFFT and cuBLAS; name its nvcc in NVCC])])
dnl The default comes after the check, which it would slow by compiling for every kind of GPU.
: "${NVCCFLAGS=-O2 -arch=all-major}"
dnl A toolkit with a folder of its own is often unknown to the dynamic linker.
tu_cuda_libraries=${NVCC%/bin/nvcc}/lib64
AS_IF([test -f "$tu_cuda_libraries/libcufft.so" && test "$tu_cuda_libraries" != /usr/lib64],
  [AC_SUBST([CUDA_LDFLAGS], ["-Xlinker -rpath=$tu_cuda_libraries"])])
AM_CONDITIONAL([CUDA], [test "$tu_cuda" = yes])
tu_module_folder=$(
  test "$prefix" != NONE || prefix=$ac_default_prefix
  test "$exec_prefix" != NONE || exec_prefix=$prefix
  eval "eval \"echo \\\"$libdir/$PACKAGE\\\"\"")
AC_DEFINE_UNQUOTED([TU_MODULE_FOLDER], ["$tu_module_folder"], [Where the CUDA module is installed.])

AC_ARG_VAR([PYTHON], [Python with NumPy and SciPy, for the tests (default: /usr/bin/python3)])
: "${PYTHON:=/usr/bin/python3}"

AM_CONDITIONAL([CROSS_COMPILING], [test "$cross_compiling" = yes])

AC_CONFIG_FILES([Makefile lib/tensorutils.pc])
AC_OUTPUT
