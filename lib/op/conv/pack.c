#include "op/conv/pack.h"

#include <string.h>

#include "core/threads.h"

enum { ELEMENTS_PER_TASK = 1 << 15 };

bool tu_pack_block(const tu_conv_run *run, const tu_filter_block *block, int64_t panel, char *to,
                   int64_t tap_step)
{
    const tu_conv_problem *p = run->problem;
    const int64_t bytes = tu_conv_bytes(p, (block->ins.end - block->ins.begin) * panel);
    for (int64_t tap = 0; block->outs.end - block->outs.begin < panel && tap < tu_conv_taps(p);
         tap++)
        memset(to + tu_conv_bytes(p, tap * tap_step), 0, (size_t)bytes);
    return tu_filter_read(run->job, block, (tu_tap_matrices){to, tap_step, panel});
}

bool tu_pack_panel(const tu_conv_run *run, const tu_packing *packing, int64_t group, int64_t column,
                   char *to)
{
    const tu_conv_problem *p = run->problem;
    const tu_filter_block block = {
        group, {0, p->in}, {column, tu_min(column + packing->panel, p->out)}};
    return tu_pack_block(run, &block, packing->panel, to, p->in * packing->panel);
}

typedef struct {
    const tu_conv_run *run;
    const tu_packing *packing;
    char *packed;
} packing_job;

static bool pack_panels(void *context, tu_range panels)
{
    const packing_job *work = context;
    const tu_packing *packing = work->packing;
    const int64_t per_group = tu_ceil_div(packing->columns, packing->panel);
    const int64_t bytes = tu_conv_bytes(work->run->problem, packing->rows * packing->panel);
    bool ok = true;
    for (int64_t i = panels.begin; ok && i < panels.end; i++)
        ok = tu_pack_panel(work->run, packing, i / per_group, i % per_group * packing->panel,
                           work->packed + i * bytes);
    return ok;
}

static tu_tensor *pack_filter(const void *context)
{
    packing_job work = *(const packing_job *)context;
    const tu_conv_problem *p = work.run->problem;
    const int64_t panel_size = work.packing->rows * work.packing->panel;
    tu_tensor *packed = tu_tensor_new(p->dtype, TU_SHAPE(p->groups, tu_packed_size(work.packing)));
    work.packed = packed ? packed->data : NULL;
    return packed && tu_parallel_ranges(packed->count / panel_size, ELEMENTS_PER_TASK / panel_size,
                                        pack_panels, &work)
               ? packed
               : NULL;
}

const tu_tensor *tu_packed_filter(const tu_conv_run *run, const tu_packing *packing)
{
    return tu_conv_prepared(run, pack_filter, &(packing_job){run, packing});
}

static tu_tensor *arrange_filter(const void *job)
{
    return tu_filter_arranged(job);
}

const tu_tensor *tu_unpacked_filter(const tu_conv_run *run)
{
    return tu_conv_prepared(run, arrange_filter, run->job);
}

void tu_product_use_packed(tu_conv_product *product, const tu_packing *packing, const void *packed)
{
    product->depth = packing->rows;
    product->columns = packing->columns;
    product->b = packed;
    product->b_row = packing->panel;
    product->b_panel = packing->rows * packing->panel;
}

bool tu_padded_bias(const tu_conv_run *run, const char **bias)
{
    const tu_tensor *given = run->job->bias;
    if (run->epilogue && run->epilogue->offsets) {
        *bias = run->epilogue->offsets;
        return true;
    }
    char *padded = given ? tu_conv_zeros(run->problem, given->count + run->loops->lanes) : NULL;
    if (padded)
        memcpy(padded, given->data, tu_tensor_size(given));
    *bias = padded;
    return padded || !given;
}
