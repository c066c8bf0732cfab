#include "op/array/compare_text.h"

#include "core/loop.h"

static bool compare_run(void *context, const tu_run *run)
{
    const size_t *widths = context;
    for (int64_t i = 0; i < run->count; i++) {
        const unsigned char *a = (const unsigned char *)run->at[1] + i * run->step[1];
        const unsigned char *b = (const unsigned char *)run->at[2] + i * run->step[2];
        int difference = 0;
        for (size_t k = 0; difference == 0 && (k < widths[0] || k < widths[1]); k++)
            difference = (k < widths[0] ? a[k] : 0) - (k < widths[1] ? b[k] : 0);
        ((int8_t *)run->at[0])[i] = (int8_t)tu_clamp(difference, -1, 1);
    }
    return true;
}

tu_tensor *tu_compare_text(const tu_tensor *a, const tu_tensor *b)
{
    tu_loop loop = {0};
    if (!a || !b || !tu_shape_broadcast(&a->shape, &b->shape, &loop.shape))
        return NULL;
    tu_tensor *signs = tu_tensor_new(TU_I8, &loop.shape);
    size_t widths[] = {a->item_size, b->item_size};
    return tu_loop_add(&loop, signs) && tu_loop_add(&loop, a) && tu_loop_add(&loop, b) &&
                   tu_loop_run(&loop, compare_run, widths)
               ? signs
               : NULL;
}
