#include "io/bounds.h"

#include <inttypes.h>
#include <string.h>

#include "core/error.h"
#include "core/util.h"

enum { ALWAYS_ALLOWED = 256 << 20, MOST_RATIO = 1 << 15, MOST_PADDING_RATIO = 1 << 10 };

static const int64_t most_pixels = (int64_t)1 << 32;

int64_t tu_most_unpacked(int64_t packed)
{
    return ALWAYS_ALLOWED + tu_min(packed, INT64_MAX / 2 / MOST_RATIO) * MOST_RATIO;
}

bool tu_check_unpacked(int64_t size, int64_t packed)
{
    return size <= tu_most_unpacked(packed) ||
           tu_fail("%" PRId64 " bytes claim to unpack to %" PRId64
                   "; the limit is %d MiB plus %d times their size",
                   packed, size, ALWAYS_ALLOWED >> 20, MOST_RATIO);
}

bool tu_check_pixels(int64_t height, int64_t width)
{
    return (double)height * (double)width <= (double)most_pixels ||
           tu_fail("it is %" PRId64 " high and %" PRId64 " wide; the limit is %" PRId64 " pixels",
                   height, width, most_pixels);
}

bool tu_check_outer_name(const char *name)
{
    return strlen(name) <= TU_LONGEST_OUTER_NAME ||
           tu_fail("'%.40s...' holds other fields, so the limit for its name is %d bytes", name,
                   TU_LONGEST_OUTER_NAME);
}

bool tu_check_padding(int64_t count, int64_t width, int64_t total)
{
    const double padded = (double)count * (double)width;
    return padded <= ALWAYS_ALLOWED + MOST_PADDING_RATIO * (double)(total + count) ||
           tu_fail("%" PRId64 " strings would each be padded to the %" PRId64
                   " bytes of the longest; the limit is %d MiB plus %d times their own size",
                   count, width, ALWAYS_ALLOWED >> 20, MOST_PADDING_RATIO);
}
