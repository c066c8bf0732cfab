#include "op/array/text.h"

#include <string.h>

#include "core/element.h"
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

static bool join_run(void *context, const tu_run *run)
{
    const size_t *widths = context;
    for (int64_t i = 0; i < run->count; i++) {
        char *to = run->at[0] + i * run->step[0];
        const char *a = run->at[1] + i * run->step[1];
        size_t length = widths[0];
        while (length > 0 && a[length - 1] == 0)
            length--;
        memcpy(to, a, length);
        memcpy(to + length, run->at[2] + i * run->step[2], widths[1]);
    }
    return true;
}

tu_tensor *tu_join_text(const tu_tensor *a, const tu_tensor *b)
{
    tu_loop loop = {0};
    if (!a || !b || !tu_shape_broadcast(&a->shape, &b->shape, &loop.shape))
        return NULL;
    tu_tensor *joined = tu_tensor_new_text(a->item_size + b->item_size, &loop.shape);
    size_t widths[] = {a->item_size, b->item_size};
    return tu_loop_add(&loop, joined) && tu_loop_add(&loop, a) && tu_loop_add(&loop, b) &&
                   tu_loop_run(&loop, join_run, widths)
               ? joined
               : NULL;
}

static bool choose_run(void *context, const tu_run *run)
{
    const size_t *widths = context;
    for (int64_t i = 0; i < run->count; i++) {
        const int side = run->at[3][i * run->step[3]] ? 0 : 1;
        memcpy(run->at[0] + i * run->step[0], run->at[1 + side] + i * run->step[1 + side],
               widths[side]);
    }
    return true;
}

tu_tensor *tu_choose_text(const tu_tensor *condition, const tu_tensor *a, const tu_tensor *b)
{
    tu_loop loop = {0};
    if (!condition || !a || !b || !tu_shape_broadcast(&a->shape, &b->shape, &loop.shape) ||
        !tu_shape_broadcast(&condition->shape, &loop.shape, &loop.shape))
        return NULL;
    size_t widths[] = {a->item_size, b->item_size};
    tu_tensor *chosen = tu_tensor_new_text(widths[widths[1] > widths[0]], &loop.shape);
    return tu_loop_add(&loop, chosen) && tu_loop_add(&loop, a) && tu_loop_add(&loop, b) &&
                   tu_loop_add(&loop, condition) && tu_loop_run(&loop, choose_run, widths)
               ? chosen
               : NULL;
}

tu_tensor *tu_numbers_as_text(const tu_tensor *numbers, int64_t width)
{
    if (!numbers)
        return NULL;
    int64_t longest = tu_max(width, 1);
    for (int64_t i = 0; i < numbers->count; i++)
        longest = tu_max(longest, (int64_t)strlen(tu_number_at(numbers, i).text));
    tu_tensor *texts = tu_tensor_new_text((size_t)longest, &numbers->shape);
    for (int64_t i = 0; texts && i < numbers->count; i++) {
        const tu_number_text number = tu_number_at(numbers, i);
        const size_t length = strlen(number.text);
        const size_t sign = number.text[0] == '-';
        const size_t zeros = (size_t)tu_max(width - (int64_t)length, 0);
        char *to = (char *)texts->data + i * longest;
        memset(to, '-', sign);
        memset(to + sign, '0', zeros);
        memcpy(to + sign + zeros, number.text + sign, length - sign);
    }
    return texts;
}
