#include "op/tile/unite.h"

#include <string.h>

#include "op/box/oriented.h"
#include "op/cast.h"
#include "op/image/follow_steps.h"
#include "op/mask/rectangle.h"
#include "op/mask/trace.h"

typedef struct {
    const tu_piece_geometry *pieces;
    const int64_t *rows;
    int64_t count;
    tu_record *object;
} union_of;

/* Adds a piece's values to the object's. */
typedef void combiner(double *own, const double *piece, int64_t length);

/* NaN, as in a part that a tile lacks, widens nothing. */
static void widen_box(double *own, const double *piece, int64_t length)
{
    for (int64_t side = 0; side < tu_min(length, 4); side++)
        own[side] = side < 2 ? fmin(own[side], piece[side]) : fmax(own[side], piece[side]);
}

static void take_surer_keypoint(double *own, const double *piece, int64_t length)
{
    if (length == 3 ? piece[2] > own[2] : length == 2 && own[0] == 0 && own[1] == 0)
        memcpy(own, piece, (size_t)length * sizeof *own);
}

static bool combine(const union_of *job, const char *name, combiner *function)
{
    const tu_tensor *field = tu_record_get(job->pieces->fields, name);
    if (!field || field->count == 0 || field->shape.rank < 2)
        return true;
    const int64_t length = field->shape.dim[field->shape.rank - 1];
    tu_tensor *own = tu_open_values(tu_record_get(job->object, name));
    for (int64_t i = 1; own && i < job->count; i++) {
        const tu_tensor *piece = tu_convert(tu_tensor_row(field, job->rows[i]), TU_F64);
        if (!piece)
            return false;
        for (int64_t at = 0; at < own->count; at += length)
            function((double *)own->data + at, (const double *)piece->data + at, length);
    }
    return tu_store_reals(job->object, name, own);
}

static bool unite_oriented(const union_of *job, tu_outline *outline)
{
    double *points = tu_alloc((size_t)job->count + 1, TU_ORIENTED_WIDTH * sizeof *points);
    tu_polygon *polygon = tu_alloc(1, sizeof *polygon);
    if (!points || !polygon)
        return false;
    for (int64_t i = 0; i < job->count; i++)
        memcpy(points + TU_ORIENTED_WIDTH * (i + 1),
               job->pieces->corners + TU_ORIENTED_WIDTH * job->rows[i],
               TU_ORIENTED_WIDTH * sizeof *points);
    *polygon = (tu_polygon){points, 4};
    *outline = (tu_outline){polygon, 1};
    tu_tensor *box = tu_open_values(tu_record_get(job->object, "boxes"));
    if (!box || !tu_smallest_rectangle(
                    &(tu_polygon){points + TU_ORIENTED_WIDTH, 4 * (size_t)job->count}, points))
        return false;
    tu_oriented_bounds(points, box->data);
    return tu_store_reals(job->object, "boxes", box) && tu_round_corners(outline);
}

/* Overlapping polygons would count twice in an area, so their pixels are traced anew. */
static bool unite_regions(const union_of *job, tu_outline *outline)
{
    const tu_size frame = job->pieces->frame;
    bool has_polygons = false;
    tu_outline all = {0};
    for (int64_t i = 0; i < job->count; i++) {
        const tu_outline *piece = &job->pieces->outlines[job->rows[i]];
        tu_rle mask;
        if (!tu_has_outline(piece))
            continue;
        has_polygons |= piece->polygon_count > 0;
        if (!tu_outline_mask(piece, frame.height, frame.width, &mask) ||
            (all.runs.count > 0 && !tu_rle_merge(&all.runs, &mask, &mask)))
            return false;
        all.runs = mask;
    }
    *outline = all;
    if (!has_polygons)
        return true;
    tu_polygon *polygon = tu_alloc(1, sizeof *polygon);
    if (!polygon || !tu_single_polygon(&all, frame.height, frame.width, polygon))
        return false;
    *outline = (tu_outline){polygon, polygon->count > 0};
    return true;
}

static double area_of(const double box[4])
{
    return (box[2] - box[0]) * (box[3] - box[1]);
}

/* Without an outline, the object is taken to fill its box as the first piece does. */
static bool estimate_area(const union_of *job, const tu_outline *outline)
{
    tu_tensor *given = tu_record_get(job->object, "area");
    if (!given || given->count != 1)
        return true;
    tu_tensor *area = tu_open_values(given);
    const tu_tensor *box = tu_convert(tu_record_get(job->object, "boxes"), TU_F64);
    if (!area || !box)
        return false;
    double *value = area->data;
    const double before = area_of(job->pieces->boxes[job->rows[0]]);
    if (tu_has_outline(outline))
        *value = tu_outline_area(outline);
    else if (before > 0)
        *value *= area_of(box->data) / before;
    return tu_store_reals(job->object, "area", area);
}

static bool unite_outlines(const union_of *job, tu_outline *outline)
{
    if (!job->pieces->outlines)
        return true;
    const tu_tensor *old = tu_record_get(job->object, TU_POLYGONS);
    return (job->pieces->corners ? unite_oriented : unite_regions)(job, outline) &&
           tu_store_outlines(job->object, outline, 1) &&
           (!old || tu_record_set(job->object, TU_POLYGONS,
                                  tu_convert(tu_record_get(job->object, TU_POLYGONS),
                                             tu_result_dtype(old->dtype))));
}

bool tu_unite_pieces(const tu_piece_geometry *pieces, const int64_t *rows, int64_t count,
                     tu_record *object)
{
    TU_SCOPE;
    for (tu_geometry_field kind = 0; kind < TU_GEOMETRY_MASKS; kind++) {
        const char *name = tu_geometry_names[kind];
        const tu_tensor *field = tu_record_get(pieces->fields, name);
        if (field &&
            !tu_record_set(object, name, tu_tensor_rows(field, (tu_range){rows[0], rows[0] + 1})))
            return false;
    }
    const union_of job = {pieces, rows, count, object};
    tu_outline outline = {0};
    return count == 1 ||
           (combine(&job, "boxes", widen_box) && combine(&job, TU_BOX_PARTS, widen_box) &&
            combine(&job, "keypoints", take_surer_keypoint) && unite_outlines(&job, &outline) &&
            estimate_area(&job, &outline));
}
