#include "op/conv/box.h"

tu_grid tu_grid_of(const tu_conv_problem *problem, const int64_t size[TU_CONV_AXES])
{
    tu_grid grid = {.count = 1};
    for (int axis = 0; axis < TU_CONV_AXES; axis++) {
        grid.size[axis] = size[axis];
        grid.along[axis] = tu_ceil_div(problem->axes[axis].output, size[axis]);
        grid.count *= grid.along[axis];
    }
    return grid;
}

tu_grid tu_grid_for(const tu_conv_problem *problem, int64_t pixels, int64_t widest,
                    const int64_t unit[TU_CONV_AXES])
{
    const int64_t rows = problem->axes[1].output * problem->axes[2].output;
    int64_t size[TU_CONV_AXES];
    int64_t units = pixels / tu_box_volume(unit);
    for (int axis = TU_CONV_WIDTH; axis >= 0; axis--) {
        const int64_t all = tu_ceil_div(problem->axes[axis].output, unit[axis]);
        int64_t most = units;
        if (axis == TU_CONV_WIDTH)
            most = tu_min(most, tu_max(widest / unit[axis], units / rows));
        const int64_t even = tu_ceil_div(all, tu_ceil_div(all, tu_max(most, 1)));
        size[axis] = even * unit[axis];
        units /= even;
    }
    return tu_grid_of(problem, size);
}

tu_box tu_grid_box(const tu_conv_problem *problem, const tu_grid *grid, int64_t index)
{
    tu_box box;
    for (int axis = TU_CONV_WIDTH; axis >= 0; index /= grid->along[axis--]) {
        box.first[axis] = index % grid->along[axis] * grid->size[axis];
        box.count[axis] = tu_min(grid->size[axis], problem->axes[axis].output - box.first[axis]);
    }
    return box;
}

tu_conv_view tu_view_at(const tu_conv_problem *problem, const tu_conv_view *view,
                        const int64_t *position, int64_t channel)
{
    int64_t offset = channel * view->channel;
    for (int axis = 0; position && axis < TU_CONV_AXES; axis++)
        offset += position[axis] * view->stride[axis];
    tu_conv_view moved = *view;
    moved.data += tu_conv_bytes(problem, offset);
    return moved;
}

tu_conv_view tu_view_dense(char *data, const int64_t count[TU_CONV_AXES], int64_t pixel)
{
    tu_conv_view view = {.channel = 1};
    view.data = data;
    for (int axis = TU_CONV_WIDTH; axis >= 0; pixel *= count[axis--])
        view.stride[axis] = pixel;
    return view;
}

int64_t *tu_box_offsets(const int64_t count[TU_CONV_AXES], const int64_t stride[TU_CONV_AXES])
{
    int64_t *offsets = tu_scratch((size_t)tu_box_volume(count) * sizeof *offsets);
    if (!offsets)
        return NULL;
    offsets[0] = 0;
    int64_t filled = 1;
    for (int axis = TU_CONV_WIDTH; axis >= 0; filled *= count[axis--]) {
        for (int64_t i = 1; i < count[axis]; i++) {
            for (int64_t j = 0; j < filled; j++)
                offsets[i * filled + j] = offsets[j] + i * stride[axis];
        }
    }
    return offsets;
}

int64_t *tu_even_offsets(int64_t count, int64_t step)
{
    return tu_box_offsets((int64_t[]){1, 1, 1, count}, (int64_t[]){0, 0, 0, step});
}

static tu_pixels row_of(const tu_conv_problem *problem, const tu_conv_view *view, int64_t n,
                        int64_t d, int64_t h)
{
    const int64_t offset = n * view->stride[0] + d * view->stride[1] + h * view->stride[2];
    return (tu_pixels){view->data + tu_conv_bytes(problem, offset), view->stride[3], view->channel};
}

void tu_box_copy(const tu_conv_problem *problem, const tu_conv_view *to, const tu_conv_view *from,
                 const int64_t count[TU_CONV_AXES], int64_t channels)
{
    const tu_conv_loops *loops = tu_conv_loops_for(problem);
    /* A column, such as a border's, is copied as one row. */
    const bool is_column = count[3] == 1;
    const int64_t rows[] = {count[0], count[1], is_column ? 1 : count[2]};
    TU_EACH_ROW (n, d, h, rows) {
        tu_pixels target = row_of(problem, to, n, d, h);
        tu_pixels source = from ? row_of(problem, from, n, d, h) : (tu_pixels){0};
        if (is_column) {
            target.pixel = to->stride[2];
            source.pixel = from ? from->stride[2] : 0;
        }
        loops->copy(&target, &source, count[is_column ? 2 : 3], channels);
    }
}

void tu_box_fill(const tu_conv_problem *problem, const tu_conv_view *view,
                 const int64_t count[TU_CONV_AXES], int64_t channels, const tu_tensor *values)
{
    if (tu_box_volume(count) > 0 && channels > 0)
        tu_box_copy(problem, view, values ? &(tu_conv_view){values->data, {0}, 1} : NULL, count,
                    channels);
}

double tu_box_peak(const tu_conv_problem *problem, const tu_conv_view *view,
                   const int64_t count[TU_CONV_AXES], int64_t channels, double enough)
{
    const tu_conv_loops *loops = tu_conv_loops_for(problem);
    /* A dense row counts as the channels of one pixel, so that a plane takes one call. */
    const bool is_dense = view->stride[3] == channels && (channels == 1 || view->channel == 1);
    const int64_t rows[] = {count[0], count[1], is_dense ? 1 : count[2]};
    double peak = 0;
    TU_EACH_ROW (n, d, h, rows) {
        const tu_pixels row = row_of(problem, view, n, d, h);
        const tu_pixels plane = {row.data, view->stride[2], 1};
        peak = tu_higher_peak(peak, is_dense ? loops->peak(&plane, count[2], count[3] * channels)
                                             : loops->peak(&row, count[3], channels));
        if (peak > enough)
            return peak;
    }
    return peak;
}

#define ADD_ROW(type)                                                                              \
    for (int64_t i = 0; i < count[3]; i++)                                                         \
        for (int64_t c = 0; c < channels; c++)                                                     \
    ((type *)target.data)[i * target.pixel + c * target.channel] +=                                \
        ((const type *)source.data)[i * source.pixel + c * source.channel]

void tu_box_add(const tu_conv_problem *problem, const tu_conv_view *to, const tu_conv_view *from,
                const int64_t count[TU_CONV_AXES], int64_t channels)
{
    const tu_conv_loops *loops = tu_conv_loops_for(problem);
    TU_EACH_ROW (n, d, h, count) {
        const tu_pixels target = row_of(problem, to, n, d, h);
        const tu_pixels source = row_of(problem, from, n, d, h);
        if (target.channel == 1 && source.channel == 1 && channels >= loops->lanes)
            for (int64_t i = 0; i < count[3]; i++)
                loops->add((char *)target.data + tu_conv_bytes(problem, i * target.pixel),
                           (char *)source.data + tu_conv_bytes(problem, i * source.pixel),
                           channels);
        else if (problem->dtype == TU_F32)
            ADD_ROW(float);
        else
            ADD_ROW(double);
    }
}

bool tu_view_new(const tu_conv_problem *problem, tu_conv_view *view,
                 const int64_t count[TU_CONV_AXES], int64_t channels)
{
    const int64_t padded = tu_conv_padded(problem, channels);
    const int64_t pixel = tu_conv_pitch(problem, padded);
    const int64_t size = tu_box_volume(count) * pixel;
    char *data = (padded == channels ? tu_conv_scratch : tu_conv_zeros)(problem, size);
    *view = tu_view_dense(data, count, pixel);
    return data;
}

void tu_box_copy_padded(const tu_conv_problem *problem, const tu_conv_view *to,
                        const int64_t size[TU_CONV_AXES], const tu_conv_view *from,
                        const int64_t count[TU_CONV_AXES], int64_t channels)
{
    int64_t rest[TU_CONV_AXES] = {size[0], size[1], size[2], size[3]};
    for (int axis = 0; axis < TU_CONV_AXES; axis++) {
        int64_t corner[TU_CONV_AXES] = {0};
        corner[axis] = count[axis];
        rest[axis] = size[axis] - count[axis];
        if (tu_box_volume(rest) > 0) {
            const tu_conv_view margin = tu_view_at(problem, to, corner, 0);
            tu_box_copy(problem, &margin, NULL, rest, channels);
        }
        rest[axis] = count[axis];
    }
    tu_box_copy(problem, to, from, count, channels);
}
