/* Which instruction set the kernels use. */
#ifndef TU_CORE_CPU_H
#define TU_CORE_CPU_H

#include <stdbool.h>

typedef enum { TU_CPU_PORTABLE, TU_CPU_AVX2, TU_CPU_AVX512, TU_CPU_LEVELS } tu_cpu;

/* The best level that this processor has, within the cap. */
tu_cpu tu_cpu_level(void);

/* Caps the level by name, as TU_CPU does. Call it before any work starts. */
bool tu_cpu_cap(const char *name);

const char *tu_cpu_name(tu_cpu level);

#endif
