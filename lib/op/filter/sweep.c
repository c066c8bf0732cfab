#include "op/filter/sweep.h"

#include <string.h>

#include "core/threads.h"
#include "kernel/cast.h"

enum { LEAST_TASK_BYTES = 32 << 10, SHORT_ROW = 128, CACHE_LINE = 64, MOST_FETCHED = 2048 };

static tu_key_coding coding_of(tu_dtype dtype, bool is_nan_least)
{
    static const uint64_t infinities[TU_TEXT] = {
        [TU_F16] = 0x7C00, [TU_BF16] = 0x7F80, [TU_F32] = 0x7F800000, [TU_F64] = 0x7FF0ULL << 48};
    const bool has_sign = tu_is_signed_integer(dtype) || tu_is_float(dtype);
    return (tu_key_coding){(uint64_t)has_sign << (8 * tu_dtype_size(dtype) - 1), infinities[dtype],
                           is_nan_least};
}

static int64_t stride_of(const tu_tensor *tensor, int axis)
{
    return tu_shape_product(&tensor->shape, axis + 1, tensor->shape.rank) *
           (int64_t)tensor->item_size;
}

bool tu_sweep_begin(tu_sweep *sweep, const tu_excerpt *excerpt, const tu_footprint *footprint,
                    tu_working_form form)
{
    const tu_tensor *x = excerpt->x;
    const tu_shape shape = tu_section_shape(&excerpt->output);
    tu_tensor *y =
        tu_tensor_new(form == TU_AS_REALS ? tu_compute_dtype(x->dtype) : x->dtype, &shape);
    if (!y)
        return false;
    *sweep = (tu_sweep){excerpt, footprint, y, .form = form};
    for (int axis = 0; axis < 3; axis++) {
        const int i = axis - (3 - excerpt->axes.count);
        const int own = i < 0 ? 0 : excerpt->axes.axis[i];
        sweep->axes[axis] =
            i < 0
                ? (tu_sweep_axis){1, {0, 1}, {0, 1}}
                : (tu_sweep_axis){excerpt->whole.dim[own], excerpt->held.along[own],
                                  excerpt->output.along[own], stride_of(x, own), stride_of(y, own)};
    }
    sweep->item_size = (int64_t)tu_dtype_size(tu_real_dtype(y->dtype));
    sweep->pixel_size = sweep->axes[TU_W].out_stride;
    sweep->channels = sweep->pixel_size / sweep->item_size;
    if (form != TU_AS_REALS)
        sweep->coding = coding_of(x->dtype, form == TU_AS_KEYS_NAN_LEAST);
    sweep->is_as_stored = x->dtype == y->dtype && sweep->coding.sign == 0;
    return true;
}

/* Rows */

static void convert(tu_sweep *sweep, const void *from, void *to, int64_t pixels)
{
    const tu_dtype stored = sweep->excerpt->x->dtype;
    const int64_t count = pixels * sweep->channels;
    if (sweep->is_as_stored)
        memcpy(to, from, (size_t)(pixels * sweep->pixel_size));
    else if (sweep->form == TU_AS_REALS && sweep->y->dtype == TU_F64)
        tu_cast_kernel()->widen(stored, from, to, count);
    else if (sweep->form == TU_AS_REALS)
        tu_cast_kernel()->direct(stored, TU_F32)(from, to, count);
    else if (tu_local_keys_of((size_t)sweep->item_size)->encode(&sweep->coding, from, to, count) &&
             !sweep->has_nan)
        sweep->has_nan = true;
}

static bool is_within(tu_range range, int64_t coordinate)
{
    return coordinate >= range.begin && coordinate < range.end;
}

static bool locate(const tu_sweep *sweep, int axis, tu_range there, int64_t *coordinate)
{
    if (is_within(there, *coordinate))
        return true;
    if (sweep->excerpt->border == TU_BORDER_ZERO)
        return false;
    *coordinate = tu_border_fold(sweep->excerpt->border, *coordinate, sweep->axes[axis].size);
    return true;
}

bool tu_tile_locate(const tu_sweep_tile *tile, int axis, int64_t *coordinate)
{
    return locate(tile->sweep, axis, tile->read[axis], coordinate);
}

/* A processor does not foresee pieces of rows from many planes. */
static void fetch_next_row(const tu_sweep_tile *tile, const char *row)
{
    const tu_sweep_axis *axes = tile->sweep->axes;
    const tu_range read = tile->read[TU_W];
    const int64_t begin = tu_max(read.begin - axes[TU_W].held.begin, 0) * axes[TU_W].in_stride;
    const int64_t size = tu_min(tu_range_length(read) * axes[TU_W].in_stride, MOST_FETCHED);
    for (int64_t at = 0; at < size; at += CACHE_LINE)
        __builtin_prefetch(row + axes[TU_H].in_stride + begin + at, 0, 2);
}

const void *tu_tile_row(const tu_sweep_tile *tile, int64_t d, int64_t h, void *room)
{
    tu_sweep *sweep = tile->sweep;
    const tu_sweep_axis *axes = sweep->axes;
    if (!locate(sweep, TU_D, axes[TU_D].held, &d) || !locate(sweep, TU_H, axes[TU_H].held, &h))
        return tile->zeros;
    const char *row = tile->in + (d - axes[TU_D].held.begin) * axes[TU_D].in_stride +
                      (h - axes[TU_H].held.begin) * axes[TU_H].in_stride;
    if (axes[TU_D].size > 1 && h + 1 < axes[TU_H].held.end)
        fetch_next_row(tile, row);
    const tu_range held = axes[TU_W].held;
    const tu_range read = tile->read[TU_W];
    if (sweep->is_as_stored && read.begin >= held.begin && read.end <= held.end)
        return row + (read.begin - held.begin) * axes[TU_W].in_stride;
    for (int64_t w = read.begin; w < read.end;) {
        int64_t source = w;
        locate(sweep, TU_W, held, &source);
        const int64_t run = tu_min(read.end - w, held.end - source);
        convert(sweep, row + (source - held.begin) * axes[TU_W].in_stride,
                (char *)room + (w - read.begin) * sweep->pixel_size, run);
        w += run;
    }
    return room;
}

static inline __attribute__((always_inline)) void pad_by(const tu_sweep_tile *tile, char *row,
                                                         int64_t pixel_size)
{
    const int64_t left = tile->read[TU_W].begin - tile->padded[TU_W].begin;
    const int64_t right = tile->padded[TU_W].end - tile->read[TU_W].end;
    const int64_t *mirrors = tile->mirrors;
    const char *from = tile->zeros ? tile->zeros : row;
    char *rest = row + tu_range_length(tile->read[TU_W]) * pixel_size;
    for (int64_t i = 0; i < left; i++)
        memcpy(row + i * pixel_size, from + mirrors[i] * pixel_size, (size_t)pixel_size);
    for (int64_t i = left; i < left + right; i++)
        memcpy(rest + i * pixel_size, from + mirrors[i] * pixel_size, (size_t)pixel_size);
}

void tu_tile_pad(const tu_sweep_tile *tile, char *row)
{
    const int64_t pixel_size = tile->sweep->pixel_size;
    if (pixel_size == 1)
        pad_by(tile, row, 1);
    else if (pixel_size == 2)
        pad_by(tile, row, 2);
    else if (pixel_size == 4)
        pad_by(tile, row, 4);
    else
        pad_by(tile, row, pixel_size);
}

void tu_tile_put(const tu_sweep_tile *tile, int64_t d, int64_t h, const void *row)
{
    const tu_sweep *sweep = tile->sweep;
    const int64_t count = tu_range_length(tile->along[TU_W]) * sweep->channels;
    char *to = tu_tile_output(tile, d, h);
    if (sweep->coding.sign != 0)
        tu_local_keys_of((size_t)sweep->item_size)->decode(&sweep->coding, row, to, count);
    else if (row != to)
        memcpy(to, row, (size_t)(count * sweep->item_size));
}

bool tu_tile_gather(const tu_sweep_tile *tile, tu_padded_tile *padded)
{
    const tu_range *ranges = tile->padded;
    int64_t size = tile->sweep->pixel_size;
    int64_t corner = 0;
    for (int axis = TU_W; axis >= TU_D; size *= tu_range_length(ranges[axis--])) {
        const int64_t first = tile->along[axis].begin - tile->sweep->footprint->before[axis];
        /* Loads from rows that are aligned alike seldom straddle two lines of the cache. */
        size = axis == TU_H && size > SHORT_ROW ? tu_row_pitch(size) : size;
        padded->strides[axis] = size;
        corner += (first - ranges[axis].begin) * size;
    }
    char *row = tu_scratch((size_t)size + TU_NETWORK_SLACK);
    if (!row)
        return false;
    padded->corner = row + corner;
    const int64_t left = (tile->read[TU_W].begin - ranges[TU_W].begin) * padded->strides[TU_W];
    for (int64_t d = ranges[TU_D].begin; d < ranges[TU_D].end; d++) {
        for (int64_t h = ranges[TU_H].begin; h < ranges[TU_H].end; h++) {
            const void *from = tu_tile_row(tile, d, h, row + left);
            if (from != row + left)
                memcpy(row + left, from,
                       (size_t)(tu_range_length(tile->read[TU_W]) * padded->strides[TU_W]));
            tu_tile_pad(tile, row);
            row += padded->strides[TU_H];
        }
    }
    return true;
}

/* Tiles */

typedef struct {
    tu_sweep *sweep;
    int64_t sides[3];
    int64_t counts[3];
    tu_tile_filter *filter;
    const void *context;
} tiling;

/* Volumes are numbered over the other axes that lie ahead of the last spatial one. */
static void find_volume(tu_sweep_tile *tile, int64_t volume)
{
    const tu_excerpt *excerpt = tile->sweep->excerpt;
    const tu_tensor *y = tile->sweep->y;
    tile->in = excerpt->x->data;
    tile->out = y->data;
    for (int spatial = excerpt->axes.count - 1, axis = excerpt->axes.axis[spatial]; axis >= 0;
         axis--) {
        if (spatial >= 0 && axis == excerpt->axes.axis[spatial]) {
            spatial--;
            continue;
        }
        tile->in += volume % y->shape.dim[axis] * stride_of(excerpt->x, axis);
        tile->out += volume % y->shape.dim[axis] * stride_of(y, axis);
        volume /= y->shape.dim[axis];
    }
}

static bool prepare_border(tu_sweep_tile *tile)
{
    tu_sweep *sweep = tile->sweep;
    const tu_range padded = tile->padded[TU_W];
    const tu_range read = tile->read[TU_W];
    const int64_t count = tu_range_length(padded) - tu_range_length(read);
    if (!(tile->mirrors = tu_alloc((size_t)count, sizeof(int64_t))))
        return false;
    if (sweep->excerpt->border == TU_BORDER_ZERO) {
        char *zeros = tu_alloc((size_t)tu_range_length(padded), (size_t)sweep->pixel_size);
        if (zeros && sweep->coding.sign != 0)
            convert(sweep, zeros, zeros, tu_range_length(padded));
        return (tile->zeros = zeros);
    }
    for (int64_t i = 0; i < count; i++) {
        int64_t w = padded.begin + i + (padded.begin + i < read.begin ? 0 : tu_range_length(read));
        tu_tile_locate(tile, TU_W, &w);
        tile->mirrors[i] = w - padded.begin;
    }
    return true;
}

static bool filter_tile(const tiling *self, int64_t index)
{
    TU_SCOPE;
    tu_sweep_tile tile = {self->sweep};
    for (int axis = TU_W; axis >= TU_D; index /= self->counts[axis--]) {
        const tu_sweep_axis *own = &self->sweep->axes[axis];
        const int64_t begin = own->output.begin + index % self->counts[axis] * self->sides[axis];
        const int64_t end = tu_min(begin + self->sides[axis], own->output.end);
        const int64_t reach = tu_footprint_reach(self->sweep->footprint, axis);
        tile.along[axis] = (tu_range){begin, end};
        tile.read[axis] = tile.padded[axis] = (tu_range){begin - reach, end + reach};
        if (self->sweep->excerpt->border != TU_BORDER_WRAP)
            tile.read[axis] = (tu_range){tu_max(begin - reach, 0), tu_min(end + reach, own->size)};
    }
    find_volume(&tile, index);
    return prepare_border(&tile) && self->filter(self->context, &tile);
}

static bool filter_tiles(void *context, tu_range range)
{
    for (int64_t index = range.begin; index < range.end; index++) {
        if (!filter_tile(context, index))
            return false;
    }
    return true;
}

/* Tiles come out about equal, and in a multiple of what suits the kernels if that was asked for. */
static int64_t even_side(int64_t length, int64_t most)
{
    const int64_t multiple = tu_min(most & -most, 32);
    return tu_min(tu_round_up(tu_ceil_div(length, tu_ceil_div(length, most)), multiple), length);
}

tu_tensor *tu_sweep_run(tu_sweep *sweep, const int64_t sides[3], tu_tile_filter *filter,
                        const void *context)
{
    tiling self = {sweep, .filter = filter, .context = context};
    int64_t count = (int64_t)tu_tensor_size(sweep->y) / sweep->pixel_size;
    int64_t tile_size = sweep->pixel_size;
    for (int axis = 0; axis < 3; axis++) {
        const int64_t length = tu_range_length(sweep->axes[axis].output);
        self.sides[axis] = even_side(length, tu_max(sides[axis], 1));
        self.counts[axis] = tu_ceil_div(length, self.sides[axis]);
        count = count / length * self.counts[axis];
        tile_size *= self.sides[axis];
    }
    const int64_t grain = tu_min(LEAST_TASK_BYTES / tile_size, count / 16);
    return tu_parallel_ranges(count, grain, filter_tiles, &self) ? sweep->y : NULL;
}
