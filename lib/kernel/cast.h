/* Conversion between element types. The real types here are bool, the integers and the floats. */
#ifndef TU_KERNEL_CAST_H
#define TU_KERNEL_CAST_H

#include <stdint.h>

#include "core/dtype.h"
#include "kernel/family.h"

typedef enum {
    TU_ROUND_TRUNC,
    TU_ROUND_NEAREST,
    TU_ROUND_FLOOR,
    TU_ROUND_CEIL,
    TU_ROUND_STOCHASTIC,
} tu_rounding;

/* Converts with rounding to nearest; false if a finite value became infinite. */
typedef bool tu_direct_cast(const void *in, void *out, int64_t count);

typedef struct {
    /* From any real type; false if a 64-bit integer may not have been held exactly. */
    bool (*widen)(tu_dtype dtype, const void *in, double *out, int64_t count);

    /* To whole numbers, in place, in any mode but the stochastic one. */
    void (*round)(tu_rounding mode, double *values, int64_t count);

    /* The stochastic mode: up where the draw is below the fraction. */
    void (*round_by_draws)(double *values, const double *draws, int64_t count);

    /* Divides each finite value by its step: the last place of a float type, narrower than f64,
     * with so many digits and this least exponent, as frexp gives it, of a normal number. */
    void (*count_steps)(double *values, double *steps, int64_t count, int digits,
                        int least_exponent);

    /* Whether all lie in [low, high], after clamping them, and NaN to 0, if `saturate`. */
    bool (*confine)(double *values, int64_t count, double low, double high, bool saturate);

    /* To any real type: for an integer type, from whole numbers that it holds; for a float type,
     * to nearest. False if a finite value became infinite. */
    bool (*narrow)(tu_dtype dtype, const double *in, void *out, int64_t count);

    /* To integers of `size` bytes, keeping the low bits of whole numbers that i64 holds. */
    void (*wrap)(size_t size, const double *in, void *out, int64_t count);

    /* A shortcut for a common pair, or NULL. */
    tu_direct_cast *(*direct)(tu_dtype from, tu_dtype to);
} tu_cast_kernels;

TU_KERNEL_FAMILY(cast)

#endif
