/* Objects as a dataset's annotations. */
#include "core/deferred.h"
#include "op/label/measure.h"
#include "op/mask/trace.h"

/* It is traced within its bounds, and then moved to its place. */
static bool trace_object(const tu_tensor *picture, int64_t number, const tu_region *region,
                         uint8_t *inside, tu_polygon *polygon)
{
    const int64_t top = region->begin[1];
    const int64_t left = region->begin[2];
    const int64_t height = region->end[1] - top;
    const int64_t width = region->end[2] - left;
    for (int64_t y = 0; y < height; y++) {
        const int32_t *row = (const int32_t *)picture->data + (top + y) * picture->shape.dim[1];
        for (int64_t x = 0; x < width; x++)
            inside[y * width + x] = row[left + x] == number;
    }
    tu_outline mask = {0};
    if (!tu_rle_from_dense(inside, height, width, &mask.runs) ||
        !tu_single_polygon(&mask, height, width, polygon))
        return false;
    double *corners = tu_alloc(polygon->count, 2 * sizeof *corners);
    for (size_t i = 0; corners && i < 2 * polygon->count; i++)
        corners[i] = polygon->corners[i] + (double)(i % 2 ? top : left);
    polygon->corners = corners;
    return corners;
}

static bool set_outlines(tu_objects *objects, const tu_region *regions, tu_record *sample)
{
    const tu_tensor *numbers = tu_object_numbers(objects);
    if (!numbers)
        return false;
    const tu_tensor *picture =
        tu_settled(tu_paint_objects(objects, TU_SHAPE(objects->height, objects->map.width)));
    uint8_t *inside = picture ? tu_scratch((size_t)picture->count) : NULL;
    tu_polygon *polygons = inside ? tu_alloc((size_t)numbers->count, sizeof *polygons) : NULL;
    tu_outline *outlines = polygons ? tu_alloc((size_t)numbers->count, sizeof *outlines) : NULL;
    for (int64_t i = 0; outlines && i < numbers->count; i++) {
        if (!trace_object(picture, ((const int64_t *)numbers->data)[i], &regions[i], inside,
                          &polygons[i]))
            return false;
        outlines[i] = (tu_outline){&polygons[i], 1};
    }
    return outlines && tu_set_polygons(sample, outlines, numbers->count);
}

bool tu_set_object_boxes(tu_objects *objects, const tu_region *regions, bool has_outlines,
                         tu_record *sample)
{
    const int64_t count = tu_count_objects(objects);
    tu_tensor *boxes = tu_tensor_new(TU_F32, TU_SHAPE(count, 4));
    tu_tensor *area = boxes ? tu_tensor_new(TU_F32, TU_SHAPE(count)) : NULL;
    for (int64_t i = 0; area && i < count; i++) {
        float *box = (float *)boxes->data + 4 * i;
        box[0] = (float)regions[i].begin[2];
        box[1] = (float)regions[i].begin[1];
        box[2] = (float)regions[i].end[2];
        box[3] = (float)regions[i].end[1];
        ((float *)area->data)[i] = (float)regions[i].pixels;
    }
    return area && tu_record_set_result(sample, "boxes", boxes) &&
           tu_record_set(sample, "area", area) &&
           (!has_outlines || set_outlines(objects, regions, sample));
}
