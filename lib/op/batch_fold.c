#include "op/batch_fold.h"

#include <stdlib.h>
#include <string.h>

#include "core/stored.h"
#include "core/threads.h"
#include "op/array/tally.h"
#include "op/batch.h"
#include "op/batch_space.h"

/* In the order of TU_FOLD_NAMES. */
static const tu_tally_kind kinds[] = {TU_TALLY_MEAN, TU_TALLY_DEVIATION, TU_TALLY_MIN, TU_TALLY_MAX,
                                      TU_TALLY_SUM};

enum { BLOCK_BYTES = 16 << 20, MOST_IN_BLOCK = 1024, STRIP_ELEMENTS = 1 << 16 };

/* Of one field. Small ones wait in a block, which spares passes over the totals. It holds
 * them strip by strip, so that all statistics of a strip are taken while that is in the cache. */
typedef struct {
    tu_tally *tallies[TU_COUNT(kinds)];
    tu_tensor *block; /* NULL for a large field. */
    int64_t waiting;
    int64_t folded;
} column;

struct tu_record_fold {
    tu_object object;
    const tu_words *statistics;
    tu_record *model; /* The fields to fold, without their data. */
    tu_space space;   /* What is true of the first of them in all records. */
    TU_ARRAY(column) columns;
};

static void destroy(void *object)
{
    const tu_record_fold *self = object;
    for (size_t i = 0; i < self->columns.count; i++) {
        for (size_t k = 0; k < TU_COUNT(kinds); k++)
            tu_release(self->columns.items[i].tallies[k]);
        tu_release(self->columns.items[i].block);
    }
    free(self->columns.items);
    tu_release(self->model);
}

static bool add_column(tu_record_fold *self, const char *name, const tu_tensor *tensor)
{
    if (!tu_record_add(self->model, name, tu_tensor_without_data(tensor)) ||
        !tu_array_push(&self->columns, (column){0}))
        return false;
    column *own = &self->columns.items[self->columns.count - 1];
    for (size_t k = 0; k < self->statistics->count; k++) {
        const char *statistic = self->statistics->items[k];
        own->tallies[k] = tu_retain(tu_tally_new(kinds[tu_choice_index(TU_FOLD_NAMES, statistic)],
                                                 tensor->dtype, &tensor->shape));
        if (!own->tallies[k])
            return tu_fail_in("the %s of %s", statistic, name);
    }
    const int64_t rows = BLOCK_BYTES / tu_max((int64_t)tu_tensor_size(tensor), 1);
    if (rows < 4 || tensor->count == 0)
        return true;
    own->block =
        tu_retain(tu_tensor_like(tensor, TU_SHAPE(tu_min(rows, MOST_IN_BLOCK), tensor->count)));
    return own->block;
}

static tu_space space_in(const tu_record_fold *self, const tu_record *record)
{
    return tu_record_space(record, tu_record_get(record, self->model->fields.items[0].name));
}

tu_record_fold *tu_record_fold_new(const tu_words *statistics, const tu_record *first,
                                   const tu_words *fields)
{
    tu_record_fold *self = tu_object_new(sizeof *self, destroy);
    if (!self || !(self->model = tu_retain(tu_record_new())))
        return NULL;
    self->statistics = statistics;
    for (size_t i = 0; i < fields->count; i++) {
        if (!add_column(self, fields->items[i], tu_record_get(first, fields->items[i])))
            return NULL;
    }
    self->model->from = first->from;
    self->space = space_in(self, first);
    return self;
}

bool tu_record_fold_check(const tu_record_fold *fold, const tu_record *record)
{
    for (size_t i = 0; i < fold->model->fields.count; i++) {
        const tu_field *model = &fold->model->fields.items[i];
        const tu_tensor *tensor = tu_record_need(record, model->name);
        if (!tensor)
            return false;
        if (!tu_shape_equal(&tensor->shape, &model->tensor->shape))
            return tu_fail("%s has the shape %s, but earlier records have %s", model->name,
                           TU_SHAPE_TEXT(&tensor->shape), TU_SHAPE_TEXT(&model->tensor->shape));
        if (!tu_batch_check_type(fold->model, record, model->name, "fold"))
            return false;
    }
    const tu_space space = space_in(fold, record);
    return tu_check_same_layout(&fold->space, &space);
}

static bool add_to_tallies(const column *own, tu_tensor *part, unsigned axes, int64_t first)
{
    for (size_t k = 0; k < TU_COUNT(kinds) && own->tallies[k]; k++) {
        if (!tu_tally_add(own->tallies[k], part, axes, first, own->folded))
            return false;
    }
    return true;
}

static int64_t strip_width(const column *own)
{
    return STRIP_ELEMENTS / own->block->shape.dim[0];
}

static bool fold_strip(void *context, int64_t index)
{
    const column *own = context;
    const int64_t *dim = own->block->shape.dim;
    const int64_t first = index * strip_width(own);
    const int64_t width = tu_min(strip_width(own), dim[1] - first);
    return add_to_tallies(
        own, tu_tensor_view(own->block, first * dim[0], TU_SHAPE(own->waiting, width)), 1, first);
}

static void add_to_block(column *own, const tu_tensor *tensor)
{
    const int64_t *dim = own->block->shape.dim;
    const int64_t size = (int64_t)tensor->item_size;
    for (int64_t first = 0; first < dim[1]; first += strip_width(own)) {
        const int64_t width = tu_min(strip_width(own), dim[1] - first);
        memcpy((char *)own->block->data + (first * dim[0] + own->waiting * width) * size,
               (const char *)tensor->data + first * size, (size_t)(width * size));
    }
    own->waiting++;
}

static bool fold_block(column *own)
{
    if (own->waiting > 0 &&
        !tu_parallel_for(tu_ceil_div(own->block->shape.dim[1], strip_width(own)), fold_strip, own))
        return false;
    own->folded += own->waiting;
    own->waiting = 0;
    return true;
}

typedef struct {
    const column *column;
    const tu_shape *whole;
} large_field;

static bool fold_slab(void *context, tu_tensor *slab, const tu_section *section)
{
    const large_field *field = context;
    return add_to_tallies(field->column, slab, 0, tu_section_span(section, field->whole).begin);
}

static bool add_field(column *own, tu_tensor *tensor)
{
    if (!own->block) {
        const bool ok = tu_each_slab(tensor, NULL, fold_slab, &(large_field){own, &tensor->shape});
        own->folded++;
        return ok;
    }
    if (!(tensor = tu_settled(tensor)))
        return false;
    add_to_block(own, tensor);
    return own->waiting < own->block->shape.dim[0] || fold_block(own);
}

bool tu_record_fold_add(tu_record_fold *fold, const tu_record *record)
{
    TU_SCOPE;
    const tu_space space = space_in(fold, record);
    if (tu_space_is_known(&fold->space))
        fold->space = tu_space_common(&fold->space, &space);
    for (size_t i = 0; i < fold->columns.count; i++) {
        if (!add_field(&fold->columns.items[i],
                       tu_record_get(record, fold->model->fields.items[i].name)))
            return false;
    }
    return true;
}

tu_record *tu_record_fold_result(tu_record_fold *fold)
{
    tu_record *result = tu_record_new();
    bool has_one_shape = true;
    for (size_t i = 0; result && i < fold->columns.count; i++) {
        const tu_field *fields = fold->model->fields.items;
        column *own = &fold->columns.items[i];
        has_one_shape &= tu_shape_equal(&fields[i].tensor->shape, &fields[0].tensor->shape);
        if (!fold_block(own))
            return NULL;
        for (size_t k = 0; k < fold->statistics->count; k++) {
            const char *name = fold->statistics->items[k];
            if (fold->columns.count > 1)
                name = tu_sprintf("%s/%s", fields[i].name, name);
            if (!tu_record_set_result(result, name,
                                      tu_tally_result(own->tallies[k], own->folded, 0)))
                return NULL;
        }
    }
    if (!result)
        return NULL;
    result->from = fold->model->from;
    /* Without a layout, a spacing would leave the main field in doubt. */
    return !has_one_shape || !*fold->space.layout || tu_record_set_space(result, &fold->space)
               ? result
               : NULL;
}
