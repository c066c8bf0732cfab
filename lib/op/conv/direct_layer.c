/* Layers as one matrix product per box: by our own register-blocked kernel over tables of offsets,
 * or by a plain matrix product over an im2col copy. */
#include <math.h>
#include <string.h>

#include "core/threads.h"
#include "op/array/product.h"
#include "op/conv/direct.h"
#include "op/conv/share.h"

enum { BOX_BYTES = 96 << 10, LEAST_PIXELS = 96, MOST_PIXELS = 1536, WIDEST = 96, FEW_PIXELS = 256 };

static tu_grid grid_of(const tu_conv_run *run)
{
    const tu_conv_problem *p = run->problem;
    const int64_t pixel_bytes = tu_conv_bytes(p, p->groups * tu_max(p->in, p->out));
    const int64_t pixels = tu_conv_pixels(p) <= FEW_PIXELS
                               ? FEW_PIXELS
                               : tu_clamp(BOX_BYTES / pixel_bytes, LEAST_PIXELS, MOST_PIXELS);
    return tu_grid_for(p, pixels, WIDEST, (int64_t[]){1, 1, 1, 1});
}

static tu_packing packing_of(const tu_conv_run *run)
{
    const tu_conv_problem *p = run->problem;
    return (tu_packing){tu_conv_taps(p) * p->in, p->out, run->loops->panel};
}

static double moving_cost(const tu_conv_run *run)
{
    const tu_conv_problem *p = run->problem;
    const int64_t ins = p->groups * p->in;
    const int64_t outs = p->groups * p->out;
    return 1.5 * tu_conv_reads_per_output(p) * (double)ins *
               tu_conv_copy_cost(run, &run->job->x, ins) +
           (double)outs * tu_conv_copy_cost(run, &run->job->y, outs);
}

static double direct_cost(tu_conv_run *run)
{
    const tu_conv_problem *p = run->problem;
    const tu_packing packing = packing_of(run);
    const double vectors = (double)tu_ceil_div(p->out, run->loops->lanes);
    const double cycles = fmax(vectors * 0.48, 0.85) * ((double)packing.rows + 8) +
                          (p->out % run->loops->lanes ? 12 : 0);
    return (double)tu_conv_pixels(p) * ((double)p->groups * cycles + moving_cost(run)) +
           (run->is_gradient ? 0.25 : 1) *
               tu_conv_preparation_cost(p, (double)(p->groups * tu_packed_size(&packing)));
}

typedef struct {
    const tu_conv_run *run;
    const tu_conv_product *product;
    int64_t group;
} unpacked_product;

/* Where the weights of a panel lie together, as in oihw, the product before fetches them. */
static void fetch_panel(const tu_conv_run *run, int64_t group, int64_t column,
                        tu_conv_product *before)
{
    const tu_conv_problem *p = run->problem;
    const tu_filter_strides s = tu_filter_strides_of(p);
    before->upcoming = (uintptr_t)run->job->filter->data +
                       (uintptr_t)tu_conv_bytes(p, group * s.group + column * s.out);
    before->upcoming_bytes = s.out == before->depth ? tu_conv_bytes(p, before->b_panel) : 0;
}

/* A panel that serves only one box is packed into the cache, and never stored. */
static bool pack_and_multiply(void *context, tu_range columns)
{
    const unpacked_product *work = context;
    const tu_conv_problem *p = work->run->problem;
    const tu_packing packing = packing_of(work->run);
    char *panel = tu_conv_scratch(p, packing.rows * packing.panel);
    if (!panel)
        return false;
    for (int64_t column = columns.begin; column < columns.end; column += packing.panel) {
        tu_conv_product part = *work->product;
        tu_product_use_packed(&part, &packing, panel);
        part.columns = tu_min(packing.panel, columns.end - column);
        part.c = (char *)part.c + tu_conv_bytes(p, column);
        part.bias = part.bias ? (const char *)part.bias + tu_conv_bytes(p, column) : NULL;
        if (!tu_pack_panel(work->run, &packing, work->group, column, panel))
            return false;
        fetch_panel(work->run, work->group, column + packing.panel, &part);
        work->run->loops->dense(&part);
    }
    return true;
}

static bool multiply_group(const tu_direct *self, tu_conv_product *product, int64_t group)
{
    const tu_conv_problem *p = self->run->problem;
    const tu_packing packing = packing_of(self->run);
    if (!self->filter) {
        const int64_t least = tu_ceil_div(TU_PRODUCTS_PER_TASK, product->rows * packing.rows);
        return tu_parallel_ranges(p->out, tu_round_up(least, packing.panel), pack_and_multiply,
                                  &(unpacked_product){self->run, product, group});
    }
    tu_product_use_packed(product, &packing,
                          self->filter + tu_conv_bytes(p, group * tu_packed_size(&packing)));
    return tu_product_run_shared(self->run, product);
}

static bool read_all_groups(tu_box_input *input, const tu_conv_run *run, const tu_box *box)
{
    const tu_range channels = {0, run->problem->groups * run->problem->in};
    return tu_box_input_make(input, run, box, TU_READS_SCALARS, channels);
}

static bool direct_box(const tu_direct *self, const tu_box *box, const tu_conv_view *y)
{
    const tu_conv_problem *p = self->run->problem;
    const int64_t *targets = tu_box_offsets(box->count, y->stride);
    tu_box_input input;
    if (!targets || !read_all_groups(&input, self->run, box))
        return false;
    for (int64_t group = 0; group < p->groups; group++) {
        const int64_t out_bytes = tu_conv_bytes(p, group * p->out);
        tu_conv_product product = {.rows = tu_box_volume(box->count),
                                   .a = input.data + tu_conv_bytes(p, group * p->in),
                                   .a_rows = input.positions,
                                   .a_depth = input.taps,
                                   .bias = self->bias ? self->bias + out_bytes : NULL,
                                   .c = y->data + out_bytes,
                                   .c_rows = targets,
                                   .epilogue = self->run->epilogue};
        if (!multiply_group(self, &product, group))
            return false;
    }
    return true;
}

static bool direct_forward(tu_conv_run *run)
{
    const tu_packing packing = packing_of(run);
    tu_direct self = {run, grid_of(run), .compute = direct_box};
    run->finishes_boxes = self.grid.count > 1;
    run->epilogue = tu_conv_epilogue(run->job, run->problem->out % run->loops->lanes == 0);
    if (self.grid.count > 1 || tu_memo_keeps(run->job->memo, run->job->filter)) {
        const tu_tensor *packed = tu_packed_filter(run, &packing);
        if (!packed)
            return false;
        self.filter = packed->data;
    }
    return tu_direct_forward(&self);
}

/* A group's input for a box, with a row of all taps for each pixel. */
static const char *im2col(const tu_conv_run *run, const tu_box_input *input, int64_t group)
{
    const tu_conv_problem *p = run->problem;
    const int64_t taps = tu_conv_taps(p);
    const int64_t pixels = tu_box_volume(input->count);
    char *matrix = tu_conv_scratch(p, pixels * taps * p->in);
    for (int64_t i = 0; matrix && i < pixels * taps; i++) {
        const int64_t at = input->positions[i / taps] + input->taps[i % taps * p->in];
        memcpy(matrix + tu_conv_bytes(p, i * p->in),
               input->data + tu_conv_bytes(p, at + group * p->in), (size_t)tu_conv_bytes(p, p->in));
    }
    return matrix;
}

static bool gemm_box(const tu_direct *self, const tu_box *box, const tu_conv_view *y)
{
    const tu_conv_problem *p = self->run->problem;
    const int64_t depth = tu_conv_taps(p) * p->in;
    const int64_t channels = p->groups * p->out;
    tu_box_input input;
    tu_conv_view sums;
    if (!read_all_groups(&input, self->run, box) || !tu_view_new(p, &sums, box->count, channels))
        return false;
    for (int64_t group = 0; group < p->groups; group++) {
        TU_SCOPE;
        const int64_t column = p->shares_filter ? 0 : group * p->out;
        const tu_product product = {
            p->dtype,
            tu_box_volume(box->count),
            p->out,
            depth,
            .a = {im2col(self->run, &input, group), depth},
            .b = {self->filter + tu_conv_bytes(p, column), p->shares_filter ? 1 : channels},
            .c = sums.data + tu_conv_bytes(p, group * p->out),
            .c_row_stride = sums.stride[TU_CONV_WIDTH]};
        if (!product.a.data || !tu_multiply(&product))
            return false;
    }
    if (self->bias)
        tu_box_add(p, &sums, &(tu_conv_view){self->run->job->bias->data, {0}, 1}, box->count,
                   channels);
    tu_box_copy(p, y, &sums, box->count, channels);
    return true;
}

/* Keeps the im2col copy of a long filter within reason. */
static tu_grid gemm_grid(const tu_conv_run *run)
{
    const tu_conv_problem *p = run->problem;
    const int64_t pixels = tu_clamp(2 * TU_MIB / tu_conv_bytes(p, tu_conv_taps(p) * p->in), 1, 512);
    return tu_grid_for(p, pixels, WIDEST, (int64_t[]){1, 1, 1, 1});
}

static bool gemm_forward(tu_conv_run *run)
{
    const tu_tensor *filter = tu_unpacked_filter(run);
    return filter &&
           tu_direct_forward(&(tu_direct){run, gemm_grid(run), filter->data, .compute = gemm_box});
}

static double gemm_cost(tu_conv_run *run)
{
    const tu_conv_problem *p = run->problem;
    const double taps = (double)tu_conv_taps(p);
    const double lanes = (double)run->loops->lanes;
    const double cycles =
        taps * (12 + (double)p->in * (0.65 * ceil((double)p->out / lanes) + 6 / lanes));
    /* A filter whose outputs do not lie side by side must be arranged first. */
    const double weights = taps * (double)(p->groups * p->in * p->out);
    const bool is_turned = p->out > 1 && tu_filter_strides_of(p).out != 1;
    return (double)tu_conv_pixels(p) * ((double)p->groups * cycles + moving_cost(run)) +
           (is_turned && !run->is_gradient ? tu_conv_preparation_cost(p, weights) : 0);
}

static bool add_group_gradient(const tu_conv_run *run, const tu_box *box, const tu_box_input *input,
                               int64_t group, char *sums)
{
    TU_SCOPE;
    const tu_conv_problem *p = run->problem;
    const int64_t rows = tu_conv_taps(p) * p->in;
    const int64_t pixels = tu_box_volume(box->count);
    char *c = sums + tu_conv_bytes(p, group * p->out);
    tu_conv_view dy;
    if (!tu_direct_gradient_rows(run, box, (tu_range){group * p->out, (group + 1) * p->out}, &dy))
        return false;
    if (run->method == &tu_gemm_layer) {
        const tu_product product = {p->dtype,
                                    rows,
                                    p->out,
                                    pixels,
                                    .a = {im2col(run, input, group), rows, true},
                                    .b = {dy.data, dy.stride[TU_CONV_WIDTH]},
                                    .c = c,
                                    .c_row_stride = p->groups * p->out,
                                    .accumulates = true};
        return product.a.data && tu_multiply(&product);
    }
    const tu_conv_product product = {rows,
                                     pixels,
                                     p->out,
                                     .a = input->data + tu_conv_bytes(p, group * p->in),
                                     .a_rows = input->taps,
                                     .a_depth = input->positions,
                                     .b = dy.data,
                                     .b_row = dy.stride[TU_CONV_WIDTH],
                                     .b_panel = run->loops->panel,
                                     .c = c,
                                     .c_rows = tu_even_offsets(rows, p->groups * p->out),
                                     .accumulates = true};
    return product.c_rows && tu_product_run_shared(run, &product);
}

static bool add_box_gradient(const void *context, int64_t index, char *sums)
{
    const tu_direct *self = context;
    const tu_box box = tu_grid_box(self->run->problem, &self->grid, index);
    tu_box_input input;
    bool ok = read_all_groups(&input, self->run, &box);
    for (int64_t group = 0; ok && group < self->run->problem->groups; group++)
        ok = add_group_gradient(self->run, &box, &input, group, sums);
    return ok;
}

static bool filter_gradient(tu_conv_run *run, tu_tensor *gradient)
{
    const tu_direct self = {run, run->method == &tu_gemm_layer ? gemm_grid(run) : grid_of(run)};
    return tu_sum_over_boxes(run, self.grid.count, gradient->data, gradient->count,
                             add_box_gradient, &self);
}

const tu_conv_method tu_direct_layer = {"direct, across output channels", TU_CONV_DIRECT,
                                        direct_cost, direct_forward, filter_gradient};
const tu_conv_method tu_gemm_layer = {"gemm", TU_CONV_GEMM, gemm_cost, gemm_forward,
                                      filter_gradient};
