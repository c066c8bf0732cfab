#include "op/optim/gradients.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "core/threads.h"
#include "op/cast.h"
#include "op/ranked.h"

static const char indices_suffix[] = "/indices";

enum { NUMBERS_PER_TASK = 1 << 15 };

/* A mention has a row of the parameter for its key, and the row of the gradient that is for it. */
typedef struct {
    const tu_ranked *mentions;
    const int64_t *firsts; /* For each distinct row, and one past them: its first mention. */
    const tu_tensor *values;
    tu_tensor *sums;
} merge;

static void add_row(tu_dtype real, void *sum, const void *row, size_t size)
{
    for (size_t i = 0; real == TU_F32 && i < size / sizeof(float); i++)
        ((float *)sum)[i] += ((const float *)row)[i];
    for (size_t i = 0; real == TU_F64 && i < size / sizeof(double); i++)
        ((double *)sum)[i] += ((const double *)row)[i];
}

static bool merge_rows(void *context, tu_range range)
{
    const merge *job = context;
    const size_t size = tu_tensor_row_size(job->sums);
    for (int64_t row = range.begin; size > 0 && row < range.end; row++) {
        char *sum = (char *)job->sums->data + (size_t)row * size;
        for (int64_t i = job->firsts[row]; i < job->firsts[row + 1]; i++) {
            const char *from = (char *)job->values->data + (size_t)job->mentions[i].row * size;
            if (i == job->firsts[row])
                memcpy(sum, from, size);
            else
                add_row(tu_real_dtype(job->sums->dtype), sum, from, size);
        }
    }
    return true;
}

static const tu_ranked *sort_mentions(tu_tensor *indices, int64_t row_count)
{
    if (indices->count > 0 && !tu_is_integer(indices->dtype))
        return tu_fail_null("its indices are %s, not integers", tu_dtype_name(indices->dtype));
    const tu_tensor *numbers = tu_convert_exactly(indices, TU_I64);
    tu_ranked *mentions = tu_alloc((size_t)indices->count, sizeof *mentions);
    if (!numbers || !mentions)
        return NULL;
    for (int64_t i = 0; i < numbers->count; i++) {
        const int64_t row = ((const int64_t *)numbers->data)[i];
        if (row < 0 || row >= row_count)
            return tu_fail_null("index %" PRId64 " is outside the parameter's %" PRId64 " rows",
                                row, row_count);
        mentions[i] = (tu_ranked){(uint64_t)row, i};
    }
    return tu_sort_ranked(mentions, numbers->count) ? mentions : NULL;
}

static bool check_sparse_shape(const tu_shape *values, const tu_shape *indices,
                               const tu_shape *param)
{
    bool fits = param->rank > 0 && values->rank == indices->rank + param->rank - 1;
    for (int axis = 0; fits && axis < values->rank; axis++)
        fits = values->dim[axis] ==
               (axis < indices->rank ? indices->dim[axis] : param->dim[axis - indices->rank + 1]);
    return fits || tu_fail("shape %s is not a row of the parameter's %s for each of %s indices",
                           TU_SHAPE_TEXT(values), TU_SHAPE_TEXT(param), TU_SHAPE_TEXT(indices));
}

static bool make_sparse(tu_param_gradient *gradient, tu_tensor *indices, const tu_tensor *param)
{
    if (!check_sparse_shape(&gradient->values->shape, &indices->shape, &param->shape))
        return false;
    const tu_ranked *mentions = sort_mentions(indices, param->shape.dim[0]);
    int64_t *rows = tu_alloc((size_t)indices->count + 1, sizeof *rows);
    int64_t *firsts = tu_alloc((size_t)indices->count + 1, sizeof *firsts);
    if (!mentions || !rows || !firsts)
        return false;
    int64_t distinct = 0;
    for (int64_t i = 0; i < indices->count; i++) {
        if (i > 0 && mentions[i].key == mentions[i - 1].key)
            continue;
        rows[distinct] = (int64_t)mentions[i].key;
        firsts[distinct++] = i;
    }
    firsts[distinct] = indices->count;
    tu_shape shape = param->shape;
    shape.dim[0] = distinct;
    merge job = {mentions, firsts, gradient->values, tu_tensor_like(gradient->values, &shape)};
    const int64_t grain = NUMBERS_PER_TASK / tu_max(1, tu_shape_product(&shape, 1, shape.rank));
    gradient->values = job.sums;
    gradient->rows = rows;
    return job.sums && tu_parallel_ranges(distinct, grain, merge_rows, &job);
}

static bool is_float_param(const tu_field *param)
{
    return param && tu_is_inexact(param->tensor->dtype);
}

/* Whether the field is no gradient, but goes with them. A record's own key, subkey or epoch is
 * no float, which tells it from the gradient of a parameter of that name. */
static bool is_companion(const tu_record *params, const tu_record *record, const tu_field *field)
{
    const char *name = field->name;
    const bool has_param = is_float_param(tu_record_field(params, name));
    if (strcmp(name, "loss") == 0)
        return true;
    if (tu_choice_index("key|subkey|epoch", name) >= 0)
        return !has_param || !tu_is_inexact(field->tensor->dtype);
    const char *slash = strrchr(name, '/');
    if (has_param || !slash || strcmp(slash, indices_suffix) != 0)
        return false;
    const char *owner = tu_sprintf("%.*s", (int)(slash - name), name);
    return owner && tu_record_field(record, owner);
}

static const tu_field *only_param(const tu_record *params)
{
    const tu_field *only = params->fields.count == 1 ? params->fields.items : NULL;
    size_t count = 0;
    for (size_t i = 0; i < params->fields.count; i++) {
        if (is_float_param(&params->fields.items[i])) {
            only = &params->fields.items[i];
            count++;
        }
    }
    return count <= 1 ? only : NULL;
}

/* A bare gradient that tbatch --repeat has given an epoch is still bare. */
static const tu_field *find_param(const tu_record *params, const tu_record *record,
                                  const char *name)
{
    const tu_field *param = record->is_bare ? NULL : tu_record_field(params, name);
    const bool was_bare =
        strcmp(name, "x") == 0 && record->fields.count == 2 && tu_record_field(record, "epoch");
    if (!param && (record->is_bare || was_bare))
        param = only_param(params);
    if (!param && record->is_bare)
        return tu_fail_null("a bare gradient needs a single parameter; name it with tfield "
                            "--rename x=NAME");
    return param ? param : tu_fail_null("there is a gradient '%s', but no such parameter", name);
}

static bool read_gradient(const tu_record *record, const tu_field *field, const tu_tensor *param,
                          tu_param_gradient *gradient)
{
    if (!tu_is_inexact(param->dtype))
        return tu_fail("the parameter is %s; make it a float with tcast, or write a number as 1.0",
                       tu_dtype_name(param->dtype));
    const char *indices_name = tu_sprintf("%s%s", field->name, indices_suffix);
    gradient->values = tu_convert(field->tensor, tu_compute_dtype(param->dtype));
    if (!indices_name || !gradient->values)
        return false;
    tu_tensor *indices = tu_record_get(record, indices_name);
    if (indices)
        return make_sparse(gradient, indices, param);
    return tu_shape_equal(&field->tensor->shape, &param->shape) ||
           tu_fail("its shape is %s, but the parameter's is %s",
                   TU_SHAPE_TEXT(&field->tensor->shape), TU_SHAPE_TEXT(&param->shape));
}

static int by_name(const void *a, const void *b)
{
    return strcmp(((const tu_param_gradient *)a)->name, ((const tu_param_gradient *)b)->name);
}

bool tu_match_gradients(const tu_record *params, const tu_record *frozen, const tu_record *record,
                        tu_param_gradients *found)
{
    *found = (tu_param_gradients){tu_alloc(record->fields.count, sizeof(tu_param_gradient)), 0};
    if (!found->items)
        return false;
    for (size_t i = 0; i < record->fields.count; i++) {
        const tu_field *field = &record->fields.items[i];
        if (is_companion(params, record, field))
            continue;
        const tu_field *param = find_param(params, record, field->name);
        if (!param)
            return false;
        if (frozen && tu_record_get(frozen, param->name))
            continue;
        tu_param_gradient *gradient = &found->items[found->count++];
        *gradient = (tu_param_gradient){param->name, (size_t)(param - params->fields.items)};
        if (!read_gradient(record, field, param->tensor, gradient))
            return tu_fail_in("the gradient of %s", param->name);
    }
    qsort(found->items, found->count, sizeof *found->items, by_name);
    return true;
}
