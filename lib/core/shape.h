/* Shapes, and NumPy's rules for them. */
#ifndef TU_CORE_SHAPE_H
#define TU_CORE_SHAPE_H

#include <stdbool.h>
#include <stdint.h>

enum { TU_MAX_RANK = 16 };

typedef struct {
    int rank;
    int64_t dim[TU_MAX_RANK];
} tu_shape;

/* Pointers to shapes written in place: TU_SHAPE(height, width). */
#define TU_SHAPE(...)                                                                              \
    (&(tu_shape){(int)(sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t)), {__VA_ARGS__}})
#define TU_SCALAR (&(tu_shape){0, {0}})

/* The size in bytes. Fails for a negative axis, or a size that no file or memory can have. */
bool tu_shape_bytes(const tu_shape *shape, int64_t item_size, int64_t *bytes);

/* The product of the axes from `begin` up to `end`, for a shape that passed tu_shape_bytes. */
int64_t tu_shape_product(const tu_shape *shape, int begin, int end);

bool tu_shape_equal(const tu_shape *a, const tu_shape *b);

/* Inserts an axis before position `axis`. Fails past TU_MAX_RANK. */
bool tu_shape_insert(tu_shape *shape, int axis, int64_t size);
void tu_shape_remove(tu_shape *shape, int axis);

/* The shape with its first `count` axes merged into one. */
tu_shape tu_shape_fold(const tu_shape *shape, int count);

/* Turns an axis that may count from the end into a position. Fails if there is no such axis. */
bool tu_shape_axis(const tu_shape *shape, int64_t axis, int *position);

/* The shape that both broadcast to. `result` may be either of them. */
bool tu_shape_broadcast(const tu_shape *a, const tu_shape *b, tu_shape *result);

typedef struct {
    char text[TU_MAX_RANK * 22 + 4];
} tu_shape_text;

tu_shape_text tu_shape_format(const tu_shape *shape);

/* The shape as Python prints it, for a message; valid within the full expression. */
#define TU_SHAPE_TEXT(shape) (tu_shape_format(shape).text)

/* The position of the element with this flat index, written as "[2, 5]". */
tu_shape_text tu_index_format(const tu_shape *shape, int64_t index);

#endif
