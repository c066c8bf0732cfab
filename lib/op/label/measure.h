/* What can be told of each object. Rows are in the order of the volumes, and then of the labels. */
#ifndef TU_OP_LABEL_MEASURE_H
#define TU_OP_LABEL_MEASURE_H

#include "core/record.h"
#include "op/label/distance.h"
#include "op/label/objects.h"

typedef struct {
    int64_t pixels;
    double sum[TU_MAX_SPATIAL]; /* Of their positions along D, H and W. */
    int32_t begin[TU_MAX_SPATIAL];
    int32_t end[TU_MAX_SPATIAL];
} tu_region;

/* One for each object. The scope owns them. */
tu_region *tu_find_regions(const tu_objects *objects);

/* Each object's name, else its label. */
tu_tensor *tu_object_numbers(const tu_objects *objects);

/* Adds `area` and `centroid`, in the pixel's unit, and `bounds`. */
bool tu_measure_shapes(const tu_region *regions, int64_t count, const tu_pixel *pixel,
                       tu_record *table);

/* Adds `mean`, `min`, `max` and `sum`, with a column for each channel if `has_channels`. The values
 * are real, and one channel after another has the shape of the volumes. */
bool tu_measure_values(const tu_objects *objects, const tu_region *regions, const tu_tensor *values,
                       int64_t channels, bool has_channels, tu_record *table);

/* For one flat picture. Sets a sample's `boxes` and `area`, and maybe its polygons. */
bool tu_set_object_boxes(tu_objects *objects, const tu_region *regions, bool has_outlines,
                         tu_record *sample);

#endif
