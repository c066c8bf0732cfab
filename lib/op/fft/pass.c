/* FFTW's estimated plans are poor at long strides, so it is only ever given one contiguous line.
 * Lines that lie across memory are gathered a few neighbours at a time, which also lets threads
 * share a single large image. */
#include "op/fft/pass.h"

#include <string.h>

#include "core/threads.h"
#include "op/fft/plans.h"

enum {
    ALIGNMENT = 64,
    NEIGHBOURS = 16,
    ROWS_TOGETHER = 4,
    ROWS_AHEAD = 16,
    TILE_BYTES = 1 << 20,
    TASK_POINTS = 1 << 15
};

/* The input or the output, as [outer][size][inner], and the lines that stand in for it. */
typedef struct {
    char *data;
    int64_t size;
    int64_t item;      /* Bytes in an element, */
    int64_t line_item; /* and in one of a line, where a real number may have become complex. */
    int64_t points;    /* Elements in the transform's line, */
    int64_t pitch;     /* and bytes from one such to the next. */
} side;

typedef struct {
    const tu_fft_pass *pass;
    const tu_fft_plan *plan;
    bool is_single;
    side in;
    side out;
    int64_t inner;
    int64_t width; /* The lines of a tile. */
    int64_t tiles_across;
} pass_job;

static void scale(const pass_job *job, char *values, int64_t bytes, double factor)
{
    if (factor == 1)
        return;
    const float narrow = (float)factor;
    /* Eight at a time, which the compiler turns into vectors. */
    const int64_t count = bytes / (job->is_single ? 4 : 8);
    int64_t i = 0;
    for (; job->is_single && i + 8 <= count; i += 8) {
        for (int k = 0; k < 8; k++)
            ((float *)values)[i + k] *= narrow;
    }
    for (; job->is_single && i < count; i++)
        ((float *)values)[i] *= narrow;
    for (; i < count; i++)
        ((double *)values)[i] *= factor;
}

static void scale_paired_bins(const pass_job *job, char *bins, int64_t item)
{
    scale(job, bins + item, (job->pass->points - 1) / 2 * item, job->pass->paired_scale);
}

static void transform_line(const pass_job *job, char *in, char *out)
{
    if (job->pass->kind == TU_FFT_REAL_INVERSE)
        scale_paired_bins(job, in, job->in.line_item);
    tu_fft_plan_run(job->plan, in, out);
    if (job->pass->kind == TU_FFT_REAL_FORWARD)
        scale_paired_bins(job, out, job->out.item);
    scale(job, out, job->out.points * job->out.item, job->pass->scale);
}

/* Rows that cross lines: `width` neighbouring elements every `stride` bytes, and lines every
 * `pitch`. */
typedef struct {
    char *strided;
    int64_t stride;
    char *lines;
    int64_t pitch;
    int64_t width;
} crossing;

/* These are inlined with a constant size and direction, so that each memcpy becomes one move. */
#define SPECIALISED static inline __attribute__((always_inline))

SPECIALISED void exchange_rows(crossing c, int64_t first, int64_t rows, int64_t item, bool to_lines)
{
    for (int64_t line = 0; line < c.width; line++) {
        char *across = c.strided + first * c.stride + line * item;
        char *along = c.lines + line * c.pitch + first * item;
#pragma GCC unroll 4
        for (int64_t i = 0; i < rows; i++, across += c.stride, along += item)
            memcpy(to_lines ? along : across, to_lines ? across : along, (size_t)item);
    }
}

/* The processor does not foresee strides this long, so rows are asked for ahead. */
SPECIALISED void exchange(crossing c, int64_t count, int64_t item, bool to_lines)
{
    int64_t row = 0;
    for (; row + ROWS_TOGETHER <= count; row += ROWS_TOGETHER) {
        const int64_t end = tu_min(count, row + ROWS_AHEAD + ROWS_TOGETHER);
        for (int64_t ahead = row + ROWS_AHEAD; ahead < end; ahead++) {
            for (int64_t at = 0; at < c.width * item; at += ALIGNMENT)
                __builtin_prefetch(c.strided + ahead * c.stride + at, 0, 2);
        }
        exchange_rows(c, row, ROWS_TOGETHER, item, to_lines);
    }
    exchange_rows(c, row, count - row, item, to_lines);
}

SPECIALISED void copy_tile(const side *s, int64_t inner, char *strided, char *lines, int64_t width,
                           bool to_lines)
{
    const int64_t count = tu_min(s->size, s->points);
    const crossing c = {strided, inner * s->item, lines, s->pitch, width};
    if (inner == 1)
        memcpy(to_lines ? lines : strided, to_lines ? strided : lines, (size_t)(count * s->item));
    else if (s->item == 4)
        exchange(c, count, 4, to_lines);
    else if (s->item == 8)
        exchange(c, count, 8, to_lines);
    else
        exchange(c, count, 16, to_lines);
}

/* A real number's bits are the low half of its complex form. */
static void make_complex(const pass_job *job, const char *reals, char *line, int64_t count)
{
    for (int64_t i = 0; job->is_single && i < count; i++) {
        uint32_t bits = 0;
        memcpy(&bits, reals + i * 4, sizeof bits);
        memcpy(line + i * 8, &(uint64_t){bits}, sizeof(uint64_t));
    }
    for (int64_t i = 0; !job->is_single && i < count; i++) {
        memcpy(line + i * 16, reals + i * 8, sizeof(double));
        memset(line + i * 16 + 8, 0, sizeof(double));
    }
}

/* `spare` is room for as many lines again, if they have to be made complex. */
static void gather(const pass_job *job, char *from, char *lines, char *spare, int64_t width)
{
    const side *in = &job->in;
    const int64_t count = tu_min(in->size, in->points);
    const bool widens = in->line_item > in->item;
    const char *reals = job->inner == 1 ? from : spare;
    if (!widens || job->inner > 1)
        copy_tile(in, job->inner, from, widens ? spare : lines, width, true);
    for (int64_t at = 0; at < width * in->pitch; at += in->pitch) {
        if (widens)
            make_complex(job, reals + at, lines + at, count);
        if (count < in->points)
            memset(lines + at + count * in->line_item, 0,
                   (size_t)((in->points - count) * in->line_item));
    }
}

static bool serves_as_line(const pass_job *job, const side *s, const char *first)
{
    return job->inner == 1 && s->item == s->line_item && s->size >= s->points &&
           (uintptr_t)first % ALIGNMENT == 0;
}

static void transform_tile(const pass_job *job, int64_t tile, char *in_lines, char *out_lines)
{
    const int64_t outer = tile / job->tiles_across;
    const int64_t column = tile % job->tiles_across * job->width;
    const int64_t width = tu_min(job->width, job->inner - column);
    char *from = job->in.data + (outer * job->in.size * job->inner + column) * job->in.item;
    char *to = job->out.data + (outer * job->out.size * job->inner + column) * job->out.item;
    if (job->pass->kind != TU_FFT_REAL_INVERSE && from != to && serves_as_line(job, &job->in, from))
        in_lines = from;
    else
        gather(job, from, in_lines, out_lines, width);
    if (serves_as_line(job, &job->out, to))
        out_lines = to;
    for (int64_t line = 0; line < width; line++)
        transform_line(job, in_lines + line * job->in.pitch, out_lines + line * job->out.pitch);
    if (out_lines != to)
        copy_tile(&job->out, job->inner, to, out_lines, width, false);
}

static bool transform_tiles(void *context, tu_range tiles)
{
    const pass_job *job = context;
    const tu_tensor *in_lines = tu_tensor_new(TU_U8, TU_SHAPE(job->width, job->in.pitch));
    /* These are also gather's spare lines, and a real inverse takes more bytes than it gives. */
    const tu_tensor *out_lines =
        tu_tensor_new(TU_U8, TU_SHAPE(job->width, tu_max(job->in.pitch, job->out.pitch)));
    if (!in_lines || !out_lines || !tu_fft_plan_has_room(job->plan))
        return false;
    for (int64_t tile = tiles.begin; tile < tiles.end; tile++)
        transform_tile(job, tile, in_lines->data, out_lines->data);
    return true;
}

/* An odd number of cache lines between lines keeps them out of each other's sets. */
static side side_of(const tu_tensor *tensor, int axis, int64_t points, bool has_real_lines)
{
    const int64_t item = (int64_t)tensor->item_size;
    const int64_t line_item = has_real_lines || tu_is_complex(tensor->dtype) ? item : 2 * item;
    const int64_t pitch = (tu_ceil_div(points * line_item, ALIGNMENT) | 1) * ALIGNMENT;
    return (side){tensor->data, tensor->shape.dim[axis], item, line_item, points, pitch};
}

static tu_tensor *output_for(tu_tensor *x, const tu_fft_pass *pass, int64_t given, bool is_spare)
{
    tu_dtype dtype = tu_real_dtype(x->dtype);
    if (pass->kind != TU_FFT_REAL_INVERSE)
        dtype = dtype == TU_F32 ? TU_C64 : TU_C128;
    tu_shape shape = x->shape;
    shape.dim[pass->axis] = pass->out_size;
    if (pass->out_size > given)
        return tu_tensor_zeros(dtype, &shape);
    if (is_spare && dtype == x->dtype && tu_shape_equal(&shape, &x->shape))
        return x;
    return tu_tensor_new(dtype, &shape);
}

tu_tensor *tu_fft_pass_run(tu_tensor *x, const tu_fft_pass *pass, bool is_spare)
{
    const int64_t bins = pass->points / 2 + 1;
    const int64_t taken = pass->kind == TU_FFT_REAL_INVERSE ? bins : pass->points;
    const int64_t given = pass->kind == TU_FFT_REAL_FORWARD ? bins : pass->points;
    tu_tensor *y = x ? output_for(x, pass, given, is_spare) : NULL;
    if (!y || y->count == 0)
        return y;
    const tu_dtype precision = tu_real_dtype(x->dtype);
    pass_job job = {.pass = pass,
                    .plan = tu_fft_line_plan(pass->kind, precision, pass->points),
                    .is_single = precision == TU_F32,
                    .in = side_of(x, pass->axis, taken, pass->kind == TU_FFT_REAL_FORWARD),
                    .out = side_of(y, pass->axis, given, pass->kind == TU_FFT_REAL_INVERSE),
                    .inner = tu_shape_product(&x->shape, pass->axis + 1, x->shape.rank)};
    job.width = tu_min(job.inner, tu_clamp(TILE_BYTES / job.out.pitch, 1, NEIGHBOURS));
    job.tiles_across = tu_ceil_div(job.inner, job.width);
    const int64_t tiles = tu_shape_product(&x->shape, 0, pass->axis) * job.tiles_across;
    const int64_t grain = tu_ceil_div(TASK_POINTS, pass->points * job.width);
    return job.plan && tu_parallel_ranges(tiles, grain, transform_tiles, &job) ? y : NULL;
}
