#include "kernel/local.h"

#include "kernel/simd/vector.h"

#if defined __AVX512BW__ && TU_VECTOR_BYTES == 64
#include <immintrin.h>
#define NATIVE(name, a, b) JOINED(_mm512_##name, BITS)((__m512i)(a), (__m512i)(b))
#elif defined __AVX2__ && TU_VECTOR_BYTES == 32
#include <immintrin.h>
#define NATIVE(name, a, b) JOINED(_mm256_##name, BITS)((__m256i)(a), (__m256i)(b))
#endif

#define JOINED(a, b) JOINED_AS_IS(a, b)
#define JOINED_AS_IS(a, b) a##b
#define TYPED(name) JOINED(name##_, SUFFIX)
#define VECTOR JOINED(v, SUFFIX)
#define LANES ((int64_t)(TU_VECTOR_BYTES / sizeof(ITEM)))

/* So many vectors of a row go together. */
enum { ABREAST = 4 };

/* In bytes. A processor follows only a few streams by itself, and each plane of a window is one. */
enum { AHEAD = 256 };

typedef uint8_t vu8 __attribute__((vector_size(TU_VECTOR_BYTES)));
typedef uint16_t vu16 __attribute__((vector_size(TU_VECTOR_BYTES)));
typedef uint32_t vu32 __attribute__((vector_size(TU_VECTOR_BYTES)));
typedef uint64_t vu64 __attribute__((vector_size(TU_VECTOR_BYTES)));

TU_VECTOR_FUNCTIONS(u8, uint8_t)
TU_VECTOR_FUNCTIONS(u16, uint16_t)
TU_VECTOR_FUNCTIONS(u32, uint32_t)
TU_VECTOR_FUNCTIONS(u64, uint64_t)

#define ITEM float
#define SUFFIX f32
#include "kernel/simd/local_reals.inc"

#define ITEM double
#define SUFFIX f64
#include "kernel/simd/local_reals.inc"

#define ITEM uint8_t
#define SUFFIX u8
#define BITS 8
#include "kernel/simd/local_keys.inc"

#define ITEM uint16_t
#define SUFFIX u16
#define BITS 16
#include "kernel/simd/local_keys.inc"

#define ITEM uint32_t
#define SUFFIX u32
#define BITS 32
#include "kernel/simd/local_keys.inc"

#define ITEM uint64_t
#define SUFFIX u64
#define BITS 64
#include "kernel/simd/local_keys.inc"

TU_KERNEL_TABLE(local) = {
    {&reals_f32, &reals_f64}, {&keys_u8, &keys_u16, &keys_u32, &keys_u64}, TU_VECTOR_BYTES};
