#include "op/conv/piece.h"

#include "op/conv/patch.h"

/* A box that has one phase of a dilation reads only every so many coordinates. */
static int64_t step_of(const tu_conv_run *run, const tu_box *box, int axis)
{
    const tu_conv_axis *along = &run->problem->axes[axis];
    return box->count[axis] == 1 ? along->dilation : run->doubts->apart[axis];
}

tu_conv_problem tu_piece_problem(const tu_conv_run *run, const tu_box *box)
{
    const tu_conv_problem *p = run->problem;
    tu_conv_problem piece = {TU_F64, .groups = 1, .in = p->in, .out = p->out, .uses = 1};
    for (int axis = 0; axis < TU_CONV_AXES; axis++) {
        tu_conv_axis *along = &piece.axes[axis];
        *along =
            (tu_conv_axis){p->axes[axis].window, p->axes[axis].stride,
                           p->axes[axis].dilation / step_of(run, box, axis), 0, box->count[axis]};
        along->size = tu_conv_span(along, along->output);
        along->present = along->padded = (tu_range){0, along->size};
    }
    return piece;
}

tu_tensor *tu_piece_input(const tu_conv_run *run, const tu_doubt *doubt)
{
    const tu_conv_problem *p = run->problem;
    const tu_conv_problem piece = tu_piece_problem(run, &doubt->box);
    tu_patch patch = {0};
    for (int axis = 0; axis < TU_CONV_AXES; axis++) {
        const int64_t first = p->axes[axis].start + doubt->box.first[axis] * p->axes[axis].stride;
        if (!tu_patch_add(&patch, p, axis, first, step_of(run, &doubt->box, axis),
                          piece.axes[axis].size))
            return NULL;
    }
    tu_tensor *input = tu_tensor_new(p->dtype, TU_SHAPE(tu_box_volume(patch.count), p->in));
    if (input) {
        const tu_conv_view to = tu_view_dense(input->data, patch.count, p->in);
        const tu_conv_view from = tu_view_at(p, &run->job->x, NULL, doubt->group * p->in);
        tu_patch_gather(&patch, p, &to, &from, p->in);
    }
    return input;
}

tu_conv_view tu_piece_place(const tu_conv_run *run, const tu_doubt *doubt)
{
    const tu_conv_problem *p = run->problem;
    tu_conv_view y = tu_view_at(p, &run->job->y, doubt->box.first, doubt->group * p->out);
    for (int axis = 0; axis < TU_CONV_AXES; axis++)
        y.stride[axis] *= doubt->box.count[axis] > 1 ? run->doubts->apart[axis] : 1;
    return y;
}

tu_conv_view tu_piece_bias(const tu_conv_run *run, const tu_doubt *doubt)
{
    const tu_conv_view all = {run->job->bias ? run->job->bias->data : NULL, {0}, 1};
    return all.data ? tu_view_at(run->problem, &all, NULL, doubt->group * run->problem->out) : all;
}

tu_tensor *tu_piece_outputs(const tu_conv_run *run, const tu_doubt *doubt)
{
    const tu_conv_problem *p = run->problem;
    tu_tensor *outputs = tu_tensor_new(p->dtype, TU_SHAPE(tu_box_volume(doubt->box.count), p->out));
    if (outputs) {
        const tu_conv_view to = tu_view_dense(outputs->data, doubt->box.count, p->out);
        const tu_conv_view from = tu_piece_place(run, doubt);
        tu_box_copy(p, &to, &from, doubt->box.count, p->out);
    }
    return outputs;
}

void tu_piece_store(const tu_conv_run *run, const tu_doubt *doubt, const tu_tensor *outputs)
{
    const tu_conv_problem *p = run->problem;
    const tu_conv_view to = tu_piece_place(run, doubt);
    const tu_conv_view from = tu_view_dense(outputs->data, doubt->box.count, p->out);
    tu_box_copy(p, &to, &from, doubt->box.count, p->out);
}
