/* The two 16-bit float types, one value at a time. Narrowing rounds once, to nearest even. */
#ifndef TU_CORE_HALF_H
#define TU_CORE_HALF_H

#include <math.h>
#include <stdint.h>
#include <string.h>

static inline uint32_t tu_float_bits(float value)
{
    uint32_t bits = 0;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static inline float tu_float_from_bits(uint32_t bits)
{
    float value = 0;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static inline float tu_bf16_to_float(uint16_t half)
{
    return tu_float_from_bits((uint32_t)half << 16);
}

static inline uint16_t tu_bf16_from_float(float value)
{
    const uint32_t bits = tu_float_bits(value);
    const uint32_t rounded = bits + 0x7FFF + (bits >> 16 & 1);
    return (uint16_t)((isnan(value) ? bits | 0x400000 : rounded) >> 16);
}

static inline float tu_f16_to_float(uint16_t half)
{
    const uint32_t sign = (uint32_t)(half & 0x8000) << 16;
    const uint32_t shifted = (uint32_t)(half & 0x7FFF) << 13;
    if ((half & 0x7C00) == 0x7C00)
        return tu_float_from_bits(sign | 0x7F800000 | shifted | (half & 0x3FF ? 0x400000 : 0));
    /* The product moves the exponent's bias, and normalises what was subnormal. */
    return tu_float_from_bits(sign | tu_float_bits(tu_float_from_bits(shifted) * 0x1p112F));
}

static inline uint16_t tu_f16_from_float(float value)
{
    const uint32_t sign = tu_float_bits(value) >> 16 & 0x8000;
    const float size = fabsf(value);
    const uint32_t bits = tu_float_bits(size);
    if (isnan(value))
        return (uint16_t)(sign | 0x7E00 | (bits >> 13 & 0x3FF));
    if (size >= 65520.0F)
        return (uint16_t)(sign | 0x7C00);
    /* Beside one half, a float's last place is 2^-24: the step between subnormal halves. */
    if (size < 0x1p-14F)
        return (uint16_t)(sign | (tu_float_bits(size + 0.5F) & 0x7FF));
    return (uint16_t)(sign | (bits - (112U << 23) + 0xFFF + (bits >> 13 & 1)) >> 13);
}

/* Narrows with the last bit set if anything was lost, so that a second rounding to a 16-bit type
 * gives what one rounding from the double would. */
static inline float tu_float_rounded_to_odd(double value)
{
    const float nearest = (float)value;
    if ((double)nearest == value || isnan(value))
        return nearest;
    const uint32_t toward_zero = tu_float_bits(nearest) - (fabs((double)nearest) > fabs(value));
    return tu_float_from_bits(toward_zero | 1);
}

#endif
