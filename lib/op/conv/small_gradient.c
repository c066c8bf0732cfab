#include "op/conv/small_gradient.h"

#include "op/conv/direct.h"

enum { MOST_PIXELS = 256, PIECE_ROWS = 288, PIECE_OUTS = 64 };

typedef struct {
    const tu_conv_run *run;
    tu_box_input x;
    tu_conv_view dy;
    int64_t piece_ins;
    tu_tensor *gradient;
} summing;

bool tu_has_small_gradient(const tu_conv_run *run)
{
    const tu_conv_problem *p = run->problem;
    return run->method == &tu_direct_layer && p->groups == 1 && p->out >= PIECE_OUTS &&
           tu_conv_pixels(p) <= MOST_PIXELS;
}

static const int64_t *rows_of(const summing *work, tu_range ins)
{
    const tu_conv_problem *p = work->run->problem;
    int64_t *rows = tu_scratch((size_t)(tu_conv_taps(p) * (ins.end - ins.begin)) * sizeof *rows);
    for (int64_t tap = 0, count = 0; rows && tap < tu_conv_taps(p); tap++) {
        for (int64_t in = ins.begin; in < ins.end; in++)
            rows[count++] = work->x.taps[tap * p->in + in];
    }
    return rows;
}

static bool sum_piece(void *context, int64_t index)
{
    const summing *work = context;
    const tu_conv_problem *p = work->run->problem;
    const int64_t down = tu_ceil_div(p->in, work->piece_ins);
    const int64_t in = index % down * work->piece_ins;
    const int64_t out = index / down * PIECE_OUTS;
    const tu_filter_block block = {
        0, {in, tu_min(in + work->piece_ins, p->in)}, {out, tu_min(out + PIECE_OUTS, p->out)}};
    const int64_t ins = block.ins.end - in;
    const int64_t rows = tu_conv_taps(p) * ins;
    const tu_conv_product product = {rows,
                                     tu_conv_pixels(p),
                                     block.outs.end - out,
                                     .a = work->x.data,
                                     .a_rows = rows_of(work, block.ins),
                                     .a_depth = work->x.positions,
                                     .b = work->dy.data + tu_conv_bytes(p, out),
                                     .b_row = work->dy.stride[TU_CONV_WIDTH],
                                     .b_panel = work->run->loops->panel,
                                     .c = tu_conv_scratch(p, rows * PIECE_OUTS),
                                     .c_rows = tu_even_offsets(rows, PIECE_OUTS)};
    if (!product.a_rows || !product.c || !product.c_rows)
        return false;
    work->run->loops->dense(&product);
    const tu_tap_matrices sums = {product.c, ins * PIECE_OUTS, PIECE_OUTS};
    return tu_filter_write(work->run->job, &block, sums, work->gradient);
}

tu_tensor *tu_small_gradient(const tu_conv_run *run)
{
    const tu_conv_problem *p = run->problem;
    const tu_box all = tu_all_outputs(p);
    summing work = {run, .piece_ins = tu_ceil_div(PIECE_ROWS, tu_conv_taps(p)),
                    .gradient = tu_tensor_like(run->job->filter, &run->job->filter->shape)};
    const int64_t pieces = tu_ceil_div(p->in, work.piece_ins) * tu_ceil_div(p->out, PIECE_OUTS);
    return work.gradient &&
                   tu_box_input_make(&work.x, run, &all, TU_READS_SCALARS, (tu_range){0, p->in}) &&
                   tu_direct_gradient_rows(run, &all, (tu_range){0, p->out}, &work.dy) &&
                   tu_parallel_for(pieces, sum_piece, &work)
               ? work.gradient
               : NULL;
}
