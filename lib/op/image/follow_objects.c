/* Boxes with their outlines, parts and areas, and the dropping of objects that are gone. */
#include <inttypes.h>
#include <string.h>

#include "op/box/fields.h"
#include "op/cast.h"
#include "op/image/follow_steps.h"
#include "op/mask/extent.h"

/* The part of each box that earlier paths have left. As a per-box field it is filtered and joined
 * with the boxes; no format would give its name. */
#define SHARES "box_\x1fshare"

tu_tensor *tu_open_boxes(const tu_record *record)
{
    tu_tensor *given = tu_record_get(record, "boxes");
    if (given->shape.rank != 2 || given->shape.dim[1] != 4)
        return tu_fail_null("boxes has shape %s, but needs N, 4", TU_SHAPE_TEXT(&given->shape));
    if (!tu_check_box_fields(record, given->shape.dim[0]))
        return NULL;
    tu_tensor *boxes = tu_open_values(given);
    for (int64_t i = 0; boxes && i < boxes->count; i++) {
        if (!isfinite(((const double *)boxes->data)[i]))
            return tu_fail_null("box %" PRId64 " has a coordinate that is not finite", i / 4);
    }
    return boxes ? boxes : tu_fail_in_null("boxes");
}

tu_bounds tu_bounds_at(const tu_tensor *boxes, int64_t row)
{
    const double *box = (const double *)boxes->data + 4 * row;
    return (tu_bounds){{box[0], box[1]}, {box[2], box[3]}};
}

static bool scale_areas(tu_record *record, const tu_box_fate *fates)
{
    tu_tensor *given = tu_record_get(record, "area");
    if (!given)
        return true;
    tu_tensor *areas = tu_open_values(given);
    if (!areas)
        return tu_fail_in("area");
    for (int64_t i = 0; i < areas->count; i++)
        ((double *)areas->data)[i] *= fates[i / (areas->count / areas->shape.dim[0])].growth;
    return tu_store_reals(record, "area", areas);
}

bool tu_begin_shares(tu_record *record)
{
    const tu_tensor *boxes = tu_record_get(record, "boxes");
    if (!boxes || boxes->shape.rank == 0)
        return true;
    if (tu_find_objects(record, "boxes") && !tu_open_boxes(record))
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
    tu_tensor *shares = tu_open_values(tu_record_get(record, SHARES));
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
    if (!rows || !tu_store_reals(record, "boxes", boxes) || !scale_areas(record, fates) ||
        !carry_shares(record, fates, count))
        return false;
    /* Rounding to the field's type may leave nothing of a sliver. */
    const tu_tensor *rounded = tu_convert(tu_record_get(record, "boxes"), TU_F64);
    int64_t kept = 0;
    for (int64_t i = 0; rounded && i < count; i++) {
        const tu_bounds box = tu_bounds_at(rounded, i);
        if (fates[i].visible > 0 && fates[i].visible >= how->min_visible - TU_PIXEL_EPSILON &&
            box.low.x < box.high.x && box.low.y < box.high.y)
            rows[kept++] = i;
    }
    return rounded && tu_select_boxes(record, rows, kept);
}

/* A box whose mask was empty from the start keeps its ellipse. */
static bool tighten(const tu_tensor *old_masks, const tu_tensor *masks, int64_t row,
                    tu_box_fate *fate)
{
    tu_mask_extent extent;
    if (!tu_measure_mask(masks, row, &extent))
        return false;
    if (extent.pixels > 0) {
        fate->bounds = tu_bounds_of(extent.region);
        return true;
    }
    if (!tu_measure_mask(old_masks, row, &extent))
        return false;
    fate->visible = extent.pixels > 0 ? 0 : fate->visible;
    return true;
}

static bool change_box(tu_bounds box, bool is_round, const tu_change *change, tu_box_fate *fate)
{
    if (change->cover)
        *fate = tu_cover_box(box, *change->cover);
    return change->cover || tu_trace_box(box, is_round, change->path, fate);
}

/* A part may be a mere point. */
static bool change_part(tu_bounds part, const tu_change *change, tu_box_fate *fate)
{
    if (part.low.x != part.high.x || part.low.y != part.high.y)
        return change_box(part, false, change, fate);
    tu_point point = part.low;
    const bool is_seen = change->cover ? !tu_is_covered(point, *change->cover)
                                       : tu_trace_point(&point, change->path);
    *fate = (tu_box_fate){{point, point}, is_seen, 1};
    return true;
}

/* A part that is gone keeps its place, by which the attributes know it. */
static bool follow_parts(tu_record *record, const tu_change *change)
{
    tu_tensor *given = tu_record_get(record, TU_BOX_PARTS);
    if (!given || given->count == 0)
        return true;
    if (given->shape.rank != 3 || given->shape.dim[2] != 4)
        return tu_fail(TU_BOX_PARTS " has shape %s, but needs N, M, 4",
                       TU_SHAPE_TEXT(&given->shape));
    tu_tensor *parts = tu_open_values(given);
    for (int64_t i = 0; parts && i < parts->count / 4; i++) {
        tu_box_fate fate;
        if (!change_part(tu_bounds_at(parts, i), change, &fate))
            return false;
        if (!(fate.visible > 0))
            fate.bounds = (tu_bounds){{NAN, NAN}, {NAN, NAN}};
        memcpy((double *)parts->data + 4 * i, &fate.bounds, sizeof fate.bounds);
    }
    return parts ? tu_store_reals(record, TU_BOX_PARTS, parts) : tu_fail_in(TU_BOX_PARTS);
}

bool tu_sampler_for_runs(const tu_record *record, const tu_path *path, bool antialias,
                         const tu_run_sampler **sampler)
{
    const tu_tensor *runs = tu_record_get(record, TU_RUNS);
    *sampler = NULL;
    return !runs || runs->count == 0 || (*sampler = tu_run_sampler_new(path, antialias));
}

/* `fates` is NULL if the record has no boxes. */
static bool follow_outlines(tu_record *record, const tu_change *change, tu_box_fate *fates)
{
    const int64_t count = tu_outline_rows(record);
    if (count == 0)
        return true;
    TU_SCOPE;
    const tu_path *path = change->path;
    const tu_run_sampler *sampler = NULL;
    tu_outline *outlines = tu_read_outlines(record, count, path->from.height, path->from.width);
    if (!outlines || !tu_sampler_for_runs(record, path, change->how->antialias, &sampler))
        return false;
    for (int64_t i = 0; i < count; i++) {
        tu_box_fate unused = {0};
        tu_box_fate *fate = fates ? &fates[i] : &unused;
        if (!(change->cover ? tu_hide_outline(&outlines[i], *change->cover, fate)
                            : tu_trace_outline(&outlines[i], path, sampler, fate)))
            return false;
    }
    return tu_store_outlines(record, outlines, count);
}

static bool follow_boxes(tu_record *record, const tu_tensor *old_masks, const tu_change *change)
{
    tu_tensor *boxes = tu_open_boxes(record);
    tu_box_fate *fates = boxes ? tu_alloc((size_t)boxes->shape.dim[0], sizeof *fates) : NULL;
    if (!fates)
        return false;
    const tu_path *path = change->path;
    const bool is_tight = change->how->tight && tu_path_aligned_moves(path) < path->count;
    for (int64_t i = 0; i < boxes->shape.dim[0]; i++) {
        if (!change_box(tu_bounds_at(boxes, i), is_tight, change, &fates[i]))
            return false;
    }
    if (!follow_outlines(record, change, fates))
        return false;
    for (int64_t i = 0; is_tight && old_masks && i < boxes->shape.dim[0]; i++) {
        if (!tighten(old_masks, tu_record_get(record, "masks"), i, &fates[i]))
            return false;
    }
    return meet_fates(record, boxes, fates, change->how);
}

/* Without boxes, an object's area goes as the pixels of its mask do, or else by `scale`. */
static bool follow_lone_areas(tu_record *record, const tu_tensor *old_masks, double scale)
{
    const tu_tensor *areas = tu_record_get(record, "area");
    const tu_tensor *masks = tu_find_objects(record, "masks");
    const tu_tensor *objects = masks ? masks : tu_find_objects(record, "keypoints");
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

bool tu_follow_objects(tu_record *record, const tu_tensor *old_masks, const tu_change *change)
{
    if (!follow_parts(record, change))
        return false;
    if (tu_find_objects(record, "boxes"))
        return follow_boxes(record, old_masks, change);
    return follow_outlines(record, change, NULL) &&
           follow_lone_areas(record, old_masks, tu_path_growth(change->path));
}
