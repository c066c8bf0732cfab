#include "core/tensor.h"

#include <string.h>

#include "core/threads.h"

static void destroy(void *object)
{
    tu_tensor *tensor = object;
    tu_release(tensor->buffer);
    tu_release(tensor->origin);
    tu_release(tensor->source);
}

static tu_tensor *new_header(tu_dtype dtype, size_t item_size, const tu_shape *shape)
{
    int64_t bytes = 0;
    if (!tu_shape_bytes(shape, (int64_t)item_size, &bytes))
        return NULL;
    tu_tensor *tensor = tu_object_new(sizeof *tensor, destroy);
    if (!tensor)
        return NULL;
    tensor->dtype = dtype;
    tensor->item_size = item_size;
    tensor->shape = *shape;
    tensor->count = tu_shape_product(shape, 0, shape->rank);
    return tensor;
}

/* The inner scope leaves the tensor as the buffer's only owner. */
static bool attach_new_buffer(tu_tensor *tensor)
{
    TU_SCOPE;
    tensor->buffer = tu_retain(tu_buffer_new(tu_tensor_size(tensor)));
    if (!tensor->buffer)
        return tu_fail_in("%s of shape %s", tu_dtype_name(tensor->dtype),
                          TU_SHAPE_TEXT(&tensor->shape));
    tensor->data = tensor->buffer->data;
    return true;
}

static tu_tensor *allocate(tu_dtype dtype, size_t item_size, const tu_shape *shape)
{
    tu_tensor *tensor = new_header(dtype, item_size, shape);
    return tensor && attach_new_buffer(tensor) ? tensor : NULL;
}

typedef struct {
    char *to;
    const char *from; /* NULL for zeros. */
} filling;

static bool fill_range(void *context, tu_range bytes)
{
    const filling *job = context;
    const size_t size = (size_t)(bytes.end - bytes.begin);
    return job->from ? memcpy(job->to + bytes.begin, job->from + bytes.begin, size)
                     : memset(job->to + bytes.begin, 0, size);
}

/* The threads share a large one, and with it the faults of its fresh pages. */
static tu_tensor *filled(tu_tensor *tensor, const void *values)
{
    if (tensor)
        tu_parallel_ranges((int64_t)tu_tensor_size(tensor), 2 * TU_MIB, fill_range,
                           &(filling){tensor->data, values});
    return tensor;
}

static tu_tensor *cleared(tu_tensor *tensor)
{
    return filled(tensor, NULL);
}

tu_tensor *tu_tensor_new(tu_dtype dtype, const tu_shape *shape)
{
    return allocate(dtype, tu_dtype_size(dtype), shape);
}

tu_tensor *tu_tensor_zeros(tu_dtype dtype, const tu_shape *shape)
{
    return cleared(tu_tensor_new(dtype, shape));
}

tu_tensor *tu_tensor_from(tu_dtype dtype, const tu_shape *shape, const void *values)
{
    return filled(tu_tensor_new(dtype, shape), values);
}

tu_tensor *tu_tensor_like(const tu_tensor *model, const tu_shape *shape)
{
    return model ? allocate(model->dtype, model->item_size, shape) : NULL;
}

tu_tensor *tu_tensor_new_text(size_t width, const tu_shape *shape)
{
    return cleared(allocate(TU_TEXT, width ? width : 1, shape));
}

tu_tensor *tu_tensor_string(const char *string)
{
    return string ? tu_tensor_view(tu_tensor_strings(&string, 1), 0, TU_SCALAR) : NULL;
}

tu_tensor *tu_tensor_strings(const char *const *strings, int64_t count)
{
    size_t width = 0;
    for (int64_t i = 0; i < count; i++) {
        if (strlen(strings[i]) > width)
            width = strlen(strings[i]);
    }
    tu_tensor *tensor = tu_tensor_new_text(width, TU_SHAPE(count));
    for (int64_t i = 0; tensor && i < count; i++)
        memcpy((char *)tensor->data + (size_t)i * width, strings[i], strlen(strings[i]));
    return tensor;
}

tu_tensor *tu_tensor_without_data(const tu_tensor *model)
{
    tu_tensor *tensor = new_header(model->dtype, model->item_size, &model->shape);
    if (!tensor)
        return NULL;
    tensor->buffer = tu_retain(tu_buffer_new(0));
    return tensor->buffer ? tensor : NULL;
}

tu_tensor *tu_tensor_over(tu_buffer *buffer, const void *data, tu_dtype dtype, size_t item_size,
                          const tu_shape *shape)
{
    if (!buffer->deferral && (uintptr_t)data % tu_dtype_size(tu_real_dtype(dtype)) != 0)
        return filled(allocate(dtype, item_size, shape), data);
    tu_tensor *tensor = new_header(dtype, item_size, shape);
    if (tensor) {
        tensor->buffer = tu_retain(buffer);
        tensor->data = buffer->data + ((const unsigned char *)data - buffer->data);
    }
    return tensor;
}

tu_tensor *tu_tensor_view(const tu_tensor *tensor, int64_t offset, const tu_shape *shape)
{
    if (!tensor)
        return NULL;
    const char *data = (const char *)tensor->data + (size_t)offset * tensor->item_size;
    tu_tensor *view = tu_tensor_over(tensor->buffer, data, tensor->dtype, tensor->item_size, shape);
    if (view && view->count == tensor->count)
        view->source = tu_retain(tensor->source);
    return view;
}

tu_tensor *tu_tensor_rows(const tu_tensor *tensor, tu_range rows)
{
    if (!tensor)
        return NULL;
    tu_shape shape = tensor->shape;
    shape.dim[0] = rows.end - rows.begin;
    return tu_tensor_view(tensor, rows.begin * tu_shape_product(&shape, 1, shape.rank), &shape);
}

tu_tensor *tu_tensor_row(const tu_tensor *tensor, int64_t row)
{
    if (!tensor)
        return NULL;
    tu_shape shape = tensor->shape;
    tu_shape_remove(&shape, 0);
    return tu_tensor_view(tensor, row * tu_shape_product(&shape, 0, shape.rank), &shape);
}

tu_tensor *tu_tensor_copy(const tu_tensor *tensor)
{
    return tensor ? filled(tu_tensor_like(tensor, &tensor->shape), tensor->data) : NULL;
}

bool tu_tensor_is_reusable(const tu_tensor *tensor)
{
    return !tensor->origin && !tensor->source && !tensor->buffer->is_mapped &&
           !tu_is_shared(tensor) && !tu_is_shared(tensor->buffer);
}
