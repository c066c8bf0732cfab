/* Small arithmetic that every layer needs. */
#ifndef TU_CORE_UTIL_H
#define TU_CORE_UTIL_H

#include <stddef.h>
#include <stdint.h>

#define TU_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define TU_KIB ((int64_t)1 << 10)
#define TU_MIB ((int64_t)1 << 20)

/* The numbers from begin up to, but not including, end. */
typedef struct {
    int64_t begin;
    int64_t end;
} tu_range;

/* Borrowed bytes. */
typedef struct {
    const unsigned char *data;
    size_t size;
} tu_bytes;

static inline int64_t tu_range_length(tu_range range)
{
    return range.end - range.begin;
}

static inline int64_t tu_min(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static inline int64_t tu_max(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

static inline int64_t tu_clamp(int64_t value, int64_t low, int64_t high)
{
    return tu_max(low, tu_min(value, high));
}

/* These three take a positive divisor, and a dividend of either sign. */
static inline int64_t tu_floor_div(int64_t a, int64_t b)
{
    return a / b - (a % b < 0);
}

static inline int64_t tu_ceil_div(int64_t a, int64_t b)
{
    return a / b + (a % b > 0);
}

static inline int64_t tu_round_up(int64_t a, int64_t b)
{
    return tu_ceil_div(a, b) * b;
}

#endif
