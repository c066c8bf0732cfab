#include "op/box/detections.h"

#include <math.h>
#include <string.h>

#include "core/threads.h"
#include "op/box/oriented.h"
#include "op/cast.h"
#include "op/mask/prototypes.h"
#include "op/mask/trace.h"

/* YOLO's prototypes have a cell for so many pixels each way. */
enum { PROTOTYPE_STRIDE = 4 };

static void move_back(const tu_frames *frames, double *points, size_t count)
{
    const double *m = frames->back.at;
    for (double *at = points; at < points + 2 * count; at += 2) {
        const double x = at[0];
        const double y = at[1];
        const double depth = m[6] * x + m[7] * y + m[8];
        at[0] = (m[0] * x + m[1] * y + m[2]) / depth;
        at[1] = (m[3] * x + m[4] * y + m[5]) / depth;
    }
}

/* Of an x at an even index, or a y at an odd one. */
static double confine(double value, tu_size picture, int index)
{
    const int64_t end = index % 2 ? picture.height : picture.width;
    return end > 0 ? fmin(fmax(value, 0), (double)end) : value;
}

typedef struct {
    const tu_candidates *found;
    const tu_frames *frames;
    const tu_tensor *prototypes;
    tu_size input;
    tu_tensor **polygons; /* Retained; NULL for an empty mask. */
} tracing;

static bool trace_candidate(void *context, int64_t index)
{
    const tracing *job = context;
    const tu_candidate *item = &job->found->items[index];
    const tu_size picture = job->frames->picture;
    tu_outline mask = {0};
    tu_polygon polygon;
    if (!tu_mask_of_prototypes(job->prototypes, item->extras, item->box, job->input.height,
                               job->input.width, &mask.runs) ||
        !tu_single_polygon(&mask, job->input.height, job->input.width, &polygon))
        return false;
    if (polygon.count == 0)
        return true;
    tu_tensor *corners =
        tu_tensor_from(TU_F64, TU_SHAPE((int64_t)polygon.count, 2), polygon.corners);
    if (!corners)
        return false;
    move_back(job->frames, corners->data, polygon.count);
    polygon.corners = corners->data;
    const double window[4] = {0, 0, (double)picture.width, (double)picture.height};
    if (picture.height > 0 && !tu_clip_polygon(&polygon, window, &polygon))
        return false;
    if (polygon.count < 3)
        return true;
    if (polygon.corners != corners->data)
        corners = tu_tensor_from(TU_F64, TU_SHAPE((int64_t)polygon.count, 2), polygon.corners);
    job->polygons[index] = tu_retain(corners);
    return corners;
}

/* Masks are traced in the model's pixels, so a large picture costs no more than a small one.
 * `found` is left with those that are not empty. */
static bool trace_masks(const tu_raw_outputs *raw, const tu_frames *frames, tu_candidates *found,
                        tu_polygon *polygons)
{
    const int64_t *cells = raw->prototypes->shape.dim;
    const tu_size usual = {PROTOTYPE_STRIDE * cells[0], PROTOTYPE_STRIDE * cells[1]};
    tracing job = {found, frames, tu_convert(raw->prototypes, TU_F32),
                   frames->input.height > 0 ? frames->input : usual,
                   tu_alloc((size_t)found->count, sizeof(tu_tensor *))};
    tu_candidate *kept = tu_alloc((size_t)found->count, sizeof *kept);
    if (!job.prototypes || !job.polygons || !kept)
        return false;
    bool ok = tu_parallel_for(found->count, trace_candidate, &job);
    int64_t count = 0;
    for (int64_t i = 0; i < found->count; i++) {
        if (!job.polygons[i])
            continue;
        const tu_tensor *corners = tu_adopt(job.polygons[i]);
        ok &= corners != NULL;
        if (corners)
            polygons[count] = (tu_polygon){corners->data, (size_t)corners->shape.dim[0]};
        kept[count++] = found->items[i];
    }
    found->items = kept;
    found->count = count;
    return ok;
}

/* In Ultralytics' order, so that lines of labels are the same. */
static void turn_corners(const tu_candidate *item, double corners[8])
{
    static const double signs[8] = {1, 1, 1, -1, -1, -1, -1, 1};
    const double *box = item->box;
    const double angle = item->extras[0];
    const double cosine = cos(angle);
    const double sine = sin(angle);
    for (int i = 0; i < 8; i += 2) {
        const double along = signs[i] * (box[2] - box[0]) / 2;
        const double across = signs[i + 1] * (box[3] - box[1]) / 2;
        corners[i] = (box[0] + box[2]) / 2 + along * cosine - across * sine;
        corners[i + 1] = (box[1] + box[3]) / 2 + along * sine + across * cosine;
    }
}

static void place_corners(const tu_candidates *found, const tu_frames *frames, bool are_fractions,
                          double (*corners)[8])
{
    const bool scales = are_fractions && frames->input.height > 0;
    for (int64_t i = 0; i < found->count; i++) {
        if (found->extras == TU_ANGLE)
            turn_corners(&found->items[i], corners[i]);
        else
            tu_corners_of_box(found->items[i].box, corners[i]);
        for (int k = 0; scales && k < 8; k++)
            corners[i][k] *= (double)(k % 2 ? frames->input.height : frames->input.width);
        move_back(frames, corners[i], 4);
    }
}

static tu_tensor *boxes_around(double (*corners)[8], int64_t count, tu_size picture)
{
    tu_tensor *boxes = tu_tensor_new(TU_F32, TU_SHAPE(count, 4));
    for (int64_t i = 0; boxes && i < count; i++) {
        double box[4];
        tu_oriented_bounds(corners[i], box);
        for (int side = 0; side < 4; side++)
            ((float *)boxes->data)[4 * i + side] = (float)confine(box[side], picture, side);
    }
    return boxes;
}

static bool set_scores_and_labels(tu_record *record, const tu_candidates *found)
{
    tu_tensor *scores = tu_tensor_new(TU_F32, TU_SHAPE(found->count));
    tu_tensor *labels = tu_tensor_new(TU_I64, TU_SHAPE(found->count));
    for (int64_t i = 0; scores && labels && i < found->count; i++) {
        ((float *)scores->data)[i] = found->items[i].score;
        ((int64_t *)labels->data)[i] = found->items[i].label;
    }
    return tu_record_set(record, "scores", scores) && tu_record_set(record, "labels", labels);
}

static tu_tensor *place_keypoints(const tu_candidates *found, const tu_frames *frames)
{
    static const float visible = 2;
    const int64_t numbers = found->keypoint_numbers;
    const int64_t each = found->extra_count / numbers;
    tu_tensor *all = tu_tensor_new(TU_F32, TU_SHAPE(found->count, each, 3));
    for (int64_t i = 0; all && i < found->count * each; i++) {
        const float *given = found->items[i / each].extras + i % each * numbers;
        float *placed = (float *)all->data + 3 * i;
        double point[2] = {given[0], given[1]};
        move_back(frames, point, 1);
        for (int axis = 0; axis < 2; axis++)
            placed[axis] = (float)confine(point[axis], frames->picture, axis);
        placed[2] = numbers == 3 ? given[2] : visible;
    }
    return all;
}

static bool set_outlines(tu_record *record, const tu_polygon *polygons, int64_t count)
{
    tu_outline *outlines = tu_alloc((size_t)count, sizeof *outlines);
    for (int64_t i = 0; outlines && i < count; i++)
        outlines[i] = (tu_outline){&polygons[i], 1};
    return outlines && tu_set_polygons(record, outlines, count);
}

bool tu_set_detections(tu_record *record, const tu_raw_outputs *raw, const tu_candidates *found,
                       const tu_frames *frames)
{
    tu_candidates kept = *found;
    tu_polygon *polygons = tu_alloc((size_t)kept.count, sizeof *polygons);
    double(*corners)[8] = tu_alloc((size_t)kept.count, sizeof *corners);
    if (!polygons || !corners ||
        (kept.extras == TU_MASK_WEIGHTS && !trace_masks(raw, frames, &kept, polygons)))
        return false;
    place_corners(&kept, frames, raw->head == TU_HEAD_DETR, corners);
    const bool clips =
        frames->picture.height > 0 && raw->head != TU_HEAD_DETR && kept.extras != TU_ANGLE;
    const tu_size open = {0};
    if (!tu_record_set_result(record, "boxes",
                              boxes_around(corners, kept.count, clips ? frames->picture : open)) ||
        !set_scores_and_labels(record, &kept))
        return false;
    if (clips && raw->head != TU_HEAD_END2END &&
        !tu_record_set(record, TU_UNCLIPPED, boxes_around(corners, kept.count, open)))
        return false;
    if (kept.extras == TU_ANGLE)
        return tu_record_set(record, TU_POLYGONS,
                             tu_tensor_from(TU_F64, TU_SHAPE(kept.count, 4, 2), corners));
    if (kept.extras == TU_KEYPOINTS)
        return tu_record_set(record, "keypoints", place_keypoints(&kept, frames));
    return kept.extras != TU_MASK_WEIGHTS || set_outlines(record, polygons, kept.count);
}

bool tu_unclip(const tu_record *record, tu_box_list *list)
{
    tu_tensor *given = tu_record_get(record, TU_UNCLIPPED);
    tu_size picture;
    if (!given || !tu_shape_equal(&given->shape, TU_SHAPE(list->count, 4)) ||
        !tu_picture_size(record, &picture.height, &picture.width))
        return true;
    if (!(given = tu_convert(given, TU_F64)))
        return tu_fail_in(TU_UNCLIPPED);
    for (int64_t row = 0; row < list->count; row++) {
        const double *whole = (const double *)given->data + 4 * row;
        bool is_same = true;
        for (int side = 0; side < 4; side++)
            is_same &= confine(whole[side], picture, side) == list->boxes[row][side];
        if (is_same)
            memcpy(list->boxes[row], whole, sizeof list->boxes[row]);
    }
    return true;
}
