#include "op/label/objects.h"

#include <stdlib.h>
#include <string.h>

#include "core/stored.h"
#include "core/threads.h"

enum {
    TASK_PIXELS = 1 << 17,
    MOST_RUNS = INT32_MAX - TU_WORD_PIXELS,
};

static void destroy(void *object)
{
    tu_objects *self = object;
    for (size_t i = 0; i < self->memory.count; i++)
        tu_release(self->memory.items[i]);
    free((void *)self->memory.items);
}

void *tu_objects_memory(tu_objects *objects, int64_t count, size_t item_size)
{
    tu_buffer *buffer = tu_buffer_new((size_t)count * item_size);
    return buffer && tu_array_push(&objects->memory, tu_retain(buffer)) ? buffer->data : NULL;
}

static int64_t rows_per_task(const tu_run_map *map)
{
    return tu_max(TASK_PIXELS / tu_max(map->width, 1), 1);
}

static int64_t count_rows(const tu_objects *objects)
{
    return objects->volumes * tu_volume_rows(objects);
}

bool tu_check_volumes(const tu_tensor *volumes)
{
    if (!volumes)
        return false;
    if (volumes->dtype == TU_TEXT || tu_is_complex(volumes->dtype))
        return tu_fail("a mask must hold real numbers, not %s", tu_dtype_name(volumes->dtype));
    for (int axis = 1; volumes->count > 0 && axis < volumes->shape.rank; axis++) {
        if (volumes->shape.dim[axis] > INT32_MAX)
            return tu_fail("a spatial axis has at most %d pixels", INT32_MAX);
    }
    return true;
}

/* Making */

typedef struct {
    const tu_tensor *volumes;
    const tu_run_map *map;
    bool is_of_zeros;
} packing;

static bool pack_rows(void *context, tu_range rows)
{
    const packing *job = context;
    const tu_run_map *map = job->map;
    const tu_label_kernels *kernel = tu_label_kernel();
    const uint64_t flip = -(uint64_t)job->is_of_zeros;
    for (int64_t row = rows.begin; row < rows.end; row++) {
        uint64_t *bits = map->bits + row * map->words;
        uint64_t *starts = map->starts + row * map->words;
        kernel->pack(job->volumes->dtype,
                     (const char *)job->volumes->data +
                         (size_t)(row * map->width) * job->volumes->item_size,
                     bits, map->width);
        uint64_t last = 0;
        for (int64_t i = 0; i < map->words; last = bits[i++]) {
            bits[i] ^= i + 1 < map->words ? flip : flip >> (-map->width & 63);
            starts[i] = bits[i] & ~(bits[i] << 1 | last >> 63);
        }
    }
    return true;
}

tu_objects *tu_new_objects(const tu_tensor *volumes, bool is_of_zeros)
{
    tu_objects *self = tu_check_volumes(volumes) ? tu_object_new(sizeof *self, destroy) : NULL;
    if (!self)
        return NULL;
    tu_run_map *map = &self->map;
    if (volumes->count > 0) {
        self->volumes = volumes->shape.dim[0];
        self->depth = volumes->shape.dim[1];
        self->height = volumes->shape.dim[2];
        map->width = volumes->shape.dim[3];
        map->words = tu_ceil_div(map->width, TU_WORD_PIXELS);
    }
    const int64_t words = count_rows(self) * map->words;
    if (!(map->bits = tu_objects_memory(self, words, sizeof *map->bits)) ||
        !(map->starts = tu_objects_memory(self, words, sizeof *map->starts)) ||
        !(map->before = tu_objects_memory(self, words + 1, sizeof *map->before)) ||
        !(self->first = tu_objects_memory(self, self->volumes + 1, sizeof *self->first)))
        return NULL;
    memset(self->first, 0, (size_t)(self->volumes + 1) * sizeof *self->first);
    return tu_parallel_ranges(count_rows(self), rows_per_task(map), pack_rows,
                              &(packing){volumes, map, is_of_zeros})
               ? self
               : NULL;
}

/* The kernel reads a few past either end. */
static int32_t *new_labels(tu_objects *objects, int64_t runs)
{
    int32_t *labels = tu_objects_memory(objects, 1 + runs + TU_LABELS_READ_AHEAD, sizeof *labels);
    if (labels) {
        labels[0] = 0;
        memset(labels + 1 + runs, 0, TU_LABELS_READ_AHEAD * sizeof *labels);
    }
    return labels;
}

bool tu_index_runs(tu_objects *objects)
{
    if (!objects)
        return false;
    tu_run_map *map = &objects->map;
    const int64_t words = count_rows(objects) * map->words;
    tu_label_kernel()->count(map->starts, map->before + 1, words);
    int64_t runs = map->before[0] = 0;
    for (int64_t i = 1; i <= words; i++) {
        runs += map->before[i];
        if (runs > MOST_RUNS)
            return tu_fail("the mask has more than %d runs of pixels; crop it", MOST_RUNS);
        map->before[i] = (int32_t)runs;
    }
    map->labels = new_labels(objects, runs);
    return map->labels;
}

void tu_sum_up_objects(tu_objects *objects)
{
    for (int64_t volume = 0; volume < objects->volumes; volume++)
        objects->first[volume + 1] += objects->first[volume];
}

/* Visiting */

/* A run ends at a pixel that is not in it: one that is clear, or that starts the next. */
static void list_runs(const tu_run_map *map, int64_t row, tu_run *runs)
{
    tu_run *unended = runs;
    uint64_t last = 0;
    for (int64_t i = 0; i < map->words; i++) {
        const uint64_t bits = map->bits[row * map->words + i];
        uint64_t starts = map->starts[row * map->words + i];
        uint64_t ends = (bits << 1 | last >> 63) & (~bits | starts);
        const int32_t x = (int32_t)(i * TU_WORD_PIXELS);
        for (; starts; starts &= starts - 1)
            runs++->begin = x + __builtin_ctzll(starts);
        for (; ends; ends &= ends - 1)
            unended++->end = x + __builtin_ctzll(ends);
        last = bits;
    }
    if (unended < runs)
        unended->end = (int32_t)map->width;
}

typedef struct {
    const tu_objects *objects;
    tu_row_visitor *visit;
    void *context;
} tour;

static bool visit_volumes(void *context, tu_range volumes)
{
    const tour *job = context;
    const tu_objects *objects = job->objects;
    const tu_run_map *map = &objects->map;
    const int64_t rows = tu_volume_rows(objects);
    const tu_range all = tu_runs_in(map, volumes.begin * rows, tu_range_length(volumes) * rows);
    tu_run *runs = tu_scratch((size_t)tu_min(map->width, tu_range_length(all)) * sizeof *runs);
    for (int64_t row = volumes.begin * rows; runs && row < volumes.end * rows; row++) {
        const tu_range own = tu_runs_in(map, row, 1);
        if (own.begin == own.end)
            continue;
        list_runs(map, row, runs);
        job->visit(job->context,
                   &(tu_row_of_runs){row / rows, row % rows / objects->height,
                                     row % objects->height, row * map->width, tu_range_length(own),
                                     runs, map->labels + own.begin,
                                     objects->first[row / rows] - 1});
    }
    return runs;
}

bool tu_visit_rows(const tu_objects *objects, tu_row_visitor *visit, void *context)
{
    const int64_t grain = rows_per_task(&objects->map) / tu_max(tu_volume_rows(objects), 1);
    return tu_parallel_ranges(objects->volumes, tu_max(grain, 1), visit_volumes,
                              &(tour){objects, visit, context});
}

/* Sizes */

static void add_sizes(void *context, const tu_row_of_runs *row)
{
    int64_t *sizes = context;
    for (int64_t i = 0; i < row->count; i++) {
        if (row->labels[i])
            sizes[row->base + row->labels[i]] += row->runs[i].end - row->runs[i].begin;
    }
}

int64_t *tu_object_sizes(const tu_objects *objects)
{
    int64_t *sizes = objects ? tu_alloc((size_t)tu_count_objects(objects), sizeof *sizes) : NULL;
    return sizes && tu_visit_rows(objects, add_sizes, sizes) ? sizes : NULL;
}

/* `table` has an entry for each object. */
static void translate(const tu_objects *objects, const int32_t *table, int32_t *to)
{
    const int32_t *labels = objects->map.labels;
    for (int64_t volume = 0; volume < objects->volumes; volume++) {
        const tu_range runs = tu_volume_runs(objects, volume);
        for (int64_t run = runs.begin; run < runs.end; run++)
            to[run] = labels[run] ? table[objects->first[volume] + labels[run] - 1] : 0;
    }
}

bool tu_drop_small_objects(tu_objects *objects, int64_t least)
{
    if (!objects || least <= 1)
        return objects;
    TU_SCOPE;
    const int64_t *sizes = tu_object_sizes(objects);
    int32_t *moved = sizes ? tu_alloc((size_t)tu_count_objects(objects), sizeof *moved) : NULL;
    int64_t *first = moved ? tu_objects_memory(objects, objects->volumes + 1, sizeof *first) : NULL;
    if (!first)
        return false;
    int64_t kept = first[0] = 0;
    for (int64_t volume = 0; volume < objects->volumes; first[++volume] = kept) {
        for (int64_t i = objects->first[volume]; i < objects->first[volume + 1]; i++) {
            if (sizes[i] < least)
                continue;
            if (objects->names)
                objects->names[kept] = objects->names[i];
            moved[i] = (int32_t)(++kept - first[volume]);
        }
    }
    translate(objects, moved, objects->map.labels);
    objects->first = first;
    return true;
}

/* Painting */

typedef struct {
    tu_object object;
    tu_objects *objects;
    tu_run_map map;
} painter;

static void destroy_painter(void *object)
{
    tu_release(((painter *)object)->objects);
}

typedef struct {
    const tu_run_map *map;
    int64_t first_row;
    int32_t *out;
} painting;

static bool paint_rows(void *context, tu_range rows)
{
    const painting *job = context;
    const tu_label_kernels *kernel = tu_label_kernel();
    for (int64_t row = rows.begin; row < rows.end; row++)
        kernel->paint(job->map, job->first_row + row, job->out + row * job->map->width);
    return true;
}

static tu_tensor *paint_wanted(void *state, tu_range wanted, int64_t *first)
{
    const tu_run_map *map = &((const painter *)state)->map;
    const int64_t first_row = wanted.begin / map->width;
    const int64_t rows = tu_ceil_div(wanted.end, map->width) - first_row;
    tu_tensor *picture = tu_tensor_new(TU_I32, TU_SHAPE(rows, map->width));
    *first = first_row * map->width;
    return picture && tu_parallel_ranges(rows, rows_per_task(map), paint_rows,
                                         &(painting){map, first_row, picture->data})
               ? picture
               : NULL;
}

tu_tensor *tu_paint_objects(tu_objects *objects, const tu_shape *shape)
{
    painter *self = objects ? tu_object_new(sizeof *self, destroy_painter) : NULL;
    if (!self)
        return NULL;
    self->objects = tu_retain(objects);
    self->map = objects->map;
    if (objects->names) {
        const tu_range runs = tu_runs_in(&objects->map, 0, count_rows(objects));
        if (!(self->map.labels = new_labels(objects, tu_range_length(runs))))
            return NULL;
        translate(objects, objects->names, self->map.labels);
    }
    return tu_stored_from_runs(TU_I32, shape, paint_wanted, self, false);
}
