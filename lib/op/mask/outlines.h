/* The outlines of a record's objects: polygons or run lengths, in the fields of core/carried.h.
 * The scope owns what is made. */
#ifndef TU_OP_MASK_OUTLINES_H
#define TU_OP_MASK_OUTLINES_H

#include "core/carried.h"
#include "core/record.h"
#include "op/mask/rle.h"

typedef struct {
    const double *corners; /* x, y, x, y and so on. */
    size_t count;          /* Of the corners. */
} tu_polygon;

/* An object is the union of its polygons, else its runs. Zeros mean that it has no outline. */
typedef struct {
    const tu_polygon *polygons;
    size_t polygon_count;
    tu_rle runs;
} tu_outline;

static inline bool tu_has_outline(const tu_outline *outline)
{
    return outline->polygon_count > 0 || outline->runs.count > 0;
}

/* One row of those fields, which may be missing, in a picture of this size. */
bool tu_outline_at(const tu_record *record, int64_t row, int64_t height, int64_t width,
                   tu_outline *outline);

/* The same, but the row of `masks` if the record has one that says something else. */
bool tu_object_outline(const tu_record *record, int64_t row, int64_t height, int64_t width,
                       tu_outline *outline);

/* The pixels that pycocotools gives it; none if there is no outline. */
bool tu_outline_mask(const tu_outline *outline, int64_t height, int64_t width, tu_rle *mask);

/* What lies within x0, y0, x1, y1: the polygon itself if all of it does, and no corner if nothing
 * does. Pieces that the cut parts stay joined along the border. `clipped` may be `polygon`. */
bool tu_clip_polygon(const tu_polygon *polygon, const double box[4], tu_polygon *clipped);

/* Leave what lies inside such a box, or outside it. Pieces that the cut parts become polygons of
 * their own; a hole is reached by a slit of no width. */
bool tu_clip_outline(tu_outline *outline, const double box[4]);
bool tu_cover_outline(tu_outline *outline, const double box[4]);

double tu_polygon_area(const tu_polygon *polygon);

/* The sum over its polygons, or the number of its pixels. */
double tu_outline_area(const tu_outline *outline);

/* The smallest x0, y0, x1, y1 around it, which has no area if there is nothing. */
void tu_outline_bounds(const tu_outline *outline, double box[4]);

/* How many rows the fields have; 0 if they are missing or empty. */
int64_t tu_outline_rows(const tu_record *record);

/* An outline for each row of the fields, as by tu_outline_at; and the way back, which sets those of
 * the two fields that the record has. */
tu_outline *tu_read_outlines(const tu_record *record, int64_t count, int64_t height, int64_t width);
bool tu_store_outlines(tu_record *record, const tu_outline *outlines, int64_t count);

/* The size of a sample's picture, over which its runs go, by `image`, `size` or `mask`; false, and
 * no error, if nothing tells. */
bool tu_picture_size(const tu_record *record, int64_t *height, int64_t *width);

/* Each sets its field from an outline for each object. */
bool tu_set_polygons(tu_record *record, const tu_outline *outlines, int64_t count);
bool tu_set_runs(tu_record *record, const tu_outline *outlines, int64_t count);

#endif
