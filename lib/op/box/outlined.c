#include "op/box/outlined.h"

#include <math.h>
#include <string.h>

#include "core/element.h"
#include "op/cast.h"
#include "op/mask/trace.h"

/* The field, if it is not empty, and has the boxes' axes and `axes` of its own. */
static tu_tensor *find_beside(const tu_record *record, const char *name, const tu_tensor *boxes,
                              int axes)
{
    tu_tensor *field = tu_record_get(record, name);
    const int leading = boxes->shape.rank - 1;
    const bool fits =
        field && field->count > 0 && leading > 0 && field->shape.rank == leading + axes &&
        memcmp(field->shape.dim, boxes->shape.dim, (size_t)leading * sizeof *boxes->shape.dim) == 0;
    return fits ? field : NULL;
}

/* Copies rows of one length, 2 or 4, to rows of the other: a point is a box without area. */
static tu_tensor *with_length(const tu_tensor *rows, int64_t length)
{
    if (!rows)
        return NULL;
    tu_shape shape = rows->shape;
    const int64_t old = shape.dim[shape.rank - 1];
    shape.dim[shape.rank - 1] = length;
    tu_tensor *copy = tu_tensor_new(TU_F64, &shape);
    for (int64_t i = 0; copy && i < copy->count; i++)
        ((double *)copy->data)[i] =
            ((const double *)rows->data)[i / length * old + i % length % old];
    return copy;
}

bool tu_move_carried(tu_record *record, const char *name, const tu_tensor *boxes,
                     tu_box_mover *move, const void *context)
{
    tu_tensor *field = find_beside(record, name, boxes, 2);
    if (!field)
        return true;
    const int64_t *own = field->shape.dim + field->shape.rank - 3;
    if (own[2] != (strcmp(name, TU_POLYGONS) == 0 ? 2 : 4))
        return tu_fail("%s cannot have shape %s", name, TU_SHAPE_TEXT(&field->shape));
    tu_shape listed = boxes->shape;
    listed.dim[listed.rank - 2] = own[0] * own[1];
    listed.dim[listed.rank - 1] = 4;
    tu_tensor *list = tu_tensor_view(with_length(tu_convert(field, TU_F64), 4), 0, &listed);
    const tu_tensor *moved = with_length(list ? move(list, context) : NULL, own[2]);
    if (!moved)
        return tu_fail_in("%s", name);
    tu_shape shape = moved->shape;
    shape.dim[shape.rank - 2] = own[1];
    return tu_shape_insert(&shape, shape.rank - 2, own[0]) &&
           tu_record_set(
               record, name,
               tu_convert(tu_tensor_view(moved, 0, &shape), tu_result_dtype(field->dtype)));
}

static bool has_runs(const tu_tensor *field)
{
    for (int64_t i = 0; field && field->dtype != TU_TEXT && i < field->count; i++) {
        if (tu_real_at(field, i) != 0)
            return true;
    }
    return false;
}

static tu_outline *read_outlines(const tu_record *record, int64_t count)
{
    int64_t height = 0;
    int64_t width = 0;
    if (!tu_picture_size(record, &height, &width) && has_runs(tu_record_get(record, TU_RUNS)))
        return tu_fail_null(TU_RUNS " needs the picture's size, but there is neither image nor "
                                    "size; tfield --drop sets it aside");
    return tu_read_outlines(record, count, height, width);
}

bool tu_trace_runs(tu_record *record, const tu_tensor *boxes)
{
    if (!has_runs(find_beside(record, TU_RUNS, boxes, 1)))
        return true;
    if (boxes->shape.rank > 2)
        return tu_fail(TU_RUNS " cannot be moved in a batch; tbatch --split takes it apart, and "
                               "tfield --drop sets the field aside");
    const int64_t count = boxes->shape.dim[0];
    tu_outline *outlines = read_outlines(record, count);
    tu_polygon *traced = outlines ? tu_alloc((size_t)count, sizeof *traced) : NULL;
    for (int64_t i = 0; traced && i < count; i++) {
        const tu_rle *runs = &outlines[i].runs;
        if (runs->count == 0)
            continue;
        if (!tu_single_polygon(&outlines[i], runs->height, runs->width, &traced[i]))
            return false;
        outlines[i] = (tu_outline){&traced[i], traced[i].count > 0};
    }
    return traced && tu_set_polygons(record, outlines, count) &&
           tu_set_runs(record, outlines, count);
}

/* A box may be in other units than pixels. Then it is nowhere near its outline and parts, and a
 * window that is meant for it says nothing about them. */
static bool lies_at(const double bounds[4], const tu_tensor *boxes, int64_t row)
{
    bool meets = true;
    for (int axis = 0; axis < 2; axis++) {
        const double low = tu_real_at(boxes, row * boxes->shape.dim[1] + axis);
        const double high = tu_real_at(boxes, row * boxes->shape.dim[1] + axis + 2);
        const double centre = (bounds[axis] + bounds[axis + 2]) / 2;
        meets &= centre >= low - (high - low) && centre <= high + (high - low);
    }
    return meets;
}

static bool clip_parts(tu_record *record, const tu_tensor *boxes, const double window[4])
{
    tu_tensor *given = find_beside(record, TU_BOX_PARTS, boxes, 2);
    if (!given || given->shape.dim[2] != 4)
        return true;
    tu_tensor *parts = tu_tensor_copy(tu_convert(given, TU_F64));
    for (int64_t i = 0; parts && i < parts->count / 4; i++) {
        double *part = (double *)parts->data + 4 * i;
        if (!lies_at(part, boxes, i / given->shape.dim[1]))
            continue;
        const bool is_point = part[0] == part[2] && part[1] == part[3];
        for (int side = 0; side < 4; side++)
            part[side] = (side < 2 ? fmax : fmin)(part[side], window[side]);
        if (is_point ? part[0] > part[2] || part[1] > part[3]
                     : part[0] >= part[2] || part[1] >= part[3])
            part[0] = part[1] = part[2] = part[3] = NAN;
    }
    return tu_record_set(record, TU_BOX_PARTS, tu_convert(parts, tu_result_dtype(given->dtype)));
}

bool tu_clip_carried(tu_record *record, tu_box_list *list, const double window[4])
{
    const tu_tensor *boxes = tu_record_get(record, list->field);
    if (!clip_parts(record, boxes, window))
        return false;
    if (!find_beside(record, TU_POLYGONS, boxes, 2) && !find_beside(record, TU_RUNS, boxes, 1))
        return true;
    tu_outline *outlines = read_outlines(record, boxes->shape.dim[0]);
    int64_t kept = 0;
    for (int64_t i = 0; outlines && i < list->count; i++) {
        tu_outline *outline = &outlines[list->rows[i]];
        double bounds[4];
        tu_outline_bounds(outline, bounds);
        const bool is_cut = tu_outline_area(outline) > 0 && lies_at(bounds, boxes, list->rows[i]);
        if (is_cut && !tu_clip_outline(outline, window))
            return false;
        if (!is_cut || tu_outline_area(outline) > 0)
            list->rows[kept++] = list->rows[i];
    }
    list->count = kept;
    return outlines && tu_store_outlines(record, outlines, boxes->shape.dim[0]);
}
