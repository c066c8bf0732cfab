/* What lies beyond the end of an axis. The GPU's kernels use this too. */
#ifndef TU_KERNEL_BORDER_H
#define TU_KERNEL_BORDER_H

#include <stdint.h>

#ifdef __CUDACC__
#define TU_ANY_DEVICE static __device__ __forceinline__
#else
#define TU_ANY_DEVICE static inline
#endif

/* What padding holds, as in np.pad. */
typedef enum {
    TU_BORDER_ZERO,
    TU_BORDER_EDGE,
    TU_BORDER_REFLECT,
    TU_BORDER_SYMMETRIC,
    TU_BORDER_WRAP,
} tu_border;

/* The cell inside that a coordinate outside repeats. Neither the border nor the size is zero. */
TU_ANY_DEVICE int64_t tu_border_fold(tu_border border, int64_t coordinate, int64_t size)
{
    if (border == TU_BORDER_EDGE || size == 1)
        return coordinate < 0 ? 0 : size - 1;
    const int64_t repeats_edge = border == TU_BORDER_SYMMETRIC;
    const int64_t period = border == TU_BORDER_WRAP ? size : 2 * (size - 1 + repeats_edge);
    const int64_t phase = coordinate % period + (coordinate % period < 0 ? period : 0);
    return phase < size ? phase : period - repeats_edge - phase;
}

#endif
