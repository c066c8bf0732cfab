#include "op/mask/outlines.h"

#include <math.h>
#include <string.h>

#include "core/element.h"
#include "io/bounds.h"
#include "op/cast.h"

/* Gives NULL for a field that is missing or empty, as one is that came through JSON. */
static bool row_of(const tu_record *record, const char *name, int64_t row, tu_dtype dtype,
                   const tu_tensor **values)
{
    const tu_tensor *field = tu_record_get(record, name);
    *values = NULL;
    if (!field || field->count == 0)
        return true;
    const bool has_corners = dtype == TU_F64;
    const tu_shape *shape = &field->shape;
    if (shape->rank != 2 + has_corners || row >= shape->dim[0] ||
        (has_corners && shape->dim[2] != 2))
        return tu_fail("%s has shape %s, but needs %s", name, TU_SHAPE_TEXT(shape),
                       has_corners ? "N, P, 2" : "N, R");
    *values = (has_corners ? tu_convert : tu_convert_exactly)(tu_tensor_row(field, row), dtype);
    return *values || tu_fail_in("%s", name);
}

static bool split_polygons(const tu_tensor *points, tu_outline *outline)
{
    const double *values = points->data;
    tu_polygon *polygons = tu_alloc((size_t)points->shape.dim[0] / 2 + 1, sizeof *polygons);
    bool is_open = false;
    for (int64_t i = 0; polygons && i < points->count; i += 2) {
        if (isinf(values[i]) || isinf(values[i + 1]))
            return tu_fail(TU_POLYGONS " has a corner that is not finite");
        const bool is_corner = !isnan(values[i]) && !isnan(values[i + 1]);
        if (is_corner && !is_open)
            polygons[outline->polygon_count++].corners = values + i;
        if (is_corner)
            polygons[outline->polygon_count - 1].count++;
        is_open = is_corner;
    }
    outline->polygons = polygons;
    return polygons;
}

static bool take_runs(const tu_tensor *row, int64_t height, int64_t width, tu_rle *mask)
{
    const uint32_t *runs = row->data;
    size_t count = (size_t)row->count;
    while (count > 0 && runs[count - 1] == 0)
        count--;
    return count == 0 || tu_rle_from_runs(runs, count, height, width, mask) || tu_fail_in(TU_RUNS);
}

bool tu_outline_at(const tu_record *record, int64_t row, int64_t height, int64_t width,
                   tu_outline *outline)
{
    const tu_tensor *points = NULL;
    const tu_tensor *runs = NULL;
    *outline = (tu_outline){0};
    return row_of(record, TU_POLYGONS, row, TU_F64, &points) &&
           row_of(record, TU_RUNS, row, TU_U32, &runs) &&
           (!points || split_polygons(points, outline)) &&
           (!runs || outline->polygon_count > 0 || take_runs(runs, height, width, &outline->runs));
}

bool tu_object_outline(const tu_record *record, int64_t row, int64_t height, int64_t width,
                       tu_outline *outline)
{
    const tu_tensor *masks = tu_record_get(record, "masks");
    if (!masks || masks->shape.rank != 3 || row >= masks->shape.dim[0])
        return tu_outline_at(record, row, height, width, outline);
    height = masks->shape.dim[1];
    width = masks->shape.dim[2];
    const tu_tensor *pixels = tu_convert(tu_tensor_row(masks, row), TU_BOOL);
    tu_rle dense;
    tu_rle own;
    if (!pixels || !tu_rle_from_dense(pixels->data, height, width, &dense) ||
        !tu_outline_at(record, row, height, width, outline) ||
        !tu_outline_mask(outline, height, width, &own))
        return false;
    const int64_t area = tu_rle_area(&dense);
    if (!tu_has_outline(outline) || area != tu_rle_area(&own) ||
        area != tu_rle_intersection(&dense, &own))
        *outline = (tu_outline){.runs = dense};
    return true;
}

static bool fill_polygon(const tu_polygon *polygon, int64_t height, int64_t width, tu_rle *mask)
{
    int32_t *snapped = tu_alloc(polygon->count, 2 * sizeof *snapped);
    for (size_t i = 0; snapped && i < 2 * polygon->count; i++) {
        if (!tu_rle_snap(polygon->corners[i], &snapped[i]))
            return false;
    }
    return snapped && tu_rle_from_polygon(snapped, polygon->count, height, width, mask);
}

bool tu_outline_mask(const tu_outline *outline, int64_t height, int64_t width, tu_rle *mask)
{
    *mask = outline->runs;
    if (!tu_has_outline(outline))
        return tu_rle_from_polygon(NULL, 0, height, width, mask);
    for (size_t i = 0; i < outline->polygon_count; i++) {
        tu_rle part;
        if (!fill_polygon(&outline->polygons[i], height, width, i ? &part : mask) ||
            (i && !tu_rle_merge(mask, &part, mask)))
            return false;
    }
    return true;
}

double tu_polygon_area(const tu_polygon *polygon)
{
    const double *first = polygon->corners;
    double twice = 0;
    for (size_t i = 2; i < polygon->count; i++) {
        const double *a = first + 2 * (i - 1);
        const double *b = first + 2 * i;
        twice += (a[0] - first[0]) * (b[1] - first[1]) - (b[0] - first[0]) * (a[1] - first[1]);
    }
    return fabs(twice) / 2;
}

double tu_outline_area(const tu_outline *outline)
{
    double area = (double)tu_rle_area(&outline->runs);
    for (size_t i = 0; i < outline->polygon_count; i++)
        area += tu_polygon_area(&outline->polygons[i]);
    return area;
}

void tu_outline_bounds(const tu_outline *outline, double box[4])
{
    if (outline->polygon_count == 0) {
        tu_rle_bounds(&outline->runs, box);
        box[2] += box[0];
        box[3] += box[1];
        return;
    }
    box[0] = box[1] = INFINITY;
    box[2] = box[3] = -INFINITY;
    for (size_t i = 0; i < outline->polygon_count; i++) {
        const tu_polygon *polygon = &outline->polygons[i];
        for (size_t k = 0; k < 2 * polygon->count; k++) {
            box[k % 2] = fmin(box[k % 2], polygon->corners[k]);
            box[2 + k % 2] = fmax(box[2 + k % 2], polygon->corners[k]);
        }
    }
}

static int64_t polygon_rows(const tu_outline *outline)
{
    int64_t rows = 0;
    for (size_t i = 0; i < outline->polygon_count; i++)
        rows += (int64_t)outline->polygons[i].count + (i > 0);
    return rows;
}

static int64_t run_count(const tu_outline *outline)
{
    return (int64_t)outline->runs.count;
}

/* The length of the longest row, of items of this size; -1 if padding to it costs too much. */
static int64_t longest(const tu_outline *outlines, int64_t count, int64_t item_size,
                       int64_t (*length_of)(const tu_outline *outline))
{
    int64_t most = 0;
    int64_t total = 0;
    for (int64_t i = 0; i < count; i++) {
        most = tu_max(most, length_of(&outlines[i]));
        total += length_of(&outlines[i]);
    }
    return tu_check_padding(count, most * item_size, total * item_size) ? most : -1;
}

bool tu_set_polygons(tu_record *record, const tu_outline *outlines, int64_t count)
{
    const int64_t rows = longest(outlines, count, 2 * sizeof(double), polygon_rows);
    tu_tensor *field = rows < 0 ? NULL : tu_tensor_new(TU_F64, TU_SHAPE(count, rows, 2));
    if (!field)
        return tu_fail_in(TU_POLYGONS);
    for (int64_t i = 0; i < field->count; i++)
        ((double *)field->data)[i] = NAN;
    for (int64_t i = 0; i < count; i++) {
        size_t at = (size_t)(i * rows * 2);
        for (size_t k = 0; k < outlines[i].polygon_count; k++) {
            const tu_polygon *polygon = &outlines[i].polygons[k];
            for (size_t n = 0; n < 2 * polygon->count; n++)
                ((double *)field->data)[at + n] = polygon->corners[n];
            at += 2 * (polygon->count + 1);
        }
    }
    return tu_record_set(record, TU_POLYGONS, field);
}

bool tu_set_runs(tu_record *record, const tu_outline *outlines, int64_t count)
{
    const int64_t length = longest(outlines, count, sizeof(uint32_t), run_count);
    tu_tensor *field = length < 0 ? NULL : tu_tensor_zeros(TU_U32, TU_SHAPE(count, length));
    if (!field)
        return tu_fail_in(TU_RUNS);
    for (int64_t i = 0; i < count; i++) {
        const tu_rle *mask = &outlines[i].runs;
        if (mask->count > 0)
            memcpy((uint32_t *)field->data + i * length, mask->runs,
                   mask->count * sizeof(uint32_t));
    }
    return tu_record_set(record, TU_RUNS, field);
}

int64_t tu_outline_rows(const tu_record *record)
{
    const tu_tensor *field = tu_record_get(record, TU_POLYGONS);
    if (!field || field->count == 0)
        field = tu_record_get(record, TU_RUNS);
    return !field || field->count == 0 ? 0 : field->shape.rank > 0 ? field->shape.dim[0] : 1;
}

tu_outline *tu_read_outlines(const tu_record *record, int64_t count, int64_t height, int64_t width)
{
    tu_outline *outlines = tu_alloc((size_t)count, sizeof *outlines);
    for (int64_t i = 0; outlines && i < count; i++) {
        if (!tu_outline_at(record, i, height, width, &outlines[i]))
            return NULL;
    }
    return outlines;
}

bool tu_store_outlines(tu_record *record, const tu_outline *outlines, int64_t count)
{
    return (!tu_record_get(record, TU_POLYGONS) || tu_set_polygons(record, outlines, count)) &&
           (!tu_record_get(record, TU_RUNS) || tu_set_runs(record, outlines, count));
}

static bool read_sides(const tu_tensor *size, int64_t sides[2])
{
    if (!size || size->dtype == TU_TEXT || !tu_shape_equal(&size->shape, TU_SHAPE(2)))
        return false;
    for (int i = 0; i < 2; i++) {
        if (!(tu_real_at(size, i) >= 0 && tu_real_at(size, i) <= INT32_MAX))
            return false;
        sides[i] = (int64_t)tu_real_at(size, i);
    }
    return true;
}

bool tu_picture_size(const tu_record *record, int64_t *height, int64_t *width)
{
    const tu_tensor *picture = tu_record_get(record, "image");
    int64_t sides[2];
    if (picture || !read_sides(tu_record_get(record, "size"), sides)) {
        picture = picture ? picture : tu_record_get(record, "mask");
        if (!picture || picture->shape.rank < 2 || picture->shape.rank > 3)
            return false;
        memcpy(sides, picture->shape.dim, sizeof sides);
    }
    *height = sides[0];
    *width = sides[1];
    return true;
}
