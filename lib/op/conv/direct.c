#include "op/conv/direct.h"

#include "core/threads.h"

static bool lies_inside(const tu_conv_problem *p, const tu_box *box, int64_t corner[TU_CONV_AXES])
{
    for (int axis = 0; axis < TU_CONV_AXES; axis++) {
        const tu_conv_axis *along = &p->axes[axis];
        const int64_t first = along->start + box->first[axis] * along->stride;
        corner[axis] = first - along->present.begin;
        if (corner[axis] < 0 || first + tu_conv_span(along, box->count[axis]) > along->present.end)
            return false;
    }
    return true;
}

const int64_t *tu_tap_offsets(const tu_conv_problem *problem, int64_t *const tap_at[TU_CONV_AXES],
                              const tu_conv_view *view)
{
    const tu_conv_problem *p = problem;
    int64_t *offsets = tu_scratch((size_t)(tu_conv_taps(p) * p->in) * sizeof *offsets);
    int64_t *next = offsets;
    for (int64_t d = 0; offsets && d < p->axes[1].window; d++) {
        for (int64_t h = 0; h < p->axes[2].window; h++) {
            const int64_t row = tap_at[1][d] * view->stride[1] + tap_at[2][h] * view->stride[2];
            for (int64_t w = 0; w < p->axes[3].window; w++) {
                for (int64_t c = 0; c < p->in; c++)
                    *next++ = row + tap_at[3][w] * view->stride[3] + c * view->channel;
            }
        }
    }
    return offsets;
}

static bool read_in_place(tu_box_input *input, const tu_conv_problem *p, const tu_conv_view *x)
{
    int64_t *tap_at[TU_CONV_AXES];
    int64_t steps[TU_CONV_AXES];
    for (int axis = 0; axis < TU_CONV_AXES; axis++) {
        steps[axis] = x->stride[axis] * p->axes[axis].stride;
        tap_at[axis] = tu_even_offsets(p->axes[axis].window, p->axes[axis].dilation);
        if (!tap_at[axis])
            return false;
    }
    input->data = x->data;
    input->channel = x->channel;
    input->positions = tu_box_offsets(input->count, steps);
    input->taps = tu_tap_offsets(p, tap_at, x);
    return input->positions && input->taps;
}

/* The vectors at the end of a plane's last row reach beyond it, into zeros. */
static bool new_planes(const tu_conv_run *run, tu_conv_view *planes, const int64_t *count,
                       int64_t channels)
{
    const tu_conv_problem *p = run->problem;
    const int64_t size = tu_box_volume(count);
    const int64_t pitch = tu_conv_staggered(p, size + run->loops->lanes);
    *planes = tu_view_dense(tu_conv_scratch(p, pitch * channels), count, 1);
    planes->channel = pitch;
    if (planes->data)
        run->loops->copy(&(tu_pixels){planes->data + tu_conv_bytes(p, size), 1, pitch},
                         &(tu_pixels){0}, run->loops->lanes, channels);
    return planes->data;
}

static bool new_copy(const tu_conv_run *run, tu_reading reading, tu_conv_view *copy,
                     const int64_t *count, int64_t channels)
{
    const tu_conv_problem *p = run->problem;
    if (reading == TU_READS_PIXELS)
        return new_planes(run, copy, count, channels);
    if (reading == TU_READS_CHANNELS)
        return tu_view_new(p, copy, count, channels);
    const int64_t pitch = tu_conv_pitch(p, channels);
    *copy = tu_view_dense(tu_conv_scratch(p, tu_box_volume(count) * pitch), count, pitch);
    return copy->data;
}

/* Whether the windows of a box cover all that lies between them. */
static bool has_no_gaps(const tu_conv_problem *p)
{
    for (int axis = 0; axis < TU_CONV_AXES; axis++) {
        if (p->axes[axis].dilation > 1 || p->axes[axis].stride > p->axes[axis].window)
            return false;
    }
    return true;
}

/* Whole rows are the fastest to copy, and scalars can be read at any stride. */
static bool read_from_copy(tu_box_input *input, const tu_conv_run *run, const tu_box *box,
                           const tu_conv_view *x, int64_t channels)
{
    const tu_conv_problem *p = run->problem;
    int64_t size[TU_CONV_AXES];
    tu_patch patch;
    tu_conv_view copy;
    for (int axis = 0; axis < TU_CONV_AXES; axis++)
        size[axis] = tu_conv_span(&p->axes[axis], box->count[axis]);
    if (!tu_patch_of_tile(&patch, p, box, size) ||
        !new_copy(run, TU_READS_SCALARS, &copy, size, channels))
        return false;
    tu_patch_gather(&patch, p, &copy, x, channels);
    return read_in_place(input, p, &copy);
}

bool tu_box_input_make(tu_box_input *input, const tu_conv_run *run, const tu_box *box,
                       tu_reading reading, tu_range channels)
{
    const tu_conv_problem *p = run->problem;
    const int64_t lanes = run->loops->lanes;
    const int64_t count = channels.end - channels.begin;
    const int64_t pixels = reading == TU_READS_PIXELS ? lanes : 1;
    *input = (tu_box_input){
        .count = {box->count[0], box->count[1], box->count[2], tu_ceil_div(box->count[3], pixels)}};
    /* Vectors are read too seldom each to hide a miss, so for them a copy in order is faster. The
     * gradient walks from pixel to pixel, which must not all fall into one set of the cache. */
    const int64_t step = run->job->x.stride[TU_CONV_WIDTH] * p->axes[TU_CONV_WIDTH].stride;
    const bool suits = reading == TU_READS_SCALARS && (count == 1 || run->job->x.channel == 1) &&
                       (!run->is_gradient || tu_conv_pitch(p, step) == step);
    int64_t corner[TU_CONV_AXES];
    if (suits && lies_inside(p, box, corner)) {
        const tu_conv_view x = tu_view_at(p, &run->job->x, corner, channels.begin);
        return read_in_place(input, p, &x);
    }
    const tu_conv_view x = tu_view_at(p, &run->job->x, NULL, channels.begin);
    if (reading == TU_READS_SCALARS && !run->is_gradient && has_no_gaps(p))
        return read_from_copy(input, run, box, &x, count);
    int64_t *tap_at[TU_CONV_AXES];
    tu_patch patch;
    tu_conv_view copy;
    if (!tu_patch_of_box(&patch, p, box, tap_at) ||
        !new_copy(run, reading, &copy, patch.count, count))
        return false;
    tu_patch_gather(&patch, p, &copy, &x, count);
    input->data = copy.data;
    input->channel = copy.channel;
    input->taps = tu_tap_offsets(p, tap_at, &copy);
    copy.stride[TU_CONV_WIDTH] *= pixels;
    input->positions = tu_box_offsets(input->count, copy.stride);
    return input->positions && input->taps;
}

static bool forward_box(void *context, int64_t index)
{
    const tu_direct *self = context;
    const tu_conv_problem *p = self->run->problem;
    const tu_box box = tu_grid_box(p, &self->grid, index);
    const int64_t channels = p->groups * p->out;
    const tu_conv_view y = tu_view_at(p, &self->run->job->y, box.first, 0);
    if (self->run->only_mends && isfinite(tu_box_peak(p, &y, box.count, channels, INFINITY)))
        return true;
    if (self->reading == TU_READS_PIXELS || channels == 1 || y.channel == 1)
        return self->compute(self, &box, &y) && tu_conv_finish_box(self->run, &box);
    tu_conv_view local;
    if (!tu_view_new(p, &local, box.count, channels) || !self->compute(self, &box, &local))
        return false;
    tu_box_copy(p, &y, &local, box.count, channels);
    return true;
}

bool tu_direct_forward(tu_direct *self)
{
    return tu_padded_bias(self->run, &self->bias) &&
           tu_parallel_for(self->grid.count, forward_box, self);
}

/* Whether a box's pixels follow each other at a pitch that suits the cache. */
static bool is_dense(const tu_conv_problem *p, const tu_conv_view *view, const int64_t *count)
{
    const int64_t pixel = view->stride[TU_CONV_WIDTH];
    const tu_conv_view dense = tu_view_dense(NULL, count, pixel);
    bool is_same = view->channel == 1 && pixel == tu_conv_pitch(p, pixel);
    for (int axis = 0; axis < TU_CONV_WIDTH; axis++)
        is_same &= count[axis] == 1 || view->stride[axis] == dense.stride[axis];
    return is_same;
}

bool tu_direct_gradient_rows(const tu_conv_run *run, const tu_box *box, tu_range channels,
                             tu_conv_view *rows)
{
    const tu_conv_problem *p = run->problem;
    const tu_conv_view dy = tu_view_at(p, &run->job->y, box->first, channels.begin);
    const int64_t count = channels.end - channels.begin;
    *rows = dy;
    if (count % run->loops->lanes == 0 && count == dy.stride[TU_CONV_WIDTH] &&
        is_dense(p, &dy, box->count))
        return true;
    if (!tu_view_new(p, rows, box->count, count))
        return false;
    tu_box_copy(p, rows, &dy, box->count, count);
    return true;
}
