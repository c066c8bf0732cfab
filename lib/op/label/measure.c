#include "op/label/measure.h"

#include <math.h>

#include "kernel/cast.h"

enum { WIDENED_AT_ONCE = 256 };

/* Rows come in order, so only the ends can grow along D. */
static void add_to_regions(void *context, const tu_row_of_runs *row)
{
    tu_region *regions = context;
    const int32_t z = (int32_t)row->z;
    const int32_t y = (int32_t)row->y;
    for (int64_t i = 0; i < row->count; i++) {
        if (!row->labels[i])
            continue;
        const tu_run run = row->runs[i];
        const double length = run.end - run.begin;
        tu_region *own = &regions[row->base + row->labels[i]];
        if (own->pixels == 0)
            *own = (tu_region){.begin = {z, y, run.begin}};
        own->pixels += run.end - run.begin;
        own->sum[0] += length * z;
        own->sum[1] += length * y;
        own->sum[2] += length * (run.begin + (length - 1) / 2);
        own->begin[1] = (int32_t)tu_min(own->begin[1], y);
        own->begin[2] = (int32_t)tu_min(own->begin[2], run.begin);
        own->end[0] = z + 1;
        own->end[1] = (int32_t)tu_max(own->end[1], y + 1);
        own->end[2] = (int32_t)tu_max(own->end[2], run.end);
    }
}

tu_region *tu_find_regions(const tu_objects *objects)
{
    tu_region *regions = tu_alloc((size_t)tu_count_objects(objects), sizeof *regions);
    return regions && tu_visit_rows(objects, add_to_regions, regions) ? regions : NULL;
}

tu_tensor *tu_object_numbers(const tu_objects *objects)
{
    tu_tensor *numbers = tu_tensor_new(TU_I64, TU_SHAPE(tu_count_objects(objects)));
    for (int64_t volume = 0; numbers && volume < objects->volumes; volume++) {
        const int64_t first = objects->first[volume];
        for (int64_t i = first; i < objects->first[volume + 1]; i++)
            ((int64_t *)numbers->data)[i] = objects->names ? objects->names[i] : i - first + 1;
    }
    return numbers;
}

/* Gives the data of a new field. */
static void *add_column(tu_record *table, const char *name, tu_dtype dtype, const tu_shape *shape)
{
    tu_tensor *column = tu_tensor_new(dtype, shape);
    return tu_record_add(table, name, column) ? column->data : NULL;
}

bool tu_measure_shapes(const tu_region *regions, int64_t count, const tu_pixel *pixel,
                       tu_record *table)
{
    const int64_t rank = pixel->rank;
    double *area = add_column(table, "area", TU_F64, TU_SHAPE(count));
    double *centroid = area ? add_column(table, "centroid", TU_F64, TU_SHAPE(count, rank)) : NULL;
    int64_t *bounds =
        centroid ? add_column(table, "bounds", TU_I64, TU_SHAPE(count, 2 * rank)) : NULL;
    for (int64_t i = 0; bounds && i < count; i++) {
        const tu_region *own = &regions[i];
        area[i] = (double)own->pixels * (pixel->side[0] * pixel->side[1] * pixel->side[2]);
        for (int64_t k = 0; k < rank; k++) {
            const int64_t axis = TU_MAX_SPATIAL - rank + k;
            centroid[i * rank + k] = own->sum[axis] / (double)own->pixels * pixel->side[axis];
            bounds[2 * i * rank + k] = own->begin[axis];
            bounds[(2 * i + 1) * rank + k] = own->end[axis];
        }
    }
    return bounds;
}

typedef struct {
    const tu_tensor *values;
    int64_t channels;
    double *min;
    double *max;
    double *sum;
} tally;

/* As in NumPy, a NaN spoils all three. */
static void add_values(const tally *self, int64_t cell, const double *values, int64_t count)
{
    double min = self->min[cell];
    double max = self->max[cell];
    double sum = 0;
    for (int64_t i = 0; i < count; i++) {
        min = values[i] < min ? values[i] : min;
        max = values[i] > max ? values[i] : max;
        sum += values[i];
    }
    for (int64_t i = 0; isnan(sum) && i < count; i++) {
        if (isnan(values[i]))
            min = max = NAN;
    }
    self->min[cell] = min;
    self->max[cell] = max;
    self->sum[cell] += sum;
}

static void tally_pixels(const tally *self, int64_t cell, tu_range pixels)
{
    const tu_tensor *values = self->values;
    for (int64_t at = pixels.begin; at < pixels.end; at += WIDENED_AT_ONCE) {
        double wide[WIDENED_AT_ONCE];
        const int64_t count = tu_min(pixels.end - at, WIDENED_AT_ONCE);
        tu_cast_kernel()->widen(values->dtype,
                                (const char *)values->data + (size_t)at * values->item_size, wide,
                                count);
        add_values(self, cell, wide, count);
    }
}

static void tally_row(void *context, const tu_row_of_runs *row)
{
    const tally *self = context;
    for (int64_t channel = 0; channel < self->channels; channel++) {
        const int64_t first = channel * (self->values->count / self->channels) + row->offset;
        for (int64_t i = 0; i < row->count; i++) {
            if (row->labels[i])
                tally_pixels(self, (row->base + row->labels[i]) * self->channels + channel,
                             (tu_range){first + row->runs[i].begin, first + row->runs[i].end});
        }
    }
}

bool tu_measure_values(const tu_objects *objects, const tu_region *regions, const tu_tensor *values,
                       int64_t channels, bool has_channels, tu_record *table)
{
    const tu_shape shape = {has_channels ? 2 : 1, {tu_count_objects(objects), channels}};
    tally self = {values, channels};
    double *mean = add_column(table, "mean", TU_F64, &shape);
    if (!mean || !(self.min = add_column(table, "min", TU_F64, &shape)) ||
        !(self.max = add_column(table, "max", TU_F64, &shape)) ||
        !(self.sum = add_column(table, "sum", TU_F64, &shape)))
        return false;
    const int64_t cells = shape.dim[0] * channels;
    for (int64_t i = 0; i < cells; i++) {
        self.min[i] = INFINITY;
        self.max[i] = -INFINITY;
        self.sum[i] = 0;
    }
    if (!tu_visit_rows(objects, tally_row, &self))
        return false;
    for (int64_t i = 0; i < cells; i++) {
        const tu_region *own = &regions[i / channels];
        mean[i] = self.sum[i] / (double)own->pixels;
    }
    return true;
}
