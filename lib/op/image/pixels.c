#include "op/image/pixels.h"

#include <inttypes.h>
#include <string.h>

#include "kernel/cast.h"

enum { CHUNK = 512, BAND_VALUES = 1 << 15, LEAST_BAND_ROWS = 16, ROWS_AHEAD = 8, CACHE_LINE = 64 };

const tu_pixel_kernels *tu_pixel_kernels_for(tu_dtype dtype)
{
    return tu_compute_dtype(dtype) == TU_F64 ? &tu_image_kernel()->f64 : &tu_image_kernel()->f32;
}

double tu_full_scale(tu_dtype dtype)
{
    if (!tu_is_integer(dtype))
        return 1;
    const double beyond = ldexp(1, 8 * (int)tu_dtype_size(dtype) - tu_is_signed_integer(dtype));
    return floor(nextafter(beyond, 0));
}

/* Changes the values. */
static void store_doubles(tu_dtype dtype, double *values, void *out, int64_t count)
{
    const tu_cast_kernels *cast = tu_cast_kernel();
    if (!tu_is_float(dtype)) {
        const int bits = 8 * (int)tu_dtype_size(dtype);
        const double lowest = tu_is_signed_integer(dtype) ? -ldexp(1, bits - 1) : 0;
        cast->round(TU_ROUND_NEAREST, values, count);
        cast->confine(values, count, lowest, tu_full_scale(dtype), true);
    }
    cast->narrow(dtype, values, out, count);
}

static void convert(tu_dtype from, const void *in, tu_dtype to, void *out, int64_t count)
{
    tu_direct_cast *direct = tu_is_float(to) ? tu_cast_kernel()->direct(from, to) : NULL;
    if (from == to) {
        memcpy(out, in, (size_t)count * tu_dtype_size(to));
    } else if (from == TU_F32 && to == TU_U8) {
        tu_image_kernel()->to_bytes(in, out, count);
    } else if (from == TU_U8 && to == TU_F32) {
        tu_image_kernel()->from_bytes(in, out, count);
    } else if (direct) {
        direct(in, out, count);
    } else {
        for (int64_t done = 0; done < count; done += CHUNK) {
            double values[CHUNK];
            const int64_t length = tu_min(CHUNK, count - done);
            tu_cast_kernel()->widen(from, (const char *)in + (size_t)done * tu_dtype_size(from),
                                    values, length);
            store_doubles(to, values, (char *)out + (size_t)done * tu_dtype_size(to), length);
        }
    }
}

void tu_load_values(tu_dtype dtype, const void *in, void *out, int64_t count)
{
    convert(dtype, in, tu_compute_dtype(dtype), out, count);
}

void tu_store_values(tu_dtype dtype, const void *in, void *out, int64_t count)
{
    convert(tu_compute_dtype(dtype), in, dtype, out, count);
}

/* The processor does not foresee short runs that are a row apart. */
static void prefetch_row(const tu_tensor *image, int64_t y, tu_range columns)
{
    const unsigned char *begin = tu_pixel_at(image, y, columns.begin);
    const int64_t left = tu_pixel_at(image, image->shape.dim[0], 0) - begin;
    /* One line more: the run is not aligned, kernels read past it, and its neighbour comes next. */
    const int64_t size =
        tu_min(tu_pixel_at(image, y, columns.end) - begin, TU_KIB) + CACHE_LINE + TU_BYTE_SLACK;
    for (int64_t at = 0; at < tu_min(size, left); at += CACHE_LINE)
        __builtin_prefetch(begin + at);
    /* Without this GCC finds that the function has no effect, and drops its calls. */
    __asm__ volatile("");
}

void tu_prefetch_region(const tu_tensor *image, tu_region region)
{
    for (int64_t y = region.rows.begin; y < region.rows.end; y++)
        prefetch_row(image, y, region.columns);
}

void *tu_load_region(const tu_tensor *image, tu_region region)
{
    const size_t item = tu_working_size(image->dtype);
    const int64_t count = tu_range_length(region.columns) * image->shape.dim[2];
    char *values =
        tu_scratch((size_t)(tu_range_length(region.rows) * count + TU_PIXEL_SLACK) * item);
    if (!values)
        return NULL;
    char *next = values;
    for (int64_t y = region.rows.begin; y < region.rows.end; y++, next += (size_t)count * item) {
        prefetch_row(image, tu_min(y + ROWS_AHEAD, region.rows.end - 1), region.columns);
        tu_load_values(image->dtype, tu_pixel_at(image, y, region.columns.begin), next, count);
    }
    memset(next, 0, TU_PIXEL_SLACK * item);
    return values;
}

void *tu_colour_row(tu_pixel_value colour, tu_dtype dtype, int64_t width, int64_t channels)
{
    if (colour.count > 1 && (int64_t)colour.count != channels)
        return tu_fail_null("--fill has %zu values, but a pixel has %" PRId64, colour.count,
                            channels);
    const tu_tensor *row = tu_tensor_new(dtype, TU_SHAPE(tu_max(width, 1), channels));
    if (!row)
        return NULL;
    char *bytes = row->data;
    for (int64_t c = 0; c < channels; c++) {
        double value = colour.count ? colour.values[colour.count > 1 ? c : 0] : 0;
        store_doubles(dtype, &value, bytes + (size_t)c * row->item_size, 1);
    }
    const size_t size = tu_tensor_size(row);
    for (size_t done = tu_tensor_row_size(row); done < size; done *= 2)
        memcpy(bytes + done, bytes, done < size - done ? done : size - done);
    return bytes;
}

int64_t tu_rows_per_band(int64_t row_values)
{
    return tu_max(LEAST_BAND_ROWS, BAND_VALUES / tu_max(row_values, 1));
}
