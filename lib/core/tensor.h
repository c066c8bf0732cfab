/* Tensors: counted, contiguous, in C order. New ones belong to the scope (core/scope.h).
 *
 * A tensor is not changed once others can see it, so functions return their argument, or a view
 * of it, wherever that serves. One that returns a tensor returns NULL when given NULL, leaving
 * the earlier error: calls can be nested and checked once. Nothing here is recorded on the tape;
 * op/layout.h has the differentiable forms. */
#ifndef TU_CORE_TENSOR_H
#define TU_CORE_TENSOR_H

#include "core/buffer.h"
#include "core/dtype.h"
#include "core/shape.h"
#include "core/util.h"

typedef struct tu_tensor {
    tu_object object;
    tu_dtype dtype;
    size_t item_size;
    tu_shape shape;
    int64_t count;
    void *data; /* Aligned for the element type. */
    tu_buffer *buffer;
    struct tu_step *origin; /* How it came from a variable (core/tape.h), else NULL. */
    struct tu_tensor
        *source; /* For a dataset's tensor that nothing has changed, text that tells how
                    it was stored (dataset/picture_source.h, mended.h); else NULL. */
} tu_tensor;

/* Numeric tensors: uninitialised, zeroed, or holding a copy of `values`. */
tu_tensor *tu_tensor_new(tu_dtype dtype, const tu_shape *shape);
tu_tensor *tu_tensor_zeros(tu_dtype dtype, const tu_shape *shape);
tu_tensor *tu_tensor_from(tu_dtype dtype, const tu_shape *shape, const void *values);

/* An uninitialised tensor of another's type, which may be text. */
tu_tensor *tu_tensor_like(const tu_tensor *model, const tu_shape *shape);

/* One that has only another's type and shape. Its data is NULL. */
tu_tensor *tu_tensor_without_data(const tu_tensor *model);

/* Text tensors: empty strings of room `width`; one string; a vector of strings. */
tu_tensor *tu_tensor_new_text(size_t width, const tu_shape *shape);
tu_tensor *tu_tensor_string(const char *string);
tu_tensor *tu_tensor_strings(const char *const *strings, int64_t count);

/* A tensor over memory inside a buffer, which it keeps alive. Misaligned data is copied. */
tu_tensor *tu_tensor_over(tu_buffer *buffer, const void *data, tu_dtype dtype, size_t item_size,
                          const tu_shape *shape);

/* A view in another shape, starting `offset` elements in. It must lie inside the tensor. */
tu_tensor *tu_tensor_view(const tu_tensor *tensor, int64_t offset, const tu_shape *shape);

/* Views along the first axis: a range of rows, and one row without that axis. */
tu_tensor *tu_tensor_rows(const tu_tensor *tensor, tu_range rows);
tu_tensor *tu_tensor_row(const tu_tensor *tensor, int64_t row);

tu_tensor *tu_tensor_copy(const tu_tensor *tensor);

/* Whether the holder of the only reference may overwrite it. */
bool tu_tensor_is_reusable(const tu_tensor *tensor);

static inline size_t tu_tensor_size(const tu_tensor *tensor)
{
    return (size_t)tensor->count * tensor->item_size;
}

static inline tu_bytes tu_tensor_bytes(const tu_tensor *tensor)
{
    return (tu_bytes){tensor->data, tu_tensor_size(tensor)};
}

/* Bytes in one row of the first axis. */
static inline size_t tu_tensor_row_size(const tu_tensor *tensor)
{
    return (size_t)tu_shape_product(&tensor->shape, 1, tensor->shape.rank) * tensor->item_size;
}

#endif
