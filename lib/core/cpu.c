#include "core/cpu.h"

#include <stdatomic.h>
#include <string.h>

#include "core/error.h"

static const char *const names[TU_CPU_LEVELS] = {"portable", "avx2", "avx512"};
static tu_cpu cap = TU_CPU_AVX512;

#ifdef TU_HAVE_X86_KERNELS
#include <cpuid.h>

static bool has_avx512(void)
{
#ifdef TU_EMULATE_AVX512
    return true;
#else
    return __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
           __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
#endif
}

/* Clang's __builtin_cpu_supports does not know this one. */
static bool has_f16c(void)
{
    unsigned eax, ebx, ecx, edx; // NOLINT(readability-isolate-declaration)
    return __get_cpuid(1, &eax, &ebx, &ecx, &edx) && (ecx & bit_F16C);
}

static tu_cpu detect(void)
{
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma") || !has_f16c())
        return TU_CPU_PORTABLE;
    return has_avx512() ? TU_CPU_AVX512 : TU_CPU_AVX2;
}
#else
static tu_cpu detect(void)
{
    return TU_CPU_PORTABLE;
}
#endif

tu_cpu tu_cpu_level(void)
{
    /* A virtual machine is slow to answer, so the processor is asked once. */
    static _Atomic tu_cpu best = TU_CPU_LEVELS;
    if (best == TU_CPU_LEVELS)
        best = detect();
    return best < cap ? best : cap;
}

bool tu_cpu_cap(const char *name)
{
    for (tu_cpu level = TU_CPU_PORTABLE; level < TU_CPU_LEVELS; level++) {
        if (strcmp(name, names[level]) == 0) {
            cap = level;
            return true;
        }
    }
    return tu_fail_usage("'%s' is not one of portable, avx2 and avx512", name);
}

const char *tu_cpu_name(tu_cpu level)
{
    return names[level];
}
