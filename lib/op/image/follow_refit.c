/* An annotation that was made for another frame of the same picture. */
#include <string.h>

#include "core/element.h"
#include "op/image/follow_steps.h"

/* Changes a row of `length` values. */
typedef void row_function(double *row, int64_t length, const tu_move *move);

/* NULL unless the field has real numbers, in rows of at least and at most so many. */
static tu_tensor *find_rows(const tu_record *record, const char *name, int64_t least, int64_t most)
{
    tu_tensor *field = tu_record_get(record, name);
    if (!field || field->count == 0 || field->shape.rank == 0 ||
        !(tu_is_float(field->dtype) || tu_is_integer(field->dtype)))
        return NULL;
    const int64_t length = field->shape.dim[field->shape.rank - 1];
    return length >= least && length <= most ? field : NULL;
}

static bool map_rows(tu_record *record, const char *name, tu_tensor *field, row_function *function,
                     const tu_move *move)
{
    if (!field)
        return true;
    const int64_t length = field->shape.dim[field->shape.rank - 1];
    tu_tensor *values = tu_open_values(field);
    for (int64_t at = 0; values && at < values->count; at += length)
        function((double *)values->data + at, length, move);
    return tu_store_reals(record, name, values);
}

static void move_box(double *box, int64_t length, const tu_move *move)
{
    (void)length;
    const tu_bounds moved = tu_bounds_between(tu_move_point(move, (tu_point){box[0], box[1]}),
                                              tu_move_point(move, (tu_point){box[2], box[3]}));
    memcpy(box, &moved, sizeof moved);
}

/* One that is not there stays 0, 0, 0. */
static void move_keypoint(double *point, int64_t length, const tu_move *move)
{
    const tu_point moved = tu_move_point(move, (tu_point){point[0], point[1]});
    if (length == 2 || point[0] != 0 || point[1] != 0 || point[2] != 0)
        memcpy(point, &moved, sizeof moved);
}

static void scale_areas(double *areas, int64_t length, const tu_move *move)
{
    for (int64_t i = 0; i < length; i++)
        areas[i] = fabs(areas[i] * tu_homography_determinant(&move->matrix));
}

static bool refit_mask(tu_record *record, const char *name, int first, const tu_path *path)
{
    const tu_tensor *mask = tu_record_get(record, name);
    return !mask || mask->shape.rank < first + 2 || mask->shape.dim[first] != path->from.height ||
           mask->shape.dim[first + 1] != path->from.width ||
           tu_follow_mask(record, name, first, path, &(tu_sampling){TU_FILTER_NEAREST, true});
}

static bool refit_outlines(tu_record *record, const tu_path *path)
{
    TU_SCOPE;
    const int64_t count = tu_outline_rows(record);
    const tu_run_sampler *sampler = NULL;
    tu_outline *outlines = tu_read_outlines(record, count, path->from.height, path->from.width);
    if (!outlines || !tu_sampler_for_runs(record, path, true, &sampler))
        return false;
    for (tu_outline *outline = outlines; outline < outlines + count; outline++) {
        if (!(outline->runs.count > 0
                  ? tu_resample_runs(sampler, &outline->runs)
                  : tu_move_corners(outline, path->moves) && tu_round_corners(outline)))
            return false;
    }
    return count == 0 || tu_store_outlines(record, outlines, count);
}

bool tu_refit_annotation(tu_record *record, tu_size from, const tu_move *move)
{
    const tu_path path = {from, move, 1};
    return map_rows(record, "boxes", find_rows(record, "boxes", 4, 6), move_box, move) &&
           map_rows(record, TU_BOX_PARTS, find_rows(record, TU_BOX_PARTS, 4, 4), move_box, move) &&
           map_rows(record, "keypoints", find_rows(record, "keypoints", 2, 3), move_keypoint,
                    move) &&
           map_rows(record, "area", find_rows(record, "area", 1, INT64_MAX), scale_areas, move) &&
           refit_mask(record, "mask", 0, &path) && refit_mask(record, "masks", 1, &path) &&
           refit_outlines(record, &path) && tu_follow_size(record, &path);
}

static void order_box(double *box, int64_t length, const tu_move *unused)
{
    (void)length;
    (void)unused;
    for (int axis = 0; axis < 2; axis++) {
        const double first = box[axis];
        if (first > box[axis + 2]) {
            box[axis] = box[axis + 2];
            box[axis + 2] = first;
        }
    }
}

/* The field is left alone, and keeps its type, unless a box is in disorder. */
static bool order_boxes(tu_record *record, const char *name)
{
    tu_tensor *boxes = find_rows(record, name, 4, 6);
    const int64_t length = boxes ? boxes->shape.dim[boxes->shape.rank - 1] : 0;
    for (int64_t at = 0; boxes && at < boxes->count; at += length) {
        if (tu_real_at(boxes, at) > tu_real_at(boxes, at + 2) ||
            tu_real_at(boxes, at + 1) > tu_real_at(boxes, at + 3))
            return map_rows(record, name, boxes, order_box, NULL);
    }
    return true;
}

bool tu_order_corners(tu_record *record)
{
    tu_tensor *areas =
        tu_record_get(record, "boxes") ? find_rows(record, "area", 1, INT64_MAX) : NULL;
    bool has_negative = false;
    for (int64_t i = 0; areas && i < areas->count; i++)
        has_negative |= tu_real_at(areas, i) < 0;
    return order_boxes(record, "boxes") && order_boxes(record, TU_BOX_PARTS) &&
           (!has_negative || map_rows(record, "area", areas, scale_areas, &(tu_move){TU_IDENTITY}));
}
