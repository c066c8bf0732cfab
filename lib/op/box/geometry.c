#include "op/box/geometry.h"

#include <math.h>
#include <string.h>

#include "op/box/rowwise.h"
#include "op/cast.h"
#include "op/layout.h"

tu_tensor *tu_as_boxes(tu_tensor *tensor)
{
    if (!tensor)
        return NULL;
    const tu_shape *shape = &tensor->shape;
    if (tensor->dtype == TU_TEXT || tensor->dtype == TU_BOOL || tu_is_complex(tensor->dtype))
        return tu_fail_null("boxes must be real numbers, not %s", tu_dtype_name(tensor->dtype));
    if (shape->rank == 1 && tensor->count == 0)
        return tu_reshape(tensor, TU_SHAPE(0, 4));
    const int64_t width = shape->rank > 0 ? shape->dim[shape->rank - 1] : 0;
    if (width < 4 || width > 6)
        return tu_fail_null("boxes must be N,4 (N,5 with scores; N,6 with labels too), not %s",
                            TU_SHAPE_TEXT(shape));
    return tensor;
}

/* The settings are a 4 by 4 matrix. Its zeros are passed over, so that an Inf does not spread. */
static bool convert(const tu_row_inputs *in, double *out)
{
    for (int row = 0; row < 4; row++) {
        out[row] = 0;
        for (int column = 0; column < 4; column++) {
            const double factor = in->settings[4 * row + column];
            out[row] += factor != 0 ? factor * in->a[column] : 0;
        }
    }
    return true;
}

static void convert_backward(const tu_row_inputs *in, const double *dy, double *da, double *db)
{
    (void)db;
    for (int i = 0; i < 16; i++)
        da[i % 4] += in->settings[i] * dy[i / 4];
}

tu_tensor *tu_box_convert(tu_tensor *boxes, tu_box_format from, tu_box_format to)
{
    static const double to_corners[][4][4] = {
        [TU_BOX_XYXY] = {{1, 0, 0, 0}, {0, 1, 0, 0}, {0, 0, 1, 0}, {0, 0, 0, 1}},
        [TU_BOX_YXYX] = {{0, 1, 0, 0}, {1, 0, 0, 0}, {0, 0, 0, 1}, {0, 0, 1, 0}},
        [TU_BOX_XYWH] = {{1, 0, 0, 0}, {0, 1, 0, 0}, {1, 0, 1, 0}, {0, 1, 0, 1}},
        [TU_BOX_CXCYWH] = {{1, 0, -.5, 0}, {0, 1, 0, -.5}, {1, 0, .5, 0}, {0, 1, 0, .5}},
    };
    static const double from_corners[][4][4] = {
        [TU_BOX_XYXY] = {{1, 0, 0, 0}, {0, 1, 0, 0}, {0, 0, 1, 0}, {0, 0, 0, 1}},
        [TU_BOX_YXYX] = {{0, 1, 0, 0}, {1, 0, 0, 0}, {0, 0, 0, 1}, {0, 0, 1, 0}},
        [TU_BOX_XYWH] = {{1, 0, 0, 0}, {0, 1, 0, 0}, {-1, 0, 1, 0}, {0, -1, 0, 1}},
        [TU_BOX_CXCYWH] = {{.5, 0, .5, 0}, {0, .5, 0, .5}, {-1, 0, 1, 0}, {0, -1, 0, 1}},
    };
    tu_row_function function = {"convert", convert, convert_backward, 4};
    for (int i = 0; i < 16; i++) {
        for (int k = 0; k < 4; k++)
            function.settings[i] += from_corners[to][i / 4][k] * to_corners[from][k][i % 4];
    }
    return tu_map_rows(&function, boxes, NULL);
}

/* Makes rows of an operand's last `axes` axes, which all the boxes of a sample share. */
static tu_tensor *per_sample(tu_tensor *operand, int axes)
{
    if (!operand)
        return NULL;
    tu_shape shape = operand->shape;
    const int64_t width = tu_shape_product(&shape, shape.rank - axes, shape.rank);
    shape.rank -= axes;
    if ((shape.rank > 0 && !tu_shape_insert(&shape, shape.rank, 1)) ||
        !tu_shape_insert(&shape, shape.rank, width))
        return NULL;
    return tu_reshape(operand, &shape);
}

/* A size has the height first, and a box its x. */
static int size_axis(int column)
{
    return 1 - column % 2;
}

static bool normalize(const tu_row_inputs *in, double *out)
{
    for (int i = 0; i < 4; i++)
        out[i] = in->a[i] / in->b[size_axis(i)];
    return (in->b[0] > 0 && in->b[1] > 0) ||
           tu_fail("cannot normalize by a size of %g,%g", in->b[0], in->b[1]);
}

static void normalize_backward(const tu_row_inputs *in, const double *dy, double *da, double *db)
{
    for (int i = 0; i < 4; i++) {
        da[i] = dy[i] / in->b[size_axis(i)];
        db[size_axis(i)] -= da[i] * in->a[i] / in->b[size_axis(i)];
    }
}

static bool denormalize(const tu_row_inputs *in, double *out)
{
    for (int i = 0; i < 4; i++)
        out[i] = in->a[i] * in->b[size_axis(i)];
    return true;
}

static void denormalize_backward(const tu_row_inputs *in, const double *dy, double *da, double *db)
{
    for (int i = 0; i < 4; i++) {
        da[i] = dy[i] * in->b[size_axis(i)];
        db[size_axis(i)] += dy[i] * in->a[i];
    }
}

tu_tensor *tu_box_normalize(tu_tensor *boxes, tu_tensor *size)
{
    static const tu_row_function function = {"normalize", normalize, normalize_backward, 4};
    size = per_sample(size, 1);
    return size ? tu_map_rows(&function, boxes, size) : NULL;
}

tu_tensor *tu_box_denormalize(tu_tensor *boxes, tu_tensor *size)
{
    static const tu_row_function function = {"denormalize", denormalize, denormalize_backward, 4};
    size = per_sample(size, 1);
    return size ? tu_map_rows(&function, boxes, size) : NULL;
}

static bool invert(const tu_row_inputs *in, double *out)
{
    const double *m = in->a;
    for (int i = 0; i < 9; i++) {
        const int rows[2] = {(i % 3 + 1) % 3 * 3, (i % 3 + 2) % 3 * 3};
        const int columns[2] = {(i / 3 + 1) % 3, (i / 3 + 2) % 3};
        out[i] = m[rows[0] + columns[0]] * m[rows[1] + columns[1]] -
                 m[rows[0] + columns[1]] * m[rows[1] + columns[0]];
    }
    const double determinant = m[0] * out[0] + m[1] * out[3] + m[2] * out[6];
    for (int i = 0; i < 9; i++)
        out[i] /= determinant;
    return (determinant != 0 && isfinite(determinant)) || tu_fail("the matrix has no inverse");
}

static void invert_backward(const tu_row_inputs *in, const double *dy, double *da, double *db)
{
    (void)db;
    double inverse[9];
    invert(in, inverse);
    for (int i = 0; i < 9; i++) {
        for (int k = 0; k < 9; k++)
            da[i] -= inverse[k / 3 * 3 + i / 3] * dy[k] * inverse[i % 3 * 3 + k % 3];
    }
}

typedef struct {
    int columns[2]; /* Of the box, which hold its x and y. */
    double image[2];
    double depth;
} corner;

static void move_corners(const tu_row_inputs *in, corner corners[4], double *bounds)
{
    const double *m = in->b;
    for (int i = 0; i < 4; i++) {
        corner *c = &corners[i];
        *c = (corner){{i % 2 * 2, i / 2 * 2 + 1}};
        const double x = in->a[c->columns[0]];
        const double y = in->a[c->columns[1]];
        c->depth = m[6] * x + m[7] * y + m[8];
        for (int axis = 0; axis < 2; axis++) {
            const double at = (m[3 * axis] * x + m[3 * axis + 1] * y + m[3 * axis + 2]) / c->depth;
            c->image[axis] = at;
            if (i == 0 || at < bounds[axis] || isnan(at))
                bounds[axis] = at;
            if (i == 0 || at > bounds[axis + 2] || isnan(at))
                bounds[axis + 2] = at;
        }
    }
}

static bool transform(const tu_row_inputs *in, double *out)
{
    corner corners[4];
    move_corners(in, corners, out);
    for (int i = 0; i < 4; i++) {
        if (corners[i].depth == 0 || corners[i].depth * corners[0].depth < 0)
            return tu_fail("the matrix sends part of the box %g,%g,%g,%g to infinity", in->a[0],
                           in->a[1], in->a[2], in->a[3]);
    }
    return true;
}

static void transform_backward(const tu_row_inputs *in, const double *dy, double *da, double *db)
{
    corner corners[4];
    double bounds[4];
    move_corners(in, corners, bounds);
    for (int side = 0; side < 4; side++) {
        const int axis = side % 2;
        int ties = 0;
        for (int i = 0; i < 4; i++)
            ties += corners[i].image[axis] == bounds[side];
        for (const corner *c = corners; c < corners + 4; c++) {
            if (c->image[axis] != bounds[side])
                continue;
            const double share = dy[side] / ties / c->depth;
            for (int k = 0; k < 3; k++) {
                const double coordinate = k < 2 ? in->a[c->columns[k]] : 1;
                db[3 * axis + k] += share * coordinate;
                db[6 + k] -= share * coordinate * bounds[side];
                if (k < 2)
                    da[c->columns[k]] +=
                        share * (in->b[3 * axis + k] - bounds[side] * in->b[6 + k]);
            }
        }
    }
}

tu_tensor *tu_box_transform(tu_tensor *boxes, tu_tensor *matrix, bool inverts)
{
    static const tu_row_function inversion = {"invert", invert, invert_backward, 9};
    static const tu_row_function function = {"transform", transform, transform_backward, 4};
    const tu_shape *shape = &matrix->shape;
    if (shape->rank < 2 || shape->dim[shape->rank - 1] != 3 || shape->dim[shape->rank - 2] != 3)
        return tu_fail_null("the matrix must be 3,3, not %s", TU_SHAPE_TEXT(shape));
    matrix = per_sample(tu_convert(matrix, TU_F64), 2);
    if (inverts)
        matrix = tu_map_rows(&inversion, matrix, NULL);
    return matrix ? tu_map_rows(&function, boxes, matrix) : NULL;
}

static bool area(const tu_row_inputs *in, double *out)
{
    *out = (in->a[2] - in->a[0]) * (in->a[3] - in->a[1]);
    return true;
}

static void area_backward(const tu_row_inputs *in, const double *dy, double *da, double *db)
{
    (void)db;
    for (int axis = 0; axis < 2; axis++) {
        da[axis + 2] = *dy * (in->a[3 - axis] - in->a[1 - axis]);
        da[axis] = -da[axis + 2];
    }
}

tu_tensor *tu_box_area(tu_tensor *boxes)
{
    if (boxes && tu_is_integer(boxes->dtype)) /* f32 would round a count of pixels. */
        boxes = tu_convert(boxes, TU_F64);
    return tu_map_rows(&(tu_row_function){"area", area, area_backward, 0}, boxes, NULL);
}

/* A box along one axis. */
typedef struct {
    double centre;
    double length;
} span;

static span span_of(const double *box, int axis)
{
    return (span){(box[axis] + box[axis + 2]) / 2, box[axis + 2] - box[axis]};
}

static void span_backward(span gradient, double *box, int axis)
{
    box[axis] = gradient.centre / 2 - gradient.length;
    box[axis + 2] = gradient.centre / 2 + gradient.length;
}

static bool encode(const tu_row_inputs *in, double *out)
{
    for (int axis = 0; axis < 2; axis++) {
        const span box = span_of(in->a, axis);
        const span anchor = span_of(in->b, axis);
        out[axis] = in->settings[axis] * (box.centre - anchor.centre) / anchor.length;
        out[axis + 2] = in->settings[axis + 2] * log(box.length / anchor.length);
    }
    return true;
}

static void encode_backward(const tu_row_inputs *in, const double *dy, double *da, double *db)
{
    for (int axis = 0; axis < 2; axis++) {
        const span box = span_of(in->a, axis);
        const span anchor = span_of(in->b, axis);
        const double shift = dy[axis] * in->settings[axis] / anchor.length;
        const double growth = dy[axis + 2] * in->settings[axis + 2];
        span_backward((span){shift, growth / box.length}, da, axis);
        span_backward(
            (span){-shift, -(shift * (box.centre - anchor.centre) + growth) / anchor.length}, db,
            axis);
    }
}

/* A box grows to at most this many times its anchor, so that exp cannot overflow. */
static const double most_growth = 1000.0 / 16;

static double growth_of(const tu_row_inputs *in, int axis)
{
    const double growth = exp(in->a[axis + 2] / in->settings[axis + 2]);
    return growth > most_growth ? most_growth : growth;
}

static bool decode(const tu_row_inputs *in, double *out)
{
    for (int axis = 0; axis < 2; axis++) {
        const span anchor = span_of(in->b, axis);
        const double centre = anchor.centre + anchor.length * in->a[axis] / in->settings[axis];
        const double half = anchor.length * growth_of(in, axis) / 2;
        out[axis] = centre - half;
        out[axis + 2] = centre + half;
    }
    return true;
}

static void decode_backward(const tu_row_inputs *in, const double *dy, double *da, double *db)
{
    for (int axis = 0; axis < 2; axis++) {
        const double length = span_of(in->b, axis).length;
        const double growth = growth_of(in, axis);
        const span d = {dy[axis] + dy[axis + 2], (dy[axis + 2] - dy[axis]) / 2};
        da[axis] = d.centre * length / in->settings[axis];
        da[axis + 2] =
            growth == most_growth ? 0 : d.length * length * growth / in->settings[axis + 2];
        span_backward(
            (span){d.centre, d.centre * in->a[axis] / in->settings[axis] + d.length * growth}, db,
            axis);
    }
}

tu_tensor *tu_box_encode(tu_tensor *boxes, tu_tensor *anchors, const double weights[4])
{
    tu_row_function function = {"encode", encode, encode_backward, 4};
    memcpy(function.settings, weights, 4 * sizeof *weights);
    return anchors ? tu_map_rows(&function, boxes, anchors) : NULL;
}

tu_tensor *tu_box_decode(tu_tensor *offsets, tu_tensor *anchors, const double weights[4])
{
    tu_row_function function = {"decode", decode, decode_backward, 4};
    memcpy(function.settings, weights, 4 * sizeof *weights);
    return anchors ? tu_map_rows(&function, offsets, anchors) : NULL;
}
