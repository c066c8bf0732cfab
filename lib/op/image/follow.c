#include "op/image/follow.h"

#include <inttypes.h>
#include <string.h>

#include "core/element.h"
#include "op/box/fields.h"
#include "op/cast.h"
#include "op/image/fate.h"
#include "op/image/resample.h"
#include "op/mask/extent.h"

/* The part of each box that earlier paths have left. As a per-box field it is filtered and joined
 * with the boxes; no format would give its name. */
#define SHARES "box_\x1fshare"

/* NULL also for what np.array([]) gives: no objects, and no shape to check. */
static tu_tensor *find_objects(const tu_record *record, const char *name)
{
    tu_tensor *field = tu_record_get(record, name);
    return field && !tu_shape_equal(&field->shape, TU_SHAPE(0)) ? field : NULL;
}

/* A copy in f64 to work on; and the way back, to a float type. */
static tu_tensor *open_values(tu_tensor *tensor)
{
    return tu_tensor_copy(tu_convert(tensor, TU_F64));
}

static bool store_values(tu_record *record, const char *name, tu_tensor *values)
{
    const tu_dtype dtype = tu_result_dtype(tu_record_get(record, name)->dtype);
    return tu_record_set(record, name, tu_convert(values, dtype));
}

bool tu_check_mask_fill(const tu_tensor *mask, double fill)
{
    /* A fraction is no class, so a float may round it. */
    if (fill == 0 || mask->count == 0 || (tu_is_float(mask->dtype) && fill != rint(fill)))
        return true;
    tu_tensor *value = tu_tensor_from(TU_F64, &(tu_shape){0}, &fill);
    return value && (tu_convert_exactly(value, mask->dtype) ||
                     tu_fail("mask has type %s, which cannot hold --mask-fill %s; tcast -f mask "
                             "gives it another",
                             tu_dtype_name(mask->dtype), tu_number_at(value, 0).text));
}

/* Axis `first` of the field is its height; one axis before that, and one behind, may be there. */
static bool follow_mask(tu_record *record, const char *name, int first, const tu_path *path,
                        const tu_sampling *sampling)
{
    tu_tensor *mask = find_objects(record, name);
    if (!mask)
        return true;
    tu_shape shape = mask->shape;
    int64_t *size = shape.dim + first;
    if (mask->dtype == TU_TEXT || tu_is_complex(mask->dtype))
        return tu_fail("%s has type %s, but must hold real numbers", name,
                       tu_dtype_name(mask->dtype));
    if (shape.rank < first + 2 || shape.rank > 3 || size[0] != path->from.height ||
        size[1] != path->from.width)
        return tu_fail("%s has shape %s, but needs %s%" PRId64 ", %" PRId64 " to match the image; "
                       "tfield --drop or --rename sets it aside",
                       name, TU_SHAPE_TEXT(&shape), first ? "N, " : "", path->from.height,
                       path->from.width);
    const tu_shape *planes = TU_SHAPE(first ? shape.dim[0] : 1, size[0], size[1],
                                      tu_shape_product(&shape, first + 2, shape.rank));
    const tu_tensor *moved = tu_resample_nearest(tu_tensor_view(mask, 0, planes), path, sampling);
    size[0] = tu_path_frame(path, path->count).height;
    size[1] = tu_path_frame(path, path->count).width;
    return tu_record_set(record, name, tu_tensor_view(moved, 0, &shape));
}

static bool is_within(tu_point point, tu_size frame)
{
    return point.x >= -TU_PIXEL_EPSILON && point.x <= (double)frame.width + TU_PIXEL_EPSILON &&
           point.y >= -TU_PIXEL_EPSILON && point.y <= (double)frame.height + TU_PIXEL_EPSILON;
}

/* A keypoint that is not there is 0, 0, 0, as in COCO. */
static void move_keypoint(double *keypoint, bool has_flag, const tu_path *path)
{
    tu_point point = {keypoint[0], keypoint[1]};
    bool is_seen = !has_flag || point.x != 0 || point.y != 0 || keypoint[2] != 0;
    for (size_t i = 0; i < path->count; i++) {
        is_seen &= is_within(point, tu_path_frame(path, i));
        point = tu_move_point(&path->moves[i], point);
    }
    keypoint[0] = point.x;
    keypoint[1] = point.y;
    if (has_flag && !(is_seen && is_within(point, tu_path_frame(path, path->count))))
        memset(keypoint, 0, 3 * sizeof *keypoint);
}

static bool is_mirrored(const tu_path *path)
{
    bool mirrored = false;
    for (size_t i = 0; i < path->count; i++) {
        const double *m = path->moves[i].matrix.at;
        mirrored ^= tu_move_is_affine(&path->moves[i]) && m[0] * m[4] < m[1] * m[3];
    }
    return mirrored;
}

static bool swap_pairs(tu_tensor *points, bool mirrored, const tu_following *how)
{
    const int64_t *dim = points->shape.dim;
    for (size_t i = 0; dim[0] > 0 && i < 2 * how->flip_pair_count; i++) {
        if (how->flip_pairs[i] >= dim[1])
            return tu_fail("--flip-pairs names keypoint %" PRId64 ", but there are %" PRId64
                           ", counted from 0",
                           how->flip_pairs[i], dim[1]);
    }
    for (int64_t n = 0; mirrored && n < dim[0]; n++) {
        double *object = (double *)points->data + n * dim[1] * dim[2];
        for (size_t pair = 0; pair < how->flip_pair_count; pair++) {
            double *left = object + how->flip_pairs[2 * pair] * dim[2];
            double *right = object + how->flip_pairs[2 * pair + 1] * dim[2];
            for (int64_t k = 0; k < dim[2]; k++) {
                const double value = left[k];
                left[k] = right[k];
                right[k] = value;
            }
        }
    }
    return true;
}

static bool follow_keypoints(tu_record *record, const tu_path *path, const tu_following *how)
{
    tu_tensor *given = find_objects(record, "keypoints");
    if (!given)
        return true;
    if (given->shape.rank != 3 || given->shape.dim[2] < 2 || given->shape.dim[2] > 3)
        return tu_fail("keypoints has shape %s, but needs N, K, 3", TU_SHAPE_TEXT(&given->shape));
    tu_tensor *points = open_values(given);
    if (!points)
        return tu_fail_in("keypoints");
    for (int64_t i = 0; i < points->count; i += points->shape.dim[2])
        move_keypoint((double *)points->data + i, points->shape.dim[2] == 3, path);
    return swap_pairs(points, is_mirrored(path), how) && store_values(record, "keypoints", points);
}

/* The boxes in f64, once they and their fields are known to be sound. */
static tu_tensor *open_boxes(const tu_record *record)
{
    tu_tensor *given = tu_record_get(record, "boxes");
    if (given->shape.rank != 2 || given->shape.dim[1] != 4)
        return tu_fail_null("boxes has shape %s, but needs N, 4", TU_SHAPE_TEXT(&given->shape));
    if (!tu_check_box_fields(record, given->shape.dim[0]))
        return NULL;
    tu_tensor *boxes = open_values(given);
    for (int64_t i = 0; boxes && i < boxes->count; i++) {
        if (!isfinite(((const double *)boxes->data)[i]))
            return tu_fail_null("box %" PRId64 " has a coordinate that is not finite", i / 4);
    }
    return boxes ? boxes : tu_fail_in_null("boxes");
}

static tu_bounds box_at(const tu_tensor *boxes, int64_t row)
{
    const double *box = (const double *)boxes->data + 4 * row;
    return (tu_bounds){{box[0], box[1]}, {box[2], box[3]}};
}

static bool scale_areas(tu_record *record, const tu_box_fate *fates)
{
    tu_tensor *given = tu_record_get(record, "area");
    if (!given)
        return true;
    tu_tensor *areas = open_values(given);
    if (!areas)
        return tu_fail_in("area");
    for (int64_t i = 0; i < areas->count; i++)
        ((double *)areas->data)[i] *= fates[i / (areas->count / areas->shape.dim[0])].growth;
    return store_values(record, "area", areas);
}

bool tu_begin_shares(tu_record *record)
{
    const tu_tensor *boxes = tu_record_get(record, "boxes");
    if (!boxes || boxes->shape.rank == 0)
        return true;
    if (find_objects(record, "boxes") && !open_boxes(record))
        return false;
    tu_tensor *shares = tu_tensor_new(TU_F64, TU_SHAPE(boxes->shape.dim[0]));
    for (int64_t i = 0; shares && i < shares->count; i++)
        ((double *)shares->data)[i] = 1;
    return tu_record_set(record, SHARES, shares);
}

bool tu_end_shares(tu_record *record)
{
    return tu_record_remove(record, SHARES);
}

/* Makes each fate's visible part one of the box as it first was. */
static bool carry_shares(tu_record *record, tu_box_fate *fates, int64_t count)
{
    if (!tu_record_get(record, SHARES))
        return true;
    tu_tensor *shares = open_values(tu_record_get(record, SHARES));
    for (int64_t i = 0; shares && i < tu_min(count, shares->count); i++) {
        double *share = (double *)shares->data + i;
        fates[i].visible *= *share;
        *share = fates[i].visible;
    }
    return tu_record_set(record, SHARES, shares);
}

static bool meet_fates(tu_record *record, tu_tensor *boxes, tu_box_fate *fates,
                       const tu_following *how)
{
    const int64_t count = boxes->shape.dim[0];
    for (int64_t i = 0; i < count; i++)
        memcpy((double *)boxes->data + 4 * i, &fates[i].bounds, sizeof fates[i].bounds);
    int64_t *rows = tu_alloc((size_t)count, sizeof *rows);
    if (!rows || !store_values(record, "boxes", boxes) || !scale_areas(record, fates) ||
        !carry_shares(record, fates, count))
        return false;
    /* Rounding to the field's type may leave nothing of a sliver. */
    const tu_tensor *rounded = tu_convert(tu_record_get(record, "boxes"), TU_F64);
    int64_t kept = 0;
    for (int64_t i = 0; rounded && i < count; i++) {
        const tu_bounds box = box_at(rounded, i);
        if (fates[i].visible > 0 && fates[i].visible >= how->min_visible - TU_PIXEL_EPSILON &&
            box.low.x < box.high.x && box.low.y < box.high.y)
            rows[kept++] = i;
    }
    return rounded && tu_select_boxes(record, rows, kept);
}

static tu_bounds bounds_of(tu_region region)
{
    return (tu_bounds){{(double)region.columns.begin, (double)region.rows.begin},
                       {(double)region.columns.end, (double)region.rows.end}};
}

/* A box whose mask was empty from the start keeps its ellipse. */
static bool tighten(const tu_tensor *old_masks, const tu_tensor *masks, int64_t row,
                    tu_box_fate *fate)
{
    tu_mask_extent extent;
    if (!tu_measure_mask(masks, row, &extent))
        return false;
    if (extent.pixels > 0) {
        fate->bounds = bounds_of(extent.region);
        return true;
    }
    if (!tu_measure_mask(old_masks, row, &extent))
        return false;
    fate->visible = extent.pixels > 0 ? 0 : fate->visible;
    return true;
}

static bool follow_boxes(tu_record *record, const tu_tensor *old_masks, const tu_path *path,
                         const tu_following *how)
{
    if (!find_objects(record, "boxes"))
        return true;
    tu_tensor *boxes = open_boxes(record);
    tu_box_fate *fates = boxes ? tu_alloc((size_t)boxes->shape.dim[0], sizeof *fates) : NULL;
    if (!fates)
        return false;
    const bool is_tight = how->tight && tu_path_aligned_moves(path) < path->count;
    for (int64_t i = 0; i < boxes->shape.dim[0]; i++) {
        if (!tu_trace_box(box_at(boxes, i), is_tight, path, &fates[i]) ||
            (is_tight && old_masks &&
             !tighten(old_masks, tu_record_get(record, "masks"), i, &fates[i])))
            return false;
    }
    return meet_fates(record, boxes, fates, how);
}

/* Without boxes, an object's area goes as the pixels of its mask do, or else by `scale`. */
static bool follow_lone_areas(tu_record *record, const tu_tensor *old_masks, double scale)
{
    const tu_tensor *areas = tu_record_get(record, "area");
    const tu_tensor *masks = find_objects(record, "masks");
    const tu_tensor *objects = masks ? masks : find_objects(record, "keypoints");
    if (tu_record_get(record, "boxes") || !areas || !objects || areas->shape.rank == 0 ||
        areas->count == 0 || areas->shape.dim[0] != objects->shape.dim[0])
        return true;
    tu_box_fate *fates = tu_alloc((size_t)areas->shape.dim[0], sizeof *fates);
    for (int64_t i = 0; fates && i < areas->shape.dim[0]; i++) {
        tu_mask_extent before = {0};
        tu_mask_extent after = {0};
        if (masks && !(tu_measure_mask(old_masks, i, &before) && tu_measure_mask(masks, i, &after)))
            return false;
        fates[i].growth = before.pixels > 0 ? (double)after.pixels / (double)before.pixels : scale;
    }
    return fates && scale_areas(record, fates);
}

/* How areas grow in the middle of the first frame. */
static double scale_of(const tu_path *path)
{
    const tu_homography matrix = tu_path_matrix(path);
    const double *m = matrix.at;
    const double depth =
        (m[6] * (double)path->from.width + m[7] * (double)path->from.height) / 2 + m[8];
    return fabs(tu_homography_determinant(&matrix) / (depth * depth * depth));
}

/* What an earlier call's trace has left goes on to the new frame. */
static bool follow_trace(tu_record *record, const tu_path *path)
{
    tu_tensor *given = tu_record_get(record, "transform");
    if (!given || !tu_record_get(record, "source_size") || !tu_is_float(given->dtype) ||
        !tu_shape_equal(&given->shape, TU_SHAPE(3, 3)))
        return true;
    tu_tensor *values = open_values(given);
    if (!values)
        return false;
    tu_move both[2] = {[1].matrix = tu_path_matrix(path)};
    memcpy(both[0].matrix.at, values->data, sizeof both[0].matrix.at);
    const tu_homography product = tu_path_matrix(&(tu_path){.moves = both, .count = 2});
    memcpy(values->data, product.at, sizeof product.at);
    return store_values(record, "transform", values);
}

bool tu_is_size_of(const tu_tensor *field, tu_size frame)
{
    return field && (tu_is_integer(field->dtype) || tu_is_float(field->dtype)) &&
           tu_shape_equal(&field->shape, TU_SHAPE(2)) &&
           tu_real_at(field, 0) == (double)frame.height &&
           tu_real_at(field, 1) == (double)frame.width;
}

/* Floats may be another measure, such as one in metres. */
static bool follow_size(tu_record *record, const tu_path *path)
{
    const tu_tensor *size = tu_record_get(record, "size");
    if (!size || !tu_shape_equal(&size->shape, TU_SHAPE(2)) ||
        !(tu_is_integer(size->dtype) || tu_is_size_of(size, path->from)))
        return true;
    const tu_size frame = tu_path_frame(path, path->count);
    return tu_record_set(record, "size",
                         tu_convert(tu_tensor_from(TU_I64, TU_SHAPE(2), &frame), size->dtype));
}

bool tu_follow_path(tu_record *record, const tu_path *path, const tu_following *how)
{
    const tu_tensor *old_masks = tu_record_get(record, "masks");
    const tu_sampling classes = {TU_FILTER_NEAREST, how->antialias, {&how->mask_fill, 1}};
    const tu_sampling instances = {TU_FILTER_NEAREST, how->antialias};
    const tu_tensor *mask = tu_record_get(record, "mask");
    return follow_mask(record, "mask", 0, path, &classes) &&
           (!mask || tu_check_mask_fill(mask, how->mask_fill)) &&
           follow_mask(record, "masks", 1, path, &instances) &&
           follow_keypoints(record, path, how) && follow_boxes(record, old_masks, path, how) &&
           follow_lone_areas(record, old_masks, scale_of(path)) && follow_size(record, path) &&
           follow_trace(record, path);
}

static bool cover_masks(tu_record *record, tu_region cover)
{
    if (!find_objects(record, "masks"))
        return true;
    tu_tensor *masks = tu_tensor_copy(tu_record_get(record, "masks"));
    for (int64_t n = 0; masks && n < masks->shape.dim[0]; n++) {
        for (int64_t y = cover.rows.begin; y < cover.rows.end; y++)
            memset(tu_pixel_at(masks, n, y) + (size_t)cover.columns.begin * masks->item_size, 0,
                   (size_t)tu_range_length(cover.columns) * masks->item_size);
    }
    return tu_record_set(record, "masks", masks);
}

static bool cover_keypoints(tu_record *record, tu_bounds cover)
{
    tu_tensor *given = find_objects(record, "keypoints");
    if (!given || given->shape.dim[2] != 3)
        return true;
    tu_tensor *points = open_values(given);
    for (int64_t i = 0; points && i < points->count; i += 3) {
        double *point = (double *)points->data + i;
        if (point[0] >= cover.low.x && point[0] < cover.high.x && point[1] >= cover.low.y &&
            point[1] < cover.high.y)
            memset(point, 0, 3 * sizeof *point);
    }
    return store_values(record, "keypoints", points);
}

bool tu_follow_cover(tu_record *record, tu_region cover, const tu_following *how)
{
    const tu_bounds bounds = bounds_of(cover);
    const tu_tensor *old_masks = tu_record_get(record, "masks");
    if (!cover_masks(record, cover) || !cover_keypoints(record, bounds) ||
        !follow_lone_areas(record, old_masks, 1))
        return false;
    if (!find_objects(record, "boxes"))
        return true;
    tu_tensor *boxes = open_boxes(record);
    tu_box_fate *fates = boxes ? tu_alloc((size_t)boxes->shape.dim[0], sizeof *fates) : NULL;
    for (int64_t i = 0; fates && i < boxes->shape.dim[0]; i++)
        fates[i] = tu_cover_box(box_at(boxes, i), bounds);
    return fates && meet_fates(record, boxes, fates, how);
}
